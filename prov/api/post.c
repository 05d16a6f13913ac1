/* The checks that all transmit operations share. */
#include "api/post.h"

#include "api/defer.h"
#include "api/wait.h"
#include "base/log.h"

ssize_t weft_post_refuse(struct weft_draft draft, int error, const char *why)
{
	struct weft_lock *lock = &draft.operation->tx->domain->lock;

	if (why)
		weft_warn("%s", why);
	weft_operation_free(draft.operation);
	weft_lock_leave(lock, draft.bias);
	return error;
}

static weft_noinline ssize_t defer(struct weft_draft draft)
{
	struct weft_domain *domain = draft.operation->tx->domain;
	int error = weft_defer_operation(draft.operation);

	weft_progress(domain);
	weft_lock_leave(&domain->lock, draft.bias);
	return error;
}

ssize_t weft_post(struct weft_draft draft, fi_addr_t address)
{
	struct weft_operation *operation = draft.operation;
	struct weft_endpoint *endpoint = operation->tx->endpoint;
	int error;

	if (weft_unlikely(operation->body.length > WEFT_INJECT_LIMIT)) {
		size_t operands = operation->flags & FI_ATOMIC ? operation->rma.length
							       : operation->body.length;

		if ((operation->flags & FI_INJECT) && operands > WEFT_INJECT_LIMIT)
			return weft_post_refuse(draft, -FI_EMSGSIZE,
						"the data exceeds inject_size");
		if (operation->body.length > WEFT_MESSAGE_LIMIT)
			return weft_post_refuse(draft, -FI_EMSGSIZE,
						"the data exceeds max_msg_size");
	}
	if (weft_unlikely(operation->flags & FI_COMMIT_COMPLETE))
		return weft_post_refuse(draft, -FI_EBADFLAGS,
					"FI_COMMIT_COMPLETE is not supported");
	error = weft_route(endpoint, address, &operation->connection);
	if (weft_unlikely(error))
		return weft_post_refuse(draft, error, NULL);
	if (weft_unlikely(endpoint->context_bits)) {
		if (address >> (64 - endpoint->context_bits) >= WEFT_CONTEXT_LIMIT)
			return weft_post_refuse(draft, -FI_EINVAL, "no such receive context");
		operation->marks.rx_index = address >> (64 - endpoint->context_bits);
	}
	if (weft_unlikely(operation->flags & FI_TRIGGER))
		return defer(draft);

	return weft_poll_post(operation, draft.bias);
}
