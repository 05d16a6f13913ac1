/* Posts an operation, and polls for as long as the provider has no room for it. */
#include "core/post.h"

bool gexi_operation_post(struct gexi_operation *operation, gexi_post_function *post,
			 const void *arguments, gex_Flags_t flags)
{
	struct gexi_wait wait = { 0 };
	ssize_t result;

	gexi_ask_for_polls();
	for (;;) {
		result = gexi_is_lost(operation->jobrank) ? -FI_EHOSTDOWN
							  : post(operation, arguments);
		if (gexi_likely(result != -FI_EAGAIN))
			break;
		if (flags & GEX_FLAG_IMMEDIATE) {
			gexi_operation_destroy(operation);
			return false;
		}
		gexi_wait_step_unlocking(&wait);
	}
	/* Completions are read under the lock, so none can come before these. */
	if (operation->event)
		gexi_event_add(operation->event);
	if (operation->local_event)
		gexi_event_add(operation->local_event);
	if (gexi_unlikely(result))
		gexi_operation_complete(operation, result, NULL);
	return true;
}

static ssize_t post_send(struct gexi_operation *operation, const void *size)
{
	return fi_send(gexi_fabric.endpoint, operation->data, *(const size_t *)size,
		       operation->descriptor, gexi_fabric.addresses[operation->jobrank], operation);
}

bool gexi_fabric_send(struct gexi_operation *operation, size_t size, gex_Flags_t flags)
{
	return gexi_operation_post(operation, post_send, &size, flags);
}

bool gexi_fabric_inject_again(gex_Rank_t jobrank, const void *message, size_t size,
			      gex_Flags_t flags)
{
	struct gexi_operation *operation = gexi_operation_create(jobrank, size);

	memcpy(operation->data, message, size);
	return gexi_fabric_send(operation, size, flags);
}
