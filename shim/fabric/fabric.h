/* The one libfabric endpoint that carries the job. Everything here needs the library lock. */
#ifndef SHIM_FABRIC_H
#define SHIM_FABRIC_H

#include "base/event.h"

#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_ext_weft.h>
#include <sys/queue.h>

#define GEXI_NAME_LIMIT 256

/* The longest message: a Medium's payload, with room for any header. */
#define GEXI_MAX_MESSAGE (GEXI_MAX_MEDIUM + 128)
#define GEXI_MULTI_RECEIVE_SIZE (3 * GEXI_MAX_MESSAGE)

struct gexi_fabric {
	struct fid_ep *endpoint; /* NULL, like `info`, as long as shared memory serves the job */
	struct fid_cq *queue;
	fi_addr_t *addresses; /* by job rank */
	size_t inject_size;
	uint64_t tag_mask; /* the bits that the provider matches */
	size_t operations; /* that are posted, but for receive buffers */
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *vector;
	struct fi_weft_ops *weft; /* NULL on other providers */
	bool registers_local;     /* FI_MR_LOCAL */
};

extern struct gexi_fabric gexi_fabric;

/* Opens the endpoint and gives its address. */
void gexi_fabric_open(char name[GEXI_NAME_LIMIT], bool is_smp);
void gexi_fabric_add_peer(gex_Rank_t jobrank, const char name[GEXI_NAME_LIMIT]);
void gexi_fabric_close(void);

/* Whether a rank is known to have gone without closing its endpoint. Only weft can tell. */
bool gexi_fabric_has_lost(gex_Rank_t jobrank);

/* Ends the job if `result` is an error. */
void gexi_fabric_check(ssize_t result, const char *call);

/* A registration that gexi_fabric_close can find. */
struct gexi_region {
	struct fid_mr *mr; /* NULL if not registered */
	LIST_ENTRY(gexi_region) open;
};

int gexi_region_open(struct gexi_region *region, const void *address, size_t size, bool remote);
void gexi_region_close(struct gexi_region *region);

/* Registers a local buffer if the provider needs that, and returns its descriptor. */
void *gexi_region_open_local(struct gexi_region *region, const void *address, size_t size);

/* Operations */

struct gexi_operation {
	struct fi_context2 context;
	size_t users; /* of a receive buffer: the provider, and each message in it that is not
			 handled */
	struct gexi_operation *next_spare, *older;
	LIST_ENTRY(gexi_operation) posted; /* of a tagged receive */
	uint8_t size_class;
	gex_Rank_t jobrank; /* GEX_RANK_INVALID in a tagged receive */
	gex_Event_t event;  /* these two, if set, are counted from the post to its completion */
	gex_Event_t local_event;
	void *result; /* if set, receives the start of `data` on completion */
	size_t result_size;
	void *allocation; /* freed with the operation */
	void *descriptor; /* of `data` */
	struct gexi_region own_region, caller_region;
	_Alignas(64) char data[];
};

/* An operation with `size` bytes of `data`, up to GEXI_MULTI_RECEIVE_SIZE. */
struct gexi_operation *gexi_operation_create(gex_Rank_t jobrank, size_t size);
void gexi_operation_destroy(struct gexi_operation *operation);

/* Makes one attempt to post `operation`, and returns what the provider did. */
typedef ssize_t gexi_post_function(struct gexi_operation *operation, const void *arguments);

/* Takes the operation over, unless the provider has no room for it now. */
bool gexi_operation_try_post(struct gexi_operation *operation, gexi_post_function *post,
			     const void *arguments);

/* Sends the start of the operation's data; the argument is the size. */
gexi_post_function gexi_post_send;

/* Sends a copy of the message, unless the provider has no room for it now. */
bool gexi_fabric_try_send(gex_Rank_t jobrank, const void *message, size_t size);

/* Ends an operation: well if `error` is 0, else with a negative FI_E* code. */
void gexi_operation_complete(struct gexi_operation *operation, int error, const char *detail);

/* Ends the job, unless it is to survive. `jobrank` is GEX_RANK_INVALID if it is not known. */
void gexi_peer_failed(gex_Rank_t jobrank, int error, const char *detail);

/* Messages that have arrived, and whose handlers have yet to run */

struct gexi_arrival {
	char *message; /* aligned to 8 bytes */
	size_t size;
	struct gexi_operation *buffer;
};

struct gexi_inbox {
	struct gexi_arrival *arrivals;
	size_t head, tail, capacity; /* the capacity is a power of two */
};

extern struct gexi_inbox gexi_inbox;

static inline bool gexi_inbox_take(struct gexi_arrival *arrival)
{
	if (gexi_inbox.head == gexi_inbox.tail)
		return false;
	*arrival = gexi_inbox.arrivals[gexi_inbox.head++ & (gexi_inbox.capacity - 1)];
	return true;
}

void gexi_inbox_start_receiving(void);
void gexi_inbox_release(const struct gexi_arrival *arrival);

/* Adds a message from this process, and returns the place to write it. */
char *gexi_inbox_add(size_t size);

/* Completes operations and fills the inbox. Runs no handler. Returns true if it found anything. */
bool gexi_fabric_progress(void);

/* The same for a caller without the lock. */
bool gexi_fabric_progress_locking(void);

#endif
