/* What the two ends of a verbs link say to each other. Both have one byte order. */
#ifndef WEFT_VERBS_WIRE_H
#define WEFT_VERBS_WIRE_H

#include "transport.h"

/* A 16 KiB message with core's header is one packet. */
#define VERBS_PIECE_SIZE 16384
#define VERBS_PACKET_SIZE (VERBS_PIECE_SIZE + 128)

/*
 * A packet has no header of its own. Its immediate data holds the kind, the credits that it
 * returns, and whether it took its sender's last credit.
 */
#define VERBS_KIND_SHIFT 16
#define VERBS_LAST_CREDIT 0x8000U
#define VERBS_CREDIT_MASK 0x7fffU

/* These are empty and cost no credit. */
enum verbs_kind {
	VERBS_KIND_CREDITS = WEFT_KIND_TRANSPORT,
	VERBS_KIND_GOODBYE,
};

/* The words of a weft_descriptor. */
enum verbs_descriptor_word {
	VERBS_WORD_ADDRESS,
	VERBS_WORD_LENGTH,
	VERBS_WORD_KEY,
};

#define VERBS_ADDRESS_SIZE offsetof(struct weft_address, other_ips)

/* Each end's terms: the credits that it grants, under the number of its pulse or 0. */
#define VERBS_PULSE_SHIFT 8
#define VERBS_CREDIT_LIMIT_MASK 0xffU

/* The private data of a connection request. */
struct verbs_request {
	uint8_t source[VERBS_ADDRESS_SIZE]; /* starts with the wire version */
	uint64_t token;                     /* from the address that was called */
	uint32_t id;
	uint32_t terms;
};

_Static_assert(sizeof(struct verbs_request) == 56, "rdma_connect carries 56 bytes");

enum verbs_verdict {
	VERBS_UNSTATED, /* the kernel refused: the listener is overrun or closing */
	VERBS_ACCEPTED,
	VERBS_BUSY, /* there is a link to the caller already, or one is on its way */
	VERBS_WRONG_TOKEN,
	VERBS_WRONG_VERSION,
	VERBS_EXHAUSTED,
};

/* The private data of an acceptance or a rejection. Its layout holds across wire versions. */
struct verbs_reply {
	uint32_t verdict;
	uint32_t terms;
};

#endif
