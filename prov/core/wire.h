/* The packets that two endpoints exchange, on any transport. Both ends have one byte order. */
#ifndef WEFT_CORE_WIRE_H
#define WEFT_CORE_WIRE_H

#include "base/iov.h"
#include "transport.h"

#include <errno.h>

/* A packet's kind is one of these, with the bits that follow. */
enum weft_kind {
	/* Messages. */
	WEFT_MESSAGE,   /* weft_message_header, payload */
	WEFT_START,     /* weft_message_start, the first of the payload */
	WEFT_PART,      /* more of it */
	WEFT_RTS,       /* weft_rts, ready to send: the payload stays with the sender */
	WEFT_CTS,       /* weft_cts, clear to send: send it in packets */
	WEFT_DATA,      /* payload for the oldest unfinished WEFT_CTS */
	WEFT_FIN,       /* uint64_t id of an RTS that the receiver has done with */
	WEFT_UNMATCHED, /* uint64_t id of an `ordered` RTS that found no receive */
	WEFT_FLOW,      /* uint64_t set of enum weft_flow */

	/* RMA and atomics. Each request gets one answer, in order. */
	WEFT_REQUEST, /* weft_request, spans, [uint64_t moved], body */
	WEFT_MORE,    /* more of the last request's body */
	WEFT_ACK,     /* uint64_t count of requests done that have no result */
	WEFT_RESULT,  /* more of the oldest request's result */
	WEFT_REFUSAL, /* uint64_t enum weft_refusal */

	/* Grants, through which an initiator reaches a region without the target. */
	WEFT_ASK,     /* weft_grant_name */
	WEFT_GRANT,   /* weft_grant_packet */
	WEFT_REVOKE,  /* weft_grant_name */
	WEFT_RELEASE, /* weft_grant_name */

	WEFT_KINDS,
};

#define WEFT_KIND_MASK 0x1f
#define WEFT_KIND_TAGGED 0x20
#define WEFT_KIND_HAS_DATA 0x40   /* remote CQ data */
#define WEFT_KIND_WANTS_ACK 0x80  /* a message that counts as a request */
#define WEFT_KIND_CONTEXT_SHIFT 8 /* the index of a receive context */

struct weft_message_header {
	uint64_t tag;
	uint64_t data; /* ignored without WEFT_KIND_HAS_DATA */
};

struct weft_message_start {
	struct weft_message_header header;
	uint64_t length;
};

struct weft_rts_part {
	uint64_t length;
	struct weft_descriptor descriptor;
};

/* Ends after `part_count` parts, of which there are none if the payload is not exposed. */
struct weft_rts {
	struct weft_message_header header;
	uint64_t length;
	uint64_t id;
	uint32_t part_count;
	uint16_t small;   /* the sender expects to finish without a match, memory allowing */
	uint16_t ordered; /* RMA waits until the payload is in place, or has found no receive */
	struct weft_rts_part parts[WEFT_IOV_LIMIT];
};

weft_inline size_t weft_rts_size(size_t part_count)
{
	return offsetof(struct weft_rts, parts) + part_count * sizeof(struct weft_rts_part);
}

struct weft_cts {
	uint64_t id;
	uint64_t length;
};

/* What a receiver asks its sender to keep for now. Each packet replaces the last. */
enum weft_flow {
	WEFT_FLOW_OPEN = 0,
	WEFT_KEEP_PAYLOADS = 1 << 0,
	WEFT_KEEP_MESSAGES = 1 << 1,
	WEFT_KEEP_CQ_DATA = 1 << 2, /* RMA and atomics that carry it */
	WEFT_FLOW_CEILING = 1 << 3, /* the receiver will never take them: fail the link */
	WEFT_FLOW_ALL = (1 << 4) - 1,
};

enum weft_action {
	WEFT_ACTION_WRITE,
	WEFT_ACTION_READ,
	WEFT_ACTION_ATOMIC, /* the body is the operands, then the values to compare */
	WEFT_ACTION_FETCH,  /* an atomic with a result */
};

struct weft_request {
	uint64_t data;
	uint8_t action;
	uint8_t span_count;
	uint8_t datatype;
	uint8_t op;
	uint32_t has_moved; /* the initiator has copied the first `moved` bytes by itself */
};

struct weft_span {
	uint64_t address;
	uint64_t length;
	uint64_t key;
};

/* The layout of a request with one span and nothing moved. */
struct weft_small_request {
	struct weft_request request;
	struct weft_span span;
	char body[];
};

enum weft_refusal {
	WEFT_ACCEPTED,
	WEFT_REFUSED_KEY,
	WEFT_REFUSED_RANGE,
	WEFT_REFUSED_RIGHTS,
	WEFT_REFUSED_MEMORY,
	WEFT_REFUSALS,
};

struct weft_grant_name {
	uint64_t key;
	uint64_t index; /* address >> grant_shift */
	uint64_t id;    /* of the grant; 0 in an ask and in a denial */
};

struct weft_extent {
	uint64_t start;
	uint64_t length;
};

weft_inline bool weft_extent_holds(const struct weft_extent *extent, uint64_t address,
				   uint64_t length)
{
	return address >= extent->start &&
	       weft_range_fits(address - extent->start, length, extent->length);
}

struct weft_grant_packet {
	struct weft_grant_name name;
	struct weft_extent region;
	struct weft_extent extent; /* the part of it that is granted */
	struct weft_descriptor descriptor;
	uint16_t access;  /* enum weft_access */
	uint8_t notify;   /* the target counts accesses, so it must hear of each */
	uint8_t final;    /* in a denial: no region of the target's will have a grant */
	uint32_t refusal; /* in a denial; WEFT_ACCEPTED if only the grant could not be had */
};

/* What handlers return for a packet that no weft endpoint would send. */
#define WEFT_MALFORMED (-EPROTO)

/* Copies a packet of fixed size out of memory that the peer can still write. */
weft_inline bool weft_packet_read(void *to, size_t size, const void *packet, size_t length)
{
	if (length != size)
		return false;
	memcpy(to, packet, size);
	return true;
}

#endif
