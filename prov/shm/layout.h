/* What two processes share. Nothing that the peer can write is trusted. */
#ifndef WEFT_SHM_LAYOUT_H
#define WEFT_SHM_LAYOUT_H

#include "transport.h"
#include "weft/ring.h"

/* Processors fetch lines in pairs, so words with different writers stay this far apart. */
#define SHM_APART (2 * WEFT_LINE)
#define SHM_PAGE 4096
#define SHM_RING_BYTES (WEFT_RING_LINES * WEFT_LINE)
#define SHM_READY_WORDS 64
#define SHM_READY_BITS (SHM_READY_WORDS * 64)
#define SHM_EXPOSURES 65536
#define SHM_JOBS 64
/* The `life` of a process that may not set a robust list. No thread has this id. */
#define SHM_LIFE_UNMARKED 0x3fffffff

/* A whole number of pages on any processor. */
#define SHM_CONTROL_OPEN_BYTES 65536

/*
 * One for each domain, mapped by all its peers. They can write only the hints at its start, and
 * the tick makes up for any that are lost, so a stray store there harms no other link.
 */
struct shm_control {
	union {
		struct {
			/* The flags of the packets for which to wake the service thread. */
			_Alignas(SHM_APART) _Atomic uint32_t wake_mask;
			_Alignas(SHM_APART) _Atomic uint64_t ready_summary; /* a bit a word */
			_Atomic uint64_t ready[SHM_READY_WORDS];
		};
		char open[SHM_CONTROL_OPEN_BYTES];
	};
	/* A robust futex of the service thread, which the kernel marks when the process dies. */
	_Alignas(SHM_APART) _Atomic uint32_t life;
	uint32_t wake_id; /* names the socket that wakes the service thread */
	/* A page that only this process has, which cross-memory attach touches first, or 0. */
	_Atomic uint64_t guard;
	_Atomic uint32_t processor; /* where the application last polled, plus 1; 0 if asleep */
	_Atomic uint32_t crowded;   /* it has seen two processes on one */
	_Alignas(SHM_APART) _Atomic uint64_t accesses; /* odd during a cross-memory call */
	_Atomic uint64_t mapping_in_use;               /* the generation of the exposure, or 0 */
	_Alignas(SHM_APART) _Atomic uint64_t live[SHM_EXPOSURES]; /* generations; 0 if concealed */
};

/* A copy whose two ends its owner and a helper work from. */
struct shm_job {
	_Alignas(WEFT_LINE) _Atomic uint64_t unclaimed; /* see copy.c */
	_Atomic uint64_t helped; /* units that the helper has finished with */
};

/* One direction of a link, made by its writer. A quiet one touches its first page only. */
struct shm_channel {
	_Alignas(SHM_APART) _Atomic uint32_t tail;

	/* Not 0 while the ring is not polled: its writer then sets the ready bit `parked` - 1. */
	_Alignas(SHM_APART) _Atomic uint32_t parked;
	_Atomic uint32_t adopted; /* the reader has mapped the channel */
	_Atomic uint32_t stalled; /* the writer sleeps until there is room */
	_Atomic uint32_t closed;  /* enum shm_closure, and a cause */

	_Alignas(SHM_APART) char lines[SHM_RING_BYTES - 2 * SHM_APART];
	struct shm_job jobs[SHM_JOBS];
};

#define SHM_HEADER_BYTES offsetof(struct shm_channel, lines)

_Static_assert(offsetof(struct shm_channel, jobs) == SHM_RING_BYTES, "rings end on a page");

enum shm_closure {
	SHM_OPEN,
	SHM_CLOSED_IN_ORDER,
	SHM_CLOSED_ON_ERROR,
};

/* A closure carries its errno too, since the peer may see it before the datagram that says why. */
#define SHM_CAUSE_SHIFT 8

enum shm_record {
	SHM_RECORD_HELP = WEFT_KIND_TRANSPORT, /* struct shm_help */
	SHM_RECORD_CLOSED, /* empty; spares the reader the wait for its next tick */
};

enum shm_descriptor_word {
	SHM_ADDRESS,
	SHM_SLOT,
	SHM_GENERATION,
};

struct shm_help {
	uint64_t owner_address;
	uint64_t offset; /* in the helper's exposure */
	uint64_t length;
	uint64_t exposure_generation;
	uint32_t exposure_slot;
	uint16_t job_generation;
	uint8_t job;
	uint8_t to_helper;
};

enum shm_datagram_type {
	SHM_HELLO,  /* with the sender's channel and control segment */
	SHM_KNOCK,  /* in place of a hello whose descriptors might stay in flight for long */
	SHM_INVITE, /* answers a knock */
	SHM_PROBE,  /* asks whether a hello arrived */
	SHM_RESET,  /* says that it did not; `cookie` is the errno behind that, or 0 */
	SHM_MAP,
	SHM_MAPPED, /* with the file, if there is one */
};

/* The one message of a connection to an endpoint's socket. */
struct shm_datagram {
	struct weft_address from;
	uint64_t token;        /* the recipient's */
	uint64_t link_id;      /* of the sender's end */
	uint64_t peer_link_id; /* of the recipient's end; 0 if not known */
	uint64_t type;

	struct weft_descriptor descriptor;
	uint64_t cookie;
	uint64_t length;
	uint64_t file_offset;
	uint64_t file_inode;
	uint64_t writable;
};

#endif
