/* What the two ends of a TCP connection say to each other. Both have one byte order. */
#ifndef WEFT_TCP_WIRE_H
#define WEFT_TCP_WIRE_H

#include "transport.h"

/*
 * The handshake has four steps, and each proves that its sender holds the callee's token without
 * showing it:
 *
 *	caller: hello      callee: TCP_CHALLENGE      caller: TCP_CHOSEN      callee: TCP_ACCEPTED
 *
 * Nothing changes at the callee before the third, so a caller may greet several addresses at once,
 * and a hello that is replayed gets nowhere.
 */
#define TCP_HELLO_MAGIC 0x74666577U
#define TCP_REPLY_MAGIC 0x54464557U

struct tcp_hello {
	uint32_t magic;
	uint32_t version;
	uint64_t nonce;
	uint64_t precedence;        /* of two calls that cross, the lower wins */
	struct weft_address source; /* its token is masked */
	uint64_t proof;
};

enum tcp_verdict {
	TCP_CHALLENGE = 1,
	TCP_CHOSEN,
	TCP_ACCEPTED,
	TCP_BUSY, /* there is a link to the caller already, or one is on its way */
	/* These need no proof. */
	TCP_WRONG_TOKEN,
	TCP_WRONG_VERSION,
	TCP_WRONG_USER,
	TCP_WRONG_INTERFACE,
	TCP_EXHAUSTED,
	TCP_LEAVING,
	TCP_VERDICTS,
};

/* Its layout holds across wire versions. */
struct tcp_reply {
	uint32_t magic;
	uint32_t verdict;
	uint64_t nonce; /* the callee's */
	uint64_t proof;
};

/* After the handshake come frames, each padded to a multiple of its header's size. */
struct tcp_frame {
	uint32_t length;
	uint16_t kind;
	uint16_t wants_receipt;
};

#define TCP_PACKET_LIMIT WEFT_MIB

/* These have no body. */
enum tcp_kind {
	TCP_KIND_RECEIPT = WEFT_KIND_TRANSPORT, /* `length` counts the packets that have arrived */
	TCP_KIND_GOODBYE,
};

static inline size_t tcp_frame_size(size_t length)
{
	return sizeof(struct tcp_frame) + weft_align_up(length, sizeof(struct tcp_frame));
}

#endif
