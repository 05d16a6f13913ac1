/*
 * A shared receive context is a matcher that endpoints use in place of their own. Endpoints of a
 * domain draw on one pool of operations anyway, so a shared transmit context is only a name.
 */
#include "api/shared_context.h"

#include "api/alias.h"
#include "api/binding.h"
#include "api/caps.h"
#include "api/options.h"
#include "api/parent.h"
#include "api/unsupported.h"
#include "core/message/matcher.h"

#include <rdma/fi_errno.h>
#include <stdlib.h>

struct shared_context {
	struct weft_context context;
	struct weft_matcher matcher;
};

static int release_shared(struct fid *fid)
{
	struct weft_context *context = weft_context_of(fid);

	if (context->users)
		return -FI_EBUSY;
	weft_context_unbind_queues(context);
	if (context->matcher)
		weft_matcher_destroy(context->matcher);
	weft_copies_destroy(&context->copies);
	free(context);
	return 0;
}

static int shared_close(struct fid *fid)
{
	return weft_domain_close_user(weft_context_of(fid)->tx.domain, fid, release_shared);
}

static int shared_control(struct fid *fid, int command, void *argument)
{
	return command == FI_ENABLE ? 0
				    : weft_context_control(weft_context_of(fid), command, argument);
}

static struct fi_ops shared_fid_ops = WEFT_FID_OPS(shared_close, weft_no_bind, shared_control);
static struct fi_ops_ep shared_ops = WEFT_CONTEXT_OPS(weft_no_tx_ctx, weft_no_rx_ctx);

static struct shared_context *open_shared(struct fid_domain *domain, size_t class,
					  void *user_context)
{
	struct shared_context *shared = calloc(1, sizeof(*shared));

	if (!shared)
		return NULL;
	weft_context_init(&shared->context, weft_domain_of(domain),
			  (struct fid){ class, user_context, &shared_fid_ops });
	shared->context.fid.ops = &shared_ops;
	weft_domain_add_user(weft_domain_of(domain));
	return shared;
}

int weft_shared_tx_open(struct fid_domain *domain, weft_unused struct fi_tx_attr *attr,
			struct fid_stx **fid, void *user_context)
{
	struct shared_context *shared;

	if (weft_domain_of(domain)->inherited)
		return WEFT_INHERITED;
	shared = open_shared(domain, FI_CLASS_STX_CTX, user_context);
	if (!shared)
		return -FI_ENOMEM;
	/* A fid_stx is the first two fields of a fid_ep. */
	*fid = (struct fid_stx *)&shared->context.fid;
	return 0;
}

int weft_shared_rx_open(struct fid_domain *domain, struct fi_rx_attr *attr, struct fid_ep **fid,
			void *user_context)
{
	struct shared_context *shared;

	if (weft_domain_of(domain)->inherited)
		return WEFT_INHERITED;
	if (attr && (attr->op_flags & FI_PEER))
		return -FI_EINVAL;
	shared = open_shared(domain, FI_CLASS_SRX_CTX, user_context);
	if (!shared)
		return -FI_ENOMEM;
	weft_matcher_init(&shared->matcher, weft_domain_of(domain));
	shared->context.matcher = &shared->matcher;
	shared->context.rx_flags = attr ? attr->op_flags & WEFT_RX_OP_FLAGS : 0;
	*fid = &shared->context.fid;
	return 0;
}
