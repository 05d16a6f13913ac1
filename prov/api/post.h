/* The way from a transmit call to core, for all that the inline paths do not finish. */
#ifndef WEFT_API_POST_H
#define WEFT_API_POST_H

#include "api/caps.h"
#include "api/context.h"
#include "core/connection/operation.h"
#include "core/runtime/routes.h"

/* The flags of the fi_inject calls. */
#define WEFT_INJECTED (FI_INJECT | WEFT_INJECT_CALL)

/* An operation that is being filled in, under the lock. */
struct weft_draft {
	struct weft_operation *operation;
	struct weft_bias *bias;
};

/* The flags of a call that takes none. The mask tells the compiler which cannot be among them. */
weft_inline uint64_t weft_default_flags(struct fid_ep *ep)
{
	return weft_context_of(&ep->fid)->tx_flags & WEFT_TX_OP_FLAGS;
}

/* The flags that count of those given to a *msg call. */
weft_inline uint64_t weft_post_flags(const struct weft_context *context, uint64_t flags)
{
	flags &= WEFT_TX_OP_FLAGS | FI_REMOTE_CQ_DATA | FI_FENCE | FI_COMMIT_COMPLETE;
	return context->tx.cq ? flags | context->forced_tx_flags : flags & ~FI_COMPLETION;
}

/* For a draft that holds the lock. Returns false, having released it, when memory is out. */
weft_inline bool weft_post_open(struct weft_draft *draft, struct weft_context *context,
				uint64_t flags, uint64_t data, void *user_context)
{
	draft->operation = weft_operation_new(&context->tx, NULL, flags, user_context);
	if (weft_unlikely(!draft->operation)) {
		weft_lock_leave(weft_context_lock(context), draft->bias);
		return false;
	}
	draft->operation->data = data;
	draft->operation->sent = 0;
	return true;
}

/* Likewise, taking the lock first. */
weft_inline bool weft_post_begin(struct weft_draft *draft, struct weft_context *context,
				 uint64_t flags, uint64_t data, void *user_context)
{
	return weft_domain_enter(context->tx.domain, &draft->bias) &&
	       weft_post_open(draft, context, flags, data, user_context);
}

/* Why weft_post_begin has failed. */
weft_inline int weft_post_error(const struct weft_context *context)
{
	return context->tx.domain->inherited ? WEFT_INHERITED : -FI_ENOMEM;
}

/* Checks and posts the operation, and releases the lock. */
ssize_t weft_post(struct weft_draft draft, fi_addr_t address);
/* Logs `why`, frees the operation, releases the lock and returns `error`. */
ssize_t weft_post_refuse(struct weft_draft draft, int error, const char *why);

#endif
