/* Fetches the payload of a rendezvous: by the transport's copy where it can, else in packets. */
#ifndef WEFT_MESSAGE_PULL_H
#define WEFT_MESSAGE_PULL_H

#include "core/connection/outbox.h"

struct weft_pull {
	struct weft_list entry;
	struct weft_connection *connection;
	struct weft_buffer target;
	size_t wanted; /* at most the RTS's length and the target's */
	size_t streamed;
	/* Called once, perhaps from weft_pull_start. */
	void (*finish)(struct weft_pull *pull, int error, const char *why);
	struct weft_rts rts;
	size_t copying; /* runs that are not done yet */
	bool copy_failed;
	struct weft_run {
		struct weft_copy copy;
		struct weft_pull *pull;
	} runs[2 * WEFT_IOV_LIMIT - 1]; /* each contiguous on both sides */
};

/* Checks an RTS that came off the wire, and copies it. */
bool weft_rts_read(struct weft_rts *rts, const void *packet, size_t length);

/* The caller sets `connection`, `target`, `wanted`, `finish` and `rts`. */
void weft_pull_start(struct weft_pull *pull);
/* Ends every pull from a peer whose link is gone. */
void weft_pull_fail_all(struct weft_connection *connection, int error, const char *why);

/* Where the next WEFT_DATA belongs; empty if none is expected. */
struct iovec weft_pull_next_run(struct weft_connection *connection);
int weft_pull_on_data(struct weft_connection *connection, uint16_t kind, const void *packet,
		      size_t length);

#endif
