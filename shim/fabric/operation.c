/* The life of an operation given to the provider: its buffer, and its completion or failure. */
#include "base/ending.h"
#include "fabric/fabric.h"
#include "fabric/library.h"

#include <stdlib.h>
#include <unistd.h>

/* Long enough for the launcher to end the job with the status of the rank that really failed. */
#define VERDICT_WAIT_US 500000

static struct size_class {
	size_t size;
	struct gexi_operation *spare;
	struct gexi_operation *newest; /* keeps those in flight at exit reachable */
} size_classes[] = { { .size = 256 },
		     { .size = 8192 + 128 },
		     { .size = GEXI_MAX_MESSAGE },
		     { .size = GEXI_MULTI_RECEIVE_SIZE } };

struct gexi_operation *gexi_operation_create(gex_Rank_t jobrank, size_t size)
{
	struct size_class *pool = size_classes;
	struct gexi_operation *operation;

	if (weft_unlikely(gexi_thread.has_left))
		gexi_finish_exit();
	while (pool->size < size)
		pool++;
	operation = pool->spare;
	if (operation) {
		pool->spare = operation->next_spare;
	} else {
		operation = gexi_allocate_aligned(sizeof(*operation) + pool->size);
		*operation = (struct gexi_operation){ .size_class = pool - size_classes,
						      .older = pool->newest };
		pool->newest = operation;
		operation->descriptor =
			gexi_region_open_local(&operation->own_region, operation->data, pool->size);
	}
	operation->jobrank = jobrank;
	operation->event = operation->local_event = NULL;
	operation->result = operation->allocation = NULL;
	return operation;
}

void gexi_operation_destroy(struct gexi_operation *operation)
{
	struct size_class *pool = &size_classes[operation->size_class];

	if (operation->jobrank == GEX_RANK_INVALID)
		LIST_REMOVE(operation, posted);
	gexi_region_close(&operation->caller_region);
	free(operation->allocation);
	operation->next_spare = pool->spare;
	pool->spare = operation;
}

void gexi_peer_failed(gex_Rank_t jobrank, int error, const char *detail)
{
	bool known = jobrank != GEX_RANK_INVALID;

	if (error == -FI_ECANCELED && !known)
		return;
	if (gexi_deaths_are_allowed() && error != -FI_ENOKEY && error != -FI_EACCES &&
	    error != -FI_EINVAL && error != -FI_ETRUNC) {
		if (known)
			gexi_mark_dead(jobrank);
		return;
	}
	if (gexi_ending.is_leaving)
		return;
	usleep(VERDICT_WAIT_US);
	if (known)
		gexi_fatal("libfabric", "an operation on rank %u failed: %s (%s)", jobrank,
			   gexi_libfabric.strerror(-error), detail ? detail : "as it was posted");
	gexi_fatal("libfabric", "a message failed: %s (%s)", gexi_libfabric.strerror(-error),
		   detail);
}

void gexi_operation_complete(struct gexi_operation *operation, int error, const char *detail)
{
	if (weft_unlikely(error)) {
		gexi_peer_failed(operation->jobrank, error, detail);
		if (operation->event)
			gexi_event_fail(operation->event);
	} else if (operation->result) {
		memcpy(operation->result, operation->data, operation->result_size);
	}
	if (operation->local_event)
		gexi_event_done(operation->local_event);
	if (operation->event)
		gexi_event_done(operation->event);
	gexi_fabric.operations--;
	gexi_operation_destroy(operation);
}

bool gexi_operation_try_post(struct gexi_operation *operation, gexi_post_function *post,
			     const void *arguments)
{
	ssize_t result =
		gexi_is_lost(operation->jobrank) ? -FI_EHOSTDOWN : post(operation, arguments);

	gexi_ask_for_polls();
	if (weft_unlikely(result == -FI_EAGAIN))
		return false;
	gexi_fabric.operations++;
	/* Completions are read under the lock, so none can come before these. */
	if (operation->event)
		gexi_event_add(operation->event);
	if (operation->local_event)
		gexi_event_add(operation->local_event);
	if (weft_unlikely(result))
		gexi_operation_complete(operation, result, NULL);
	return true;
}

ssize_t gexi_post_send(struct gexi_operation *operation, const void *size)
{
	return fi_send(gexi_fabric.endpoint, operation->data, *(const size_t *)size,
		       operation->descriptor, gexi_fabric.addresses[operation->jobrank], operation);
}

bool gexi_fabric_try_send(gex_Rank_t jobrank, const void *message, size_t size)
{
	struct gexi_operation *operation = gexi_operation_create(jobrank, size);

	memcpy(operation->data, message, size);
	if (gexi_operation_try_post(operation, gexi_post_send, &size))
		return true;
	gexi_operation_destroy(operation);
	return false;
}
