/* Operations point at the alias that posted them, so a closed alias is kept for the next one. */
#include "api/alias.h"

#include "api/extension.h"
#include "api/parent.h"
#include "api/work.h"

#include <rdma/fi_errno.h>
#include <stdlib.h>

static int release_alias(struct fid *fid)
{
	struct weft_context *alias = weft_context_of(fid);

	alias->closed = true;
	alias->origin->users--;
	return 0;
}

static int alias_close(struct fid *fid)
{
	return weft_domain_close_user(weft_context_of(fid)->tx.domain, fid, release_alias);
}

static int alias_bind(struct fid *fid, struct fid *bound, uint64_t flags)
{
	return fi_ep_bind(&weft_context_of(fid)->origin->fid, bound, flags);
}

static int alias_control(struct fid *fid, int command, void *argument)
{
	struct weft_context *alias = weft_context_of(fid);

	return command == FI_ENABLE ? fi_enable(&alias->origin->fid)
				    : weft_context_control(alias, command, argument);
}

static struct fi_ops alias_ops = {
	.size = sizeof(struct fi_ops),
	.close = alias_close,
	.bind = alias_bind,
	.control = alias_control,
	.ops_open = weft_extension_open,
};

static struct weft_context *reuse_or_make(struct weft_context *origin)
{
	struct weft_context *alias;

	weft_list_for_each(alias, &origin->copies, copy_entry)
		if (alias->closed && alias->origin == origin)
			return alias;
	alias = malloc(sizeof(*alias));
	if (alias)
		weft_context_copy(alias, origin);
	return alias;
}

static int open_alias(struct weft_context *context, const struct fi_alias *request)
{
	struct weft_context *alias;
	int error;

	if (context->fid.fid.fclass == FI_CLASS_SEP)
		return -FI_ENOSYS;
	alias = reuse_or_make(context->origin);
	if (!alias)
		return -FI_ENOMEM;
	alias->fid.fid.ops = &alias_ops;
	alias->tx_op_flags = context->tx_op_flags;
	alias->tx_flags = context->tx_flags;
	alias->rx_flags = context->rx_flags;
	error = weft_context_set_flags(alias, request->flags);
	alias->closed = error;
	if (error)
		return error;
	alias->origin->users++;
	alias->tx.domain->users++;
	*request->fid = &alias->fid.fid;
	return 0;
}

int weft_context_control(struct weft_context *context, int command, void *argument)
{
	struct weft_bias *bias;
	int error = -FI_ENOSYS;

	if (!weft_domain_enter(context->tx.domain, &bias))
		return WEFT_INHERITED;
	if (command == FI_GETOPSFLAG)
		error = weft_context_get_flags(context, argument);
	else if (command == FI_SETOPSFLAG)
		error = weft_context_set_flags(context, *(uint64_t *)argument);
	else if (command == FI_ALIAS)
		error = open_alias(context, argument);
	weft_lock_leave(weft_context_lock(context), bias);
	return error;
}

void weft_aliases_refresh(struct weft_context *origin)
{
	struct weft_context *alias;

	weft_list_for_each(alias, &origin->copies, copy_entry) {
		size_t under_way = alias->tx.under_way;

		if (alias->work || alias->origin != origin)
			continue;
		alias->tx = origin->tx;
		alias->tx.under_way = under_way;
		alias->forced_tx_flags = origin->forced_tx_flags;
		alias->matcher = origin->matcher;
		alias->directed = origin->directed;
		weft_context_set_tx_flags(alias, alias->tx_op_flags);
	}
}

void weft_copies_destroy(struct weft_list *copies)
{
	struct weft_context *copy;

	weft_list_drain(copy, copies, copy_entry) {
		if (copy->work)
			weft_work_destroy(copy->work);
		else
			free(copy);
	}
}
