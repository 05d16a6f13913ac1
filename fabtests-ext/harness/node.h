/* A node: one endpoint with its domain, address vector and completion queue. */
#ifndef WEFT_TEST_NODE_H
#define WEFT_TEST_NODE_H

#include "job.h"

#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_ext_weft.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <stdatomic.h>

#define NODE_API FI_VERSION(1, 17)

/* Zero is the usual choice in every field. */
struct node_options {
	uint64_t caps;  /* FI_MSG | FI_TAGGED if zero */
	uint64_t order; /* besides FI_ORDER_SAS */
	uint64_t tx_flags, rx_flags;
	int mr_mode;       /* if zero, weft is offered FI_MR_ALLOCATED and others the usual three */
	bool moving_pages; /* offers no mode at all */
	enum fi_threading threading;
	enum fi_progress progress;
	enum fi_av_type av_type;
	enum fi_cq_format format; /* node_poll needs the default, FI_CQ_FORMAT_TAGGED */
	enum fi_wait_obj wait;
	size_t cq_size;
	bool selective;
	bool counters; /* binds one counter to each class that the capabilities allow */
};

enum counter_class {
	COUNTER_SEND,
	COUNTER_RECV,
	COUNTER_READ,
	COUNTER_WRITE,
	COUNTER_REMOTE_READ,
	COUNTER_REMOTE_WRITE,
	COUNTER_CLASSES,
};

struct completion {
	struct fi_cq_err_entry entry; /* err is 0 for a success */
	fi_addr_t source;
	char text[256]; /* of an error, from fi_cq_strerror */
};

/* The context of one operation. Zero it before each use: a second completion fails the test. */
struct request {
	struct fi_context2 context;
	bool repeats; /* its completions go to the node's events instead */
	atomic_bool done;
	struct completion completion;
};

struct address {
	char bytes[JOB_GATHER_SIZE];
};

struct node {
	struct node_options options;
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	struct fid_cntr *counters[COUNTER_CLASSES];
	fi_addr_t peers[JOB_MAX_RANKS]; /* by rank */
	fi_addr_t peer;                 /* the next rank: in a job of two, the other */
	struct completion *events;      /* completions that belong to no single request */
	size_t events_added, events_taken;
	struct memory *memory;
	void (*release_memory)(struct node *node); /* called by node_close, if set */
};

/* The provider under test: FI_PROVIDER, or weft. */
const char *provider_name(void);
bool provider_is_weft(void);
/* Skips the test, or fails it on weft, which must lack nothing. */
_Noreturn void provider_lacks(const char *what);

/* Checks the result of a libfabric call. */
void node_check(ssize_t result, const char *call);
#define CALL(call) (HERE(), node_check(call, #call))

struct fi_info *node_hints(const struct node_options *options);
/* Opens everything but the endpoint. */
void node_open_domain(struct node *node, const struct node_options *options);
/* Opens and enables one more endpoint on the node's address vector and completion queue. */
struct fid_ep *node_open_endpoint(struct node *node);
void node_open(struct node *node, const struct node_options *options);
/* Closes whatever is open and not NULL. */
void node_close(struct node *node);
void node_close_endpoint(struct node *node);

struct address address_of(struct fid *endpoint);
fi_addr_t node_insert(struct node *node, const struct address *address);
/* Collective: gives each rank every rank's `size` bytes, with no call to libfabric. */
void node_gather(const void *mine, size_t size, void *all);
/* Collective: inserts every rank's address, in rank order. */
void node_join(struct node *node);
/* Collective: opens a node with the options that it holds, and joins it. */
void node_start(struct node *node);

/* Hands completions to their requests and returns their number. */
size_t node_poll(struct node *node);
/* Polls for long enough that anything under way would have completed. */
void node_settle(struct node *node);
/* Waits for the next completion that belongs to no single request. */
struct completion node_event(struct node *node);
/* Waits for a request, and fails unless it ends with `error`, or with any error for ANY_ERROR. */
void node_expect(struct node *node, struct request *request, int error);
#define ANY_ERROR (-1)

struct fi_weft_ops *node_extension(struct node *node);
struct fi_weft_stats node_stats(struct node *node);

#define POLL_UNTIL(node, condition)                                                                \
	for (unsigned idle_ = (HERE(), 0); !(condition);                                           \
	     idle_ = node_poll(node) ? 0 : job_relax(idle_))                                       \
	continue

/* Repeats a call while it returns -FI_EAGAIN, and stores its last result. */
#define TRY_POST(node, result, call) POLL_UNTIL(node, ((result) = (call)) != -FI_EAGAIN)

#define POST(node, call)                                                                           \
	do {                                                                                       \
		ssize_t result_;                                                                   \
		TRY_POST(node, result_, call);                                                     \
		node_check(result_, #call);                                                        \
	} while (0)

#define AWAIT(node, request) (HERE(), node_expect(node, request, 0))
#define AWAIT_ERROR(node, request, error) (HERE(), node_expect(node, request, error))

/* Posts `call`, which names the request `context` as its own, and waits for its success. */
#define COMPLETE(node, context, call)                                                              \
	do {                                                                                       \
		*(context) = (struct request){ 0 };                                                \
		POST(node, call);                                                                  \
		AWAIT(node, context);                                                              \
	} while (0)

#define BARRIER(node)                                                                              \
	do {                                                                                       \
		job_arrive();                                                                      \
		POLL_UNTIL(node, job_all_arrived());                                               \
	} while (0)

#endif
