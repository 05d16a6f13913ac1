/* The send queue of a link: packets, credits, and the completion of every kind of request. */
#ifndef WEFT_VERBS_SEND_H
#define WEFT_VERBS_SEND_H

#include "verbs/link.h"

/* Kept free in each queue for credits, probes and the goodbye. */
#define VERBS_CONTROL_ROOM 2
/* A link's part of the room that is left, so that many stalled links do not hold up the others. */
#define VERBS_SHARES 32

weft_inline bool weft_verbs_has_room(const struct verbs_link *link, unsigned own, unsigned shared)
{
	return link->state == VERBS_READY && link->posted - link->retired + own < link->depth &&
	       link->domain->queues.send_room > shared;
}

/* Unsignalled requests at the end do not count, since no completion would come for them. */
weft_inline bool weft_verbs_can_post(const struct verbs_link *link)
{
	return weft_verbs_has_room(link, VERBS_CONTROL_ROOM,
				   VERBS_CONTROL_ROOM +
					   VERBS_SHARES * (link->signalled - link->completed));
}

weft_inline struct verbs_work *weft_verbs_next_work(struct verbs_link *link)
{
	return &link->works[link->posted % VERBS_SEND_DEPTH];
}

void *weft_verbs_reserve(struct weft_link *base, size_t length);
void weft_verbs_commit(struct weft_link *base, uint16_t kind, size_t length, unsigned flags);
bool weft_verbs_flushed(struct weft_link *base);

/* NULL for now. The next request must have VERBS_WORK_BUFFER. */
struct verbs_buffer *weft_verbs_take_buffer(struct verbs_link *link);
/* Posts a signalled request, for which the caller has checked the room and filled in the work. */
void weft_verbs_post(struct verbs_link *link, struct ibv_send_wr *request, uint32_t work_flags);
/* Returns false if there is no room. */
bool weft_verbs_send_control(struct verbs_link *link, enum verbs_kind kind);
/* Makes sure that a signalled request is under way, to which the peer's device must answer. */
void weft_verbs_probe(struct verbs_link *link);

/* Notes send completions and makes their links due. Makes no upcall. */
unsigned weft_verbs_harvest(struct verbs_domain *domain);
/* Does what the harvested requests left to do, with upcalls unless the link is closed. */
void weft_verbs_retire_works(struct verbs_link *link);
/* The same, for all requests of a stopped link. */
void weft_verbs_abandon_works(struct verbs_link *link);

#endif
