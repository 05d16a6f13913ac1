/* The part of a shared-memory link that the inline paths of prov/fast use too. */
#ifndef WEFT_SHM_RING_LINK_H
#define WEFT_SHM_RING_LINK_H

#include "transport.h"
#include "weft/nontemporal.h"
#include "weft/ring.h"

struct weft_ring_link {
	struct weft_link link;
	/* The reader needs an alert if it is parked, or sleeps with the packet's flag. */
	const _Atomic uint32_t *parked;
	const _Atomic uint32_t *wake_mask;
	struct weft_ring_reader reader;
	struct weft_ring_writer writer;
	struct weft_nontemporal trials;
};

/* For a link that is `inlined`. */
weft_inline struct weft_ring_link *weft_ring_link_of(struct weft_link *link)
{
	return weft_container_of(link, struct weft_ring_link, link);
}

/* In ping-pong the reader is idle, and may as well copy one piece while the next is written. */
weft_inline bool weft_ring_link_gains_by_pieces(const struct weft_ring_link *rings, size_t length)
{
	return length > WEFT_PIECES_THRESHOLD &&
	       rings->writer.sequence == rings->writer.sequence_at_reply;
}

/* Follows weft_ring_publish. */
weft_inline bool weft_ring_link_needs_alert(const struct weft_ring_link *rings, unsigned flags)
{
	/* No fence: a reader that parks or sleeps looks at the ring again a while later. */
	atomic_signal_fence(memory_order_seq_cst);
	return weft_load_relaxed(rings->parked) | (weft_load_relaxed(rings->wake_mask) & flags);
}

/* Has the reader poll the ring, and wakes it if it sleeps with one of `flags`. */
void weft_ring_link_alert(struct weft_ring_link *rings, unsigned flags);

#endif
