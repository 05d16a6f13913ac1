/* The way out: frames gather in a link's buffer, and go to the kernel together. */
#ifndef WEFT_TCP_SEND_H
#define WEFT_TCP_SEND_H

#include "tcp/tcp.h"

void *tcp_reserve(struct weft_link *base, size_t length);
void tcp_write(struct weft_link *base, void *to, const void *from, size_t length);
void tcp_commit(struct weft_link *base, uint16_t kind, size_t length, unsigned flags);
bool tcp_flushed(struct weft_link *base);
bool tcp_part(struct weft_link *base, bool orderly);

/* Writes what the socket takes, with a receipt for what has arrived. Makes no upcall. */
void tcp_flush(struct tcp_link *link);
/* A peer that has restarted answers this with a reset. */
void tcp_ask_for_receipt(struct tcp_link *link);
/* Frees the buffer of a link that has sent nothing since the last call. */
void tcp_trim_output(struct tcp_link *link);

weft_inline bool tcp_has_output(const struct tcp_link *link)
{
	return link->out.head != link->out.tail;
}

#endif
