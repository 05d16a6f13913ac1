/* The application around the endpoint being fuzzed. Each buffer is freed as soon as it may be. */
#ifndef WEFT_FUZZ_SUBJECT_H
#define WEFT_FUZZ_SUBJECT_H

#include "input.h"

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <stdbool.h>

#define SUBJECT_REGIONS 3
#define SUBJECT_OPERATIONS 16

struct subject {
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	fi_addr_t peer;
	struct subject_region {
		struct fid_mr *mr;
		void *bytes;
	} regions[SUBJECT_REGIONS];
	struct subject_operation {
		void *bytes; /* NULL if the slot is free */
		size_t size;
		bool transmits, multiple, claiming, claimed;
	} operations[SUBJECT_OPERATIONS];
};

/* A fuzzer may change these before its first call. */
extern const char *subject_transports;
extern size_t subject_largest;

/* The provider is linked in, so that it is instrumented. */
struct fi_provider *subject_provider(void);
struct fid_domain *subject_open_domain(uint32_t address_format);
void subject_close_domain(void);

/* All subjects share one domain. */
void subject_open(struct subject *subject);
void subject_meet(struct subject *subject, struct fid_ep *other);
/* Posts or cancels an operation on the peer, or opens a region; closes one only if allowed. */
void subject_act(struct subject *subject, struct input *input, bool may_close_regions);
void subject_poll(struct subject *subject);
/* With `link_failed`, no transmit operation may be left. */
void subject_close(struct subject *subject, bool link_failed);

/* Reads or writes every byte, so that the sanitizer checks them. */
void touch(void *bytes, size_t size, bool writes);

#endif
