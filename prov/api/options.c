/* Cancelling, options and queue sizes. */
#include "api/options.h"

#include "api/context.h"
#include "core/message/matcher.h"
#include "core/runtime/trigger.h"

#include <rdma/fi_errno.h>

ssize_t weft_context_cancel(fid_t fid, void *operation)
{
	struct weft_context *context = weft_context_of(fid);
	struct weft_bias *bias;

	if (!weft_domain_enter(context->tx.domain, &bias))
		return WEFT_INHERITED;
	/* fi_endpoint(3): what was posted without a context cannot be cancelled. */
	if (operation && !(context->matcher && weft_matcher_cancel(context->matcher, operation)))
		weft_trigger_cancel(context->tx.domain, &context->origin->deferred, operation);
	weft_lock_leave(weft_context_lock(context), bias);
	return 0;
}

static size_t *find_option(struct weft_context *context, int level, int name)
{
	if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV || !context->matcher)
		return NULL;
	return &context->matcher->least_multi_receive;
}

int weft_context_getopt(fid_t fid, int level, int name, void *value, size_t *size)
{
	size_t *option = find_option(weft_context_of(fid), level, name);
	size_t room;

	if (!option)
		return -FI_ENOPROTOOPT;
	room = *size;
	*size = sizeof(*option);
	if (room < sizeof(*option))
		return -FI_ETOOSMALL;
	memcpy(value, option, sizeof(*option));
	return 0;
}

int weft_context_setopt(fid_t fid, int level, int name, const void *value, size_t size)
{
	struct weft_context *context = weft_context_of(fid);
	size_t *option = find_option(context, level, name);
	struct weft_bias *bias;

	if (!option)
		return -FI_ENOPROTOOPT;
	if (size != sizeof(*option))
		return -FI_EINVAL;
	if (!weft_domain_enter(context->tx.domain, &bias))
		return WEFT_INHERITED;
	memcpy(option, value, sizeof(*option));
	weft_lock_leave(weft_context_lock(context), bias);
	return 0;
}

/* Only memory limits the receives that can be posted. */
ssize_t weft_context_rx_size_left(weft_unused struct fid_ep *ep)
{
	return WEFT_QUEUE_SIZE;
}

ssize_t weft_context_tx_size_left(struct fid_ep *ep)
{
	struct weft_context *context = weft_context_of(&ep->fid);
	struct weft_bias *bias;
	size_t used;

	if (!weft_domain_enter(context->tx.domain, &bias))
		return WEFT_INHERITED;
	used = weft_min(context->tx.under_way, WEFT_QUEUE_SIZE);
	weft_lock_leave(weft_context_lock(context), bias);
	return (ssize_t)(WEFT_QUEUE_SIZE - used);
}
