/* A scalable endpoint is one core endpoint, whose contexts differ only in their queues. */
#include "api/endpoint.h"

#include "api/alias.h"
#include "api/av.h"
#include "api/binding.h"
#include "api/caps.h"
#include "api/eq.h"
#include "api/extension.h"
#include "api/hints.h"
#include "api/info.h"
#include "api/options.h"
#include "api/parent.h"
#include "api/resolve.h"
#include "api/unsupported.h"
#include "base/log.h"
#include "core/message/receive.h"
#include "core/runtime/closing.h"
#include "core/runtime/endpoint_life.h"
#include "core/runtime/stats.h"

#include <stdlib.h>

struct endpoint {
	struct weft_context context;
	struct weft_endpoint core;
	struct weft_av *av;
	struct fid *eq;

	/* Of a scalable endpoint. Operations refer to a context, so it lasts as long as we do. */
	uint64_t tx_op_flags;
	uint64_t rx_op_flags;
	uint64_t caps;
	size_t tx_count;
	struct weft_context contexts[]; /* transmit, then receive */
};

/* `fid` is the endpoint, one of its contexts, or an alias of either. */
static struct endpoint *endpoint_of(struct fid *fid)
{
	struct weft_context *context = weft_context_of(fid)->origin;

	if (fid->fclass == FI_CLASS_TX_CTX || fid->fclass == FI_CLASS_RX_CTX)
		context = context->owner;
	return weft_container_of(context, struct endpoint, context);
}

static int destroy(struct fid *fid)
{
	struct endpoint *endpoint = endpoint_of(fid);

	weft_context_release_shared(&endpoint->context);
	if (endpoint->core.kept)
		return 0;
	weft_endpoint_destroy(&endpoint->core);
	weft_copies_destroy(&endpoint->context.copies);
	if (endpoint->av)
		endpoint->av->users--;
	if (endpoint->eq)
		weft_eq_release(endpoint->eq);
	free(endpoint);
	return 0;
}

static int close_whole(struct fid *fid)
{
	struct endpoint *endpoint = endpoint_of(fid);
	struct weft_domain *domain = endpoint->core.domain;
	struct weft_bias *bias;
	WEFT_NO_CANCELLATION;

	weft_close_flush(&endpoint->core);
	bias = weft_lock_enter(&domain->lock);
	weft_stats_print(&endpoint->core);
	weft_context_unbind_queues(&endpoint->context);
	weft_lock_leave(&domain->lock, bias);
	weft_close_links(&endpoint->core);
	return weft_domain_close_user(domain, fid, destroy);
}

static int release_child(struct fid *fid)
{
	struct weft_context *context = weft_context_of(fid);

	weft_list_splice(&context->owner->copies, &context->copies);
	weft_context_release_shared(context);
	return 0;
}

static int close_child(struct fid *fid)
{
	struct weft_context *context = weft_context_of(fid);
	struct weft_bias *bias;

	if (context->transmits)
		weft_close_tx(&context->tx);
	bias = weft_lock_enter(weft_context_lock(context));
	weft_context_unbind_queues(context);
	if (context->matcher)
		weft_receive_cancel_all(context->matcher);
	weft_lock_leave(weft_context_lock(context), bias);
	if (context->rx)
		weft_close_rx(context->rx);
	return weft_domain_close_user(context->tx.domain, fid, release_child);
}

static int endpoint_close(struct fid *fid)
{
	struct weft_context *context = weft_context_of(fid);
	struct weft_bias *bias;
	bool busy;

	if (!weft_domain_enter(context->tx.domain, &bias))
		return 0;
	busy = context->users;
	weft_lock_leave(weft_context_lock(context), bias);
	if (busy)
		return -FI_EBUSY;
	return context == &endpoint_of(fid)->context ? close_whole(fid) : close_child(fid);
}

static int bind_av(struct endpoint *endpoint, struct weft_av *av)
{
	if (endpoint->av)
		return endpoint->av == av ? 0 : -FI_EINVAL;
	if (av->domain != endpoint->core.domain)
		return -FI_EDOMAIN;
	av->users++;
	endpoint->av = av;
	endpoint->core.table = av->table;
	weft_list_append(weft_address_table_users(av->table), &endpoint->core.table_entry);
	endpoint->core.context_bits = av->rx_ctx_bits;
	return 0;
}

/* An unconnected endpoint has no events, but applications bind a queue all the same. */
static int bind_eq(struct endpoint *endpoint, struct fid *eq)
{
	if (endpoint->eq)
		return endpoint->eq == eq ? 0 : -FI_EINVAL;
	weft_eq_hold(eq);
	endpoint->eq = eq;
	return 0;
}

static int endpoint_bind(struct fid *fid, struct fid *bound, uint64_t flags)
{
	struct weft_context *context = weft_context_of(fid);
	struct weft_bias *bias;
	int error;

	if (!weft_domain_enter(context->tx.domain, &bias))
		return WEFT_INHERITED;
	if (bound->fclass == FI_CLASS_AV)
		error = bind_av(endpoint_of(fid),
				weft_container_of(bound, struct weft_av, fid.fid));
	else if (bound->fclass == FI_CLASS_EQ)
		error = bind_eq(endpoint_of(fid), bound);
	else
		error = weft_context_bind(context, bound, flags);
	weft_aliases_refresh(context);
	weft_lock_leave(weft_context_lock(context), bias);
	return error;
}

static int endpoint_control(struct fid *fid, int command, void *argument)
{
	struct weft_context *context = weft_context_of(fid);
	struct endpoint *endpoint = endpoint_of(fid);
	struct weft_bias *bias;
	int error = 0;

	if (command != FI_ENABLE)
		return weft_context_control(context, command, argument);
	if (!weft_domain_enter(context->tx.domain, &bias))
		return WEFT_INHERITED;
	/* A scalable endpoint may get its AV after its contexts are enabled. */
	if (context == &endpoint->context || endpoint->av)
		error = weft_endpoint_enable(&endpoint->core);
	weft_lock_leave(weft_context_lock(context), bias);
	return error;
}

static size_t export_address(const struct weft_domain *domain, const struct weft_address *address,
			     void *external)
{
	weft_address_export(domain->address_format, address, external);
	return weft_address_size(domain->address_format);
}

static int endpoint_getname(fid_t fid, void *name, size_t *size)
{
	struct weft_endpoint *core = &endpoint_of(fid)->core;
	struct weft_address external;
	size_t room = *size;

	*size = export_address(core->domain, &core->address, &external);
	if (room)
		memcpy(name, &external, weft_min(room, *size));
	return room < *size ? -FI_ETOOSMALL : 0;
}

static int import_name(const struct weft_domain *domain, const void *name, size_t size,
		       struct weft_address *address)
{
	if (size < weft_address_size(domain->address_format))
		return -FI_EINVAL;
	return weft_address_import(domain->address_format, name, address);
}

static int endpoint_setname(fid_t fid, void *name, size_t size)
{
	struct weft_endpoint *core = &endpoint_of(fid)->core;
	struct weft_address address;
	int error = import_name(core->domain, name, size, &address);
	struct weft_bias *bias;

	if (error)
		return error;
	if (!weft_domain_enter(core->domain, &bias))
		return WEFT_INHERITED;
	error = core->enabled ? -FI_EOPBADSTATE : weft_endpoint_rename(core, &address);
	weft_lock_leave(&core->domain->lock, bias);
	return error;
}

static struct fi_ops endpoint_fid_ops = {
	.size = sizeof(struct fi_ops),
	.close = endpoint_close,
	.bind = endpoint_bind,
	.control = endpoint_control,
	.ops_open = weft_extension_open,
};

static struct fi_ops_cm cm_ops = {
	.size = sizeof(struct fi_ops_cm),
	.setname = endpoint_setname,
	.getname = endpoint_getname,
	.getpeer = weft_no_getpeer,
	.connect = weft_no_connect,
	.listen = weft_no_listen,
	.accept = weft_no_accept,
	.reject = weft_no_reject,
	.shutdown = weft_no_shutdown,
	.join = weft_no_join,
};

static struct fi_ops_ep ordinary_ops = WEFT_CONTEXT_OPS(weft_no_tx_ctx, weft_no_rx_ctx);

static void init_context(struct weft_context *context, struct weft_domain *domain, size_t class,
			 void *user_context)
{
	weft_context_init(context, domain, (struct fid){ class, user_context, &endpoint_fid_ops });
	context->fid.ops = &ordinary_ops;
	context->fid.cm = &cm_ops;
}

static int open_child(struct endpoint *endpoint, size_t class, size_t index, uint64_t op_flags,
		      uint64_t caps, struct fid_ep **fid, void *user_context)
{
	struct weft_domain *domain = endpoint->core.domain;
	bool transmit = class == FI_CLASS_TX_CTX;
	struct weft_context *context;
	struct weft_bias *bias;
	bool taken;

	if (index >= (transmit ? endpoint->tx_count : endpoint->core.rx_count))
		return -FI_EINVAL;
	context = &endpoint->contexts[transmit ? index : endpoint->tx_count + index];
	if (!weft_domain_enter(domain, &bias))
		return WEFT_INHERITED;
	taken = context->owner;
	if (!taken) {
		init_context(context, domain, class, user_context);
		if (transmit)
			weft_context_set_tx(context, &endpoint->core, op_flags);
		else
			weft_context_set_rx(context, &endpoint->core.rx[index], op_flags, caps);
		context->owner = &endpoint->context;
		endpoint->context.users++;
		domain->users++;
		*fid = &context->fid;
	}
	weft_lock_leave(&domain->lock, bias);
	return taken ? -FI_EBUSY : 0;
}

/* Both answer with the attributes that the context has, as fi_endpoint(3) asks. */
static int open_tx(struct fid_ep *sep, int index, struct fi_tx_attr *attr, struct fid_ep **fid,
		   void *user_context)
{
	struct endpoint *endpoint = endpoint_of(&sep->fid);
	struct fi_tx_attr actual = weft_limits.tx_attr;
	int error = attr ? weft_info_check(&(struct fi_info){ .tx_attr = attr }) : 0;

	if (error)
		return error;
	actual.msg_order = endpoint->core.orders | FI_ORDER_SAS;
	actual.op_flags = attr ? attr->op_flags : endpoint->tx_op_flags;
	if (attr && (attr->msg_order & ~actual.msg_order)) {
		weft_warn("a context has only the msg_order of its scalable endpoint");
		return -FI_EINVAL;
	}
	error = open_child(endpoint, FI_CLASS_TX_CTX, index, actual.op_flags, 0, fid, user_context);
	if (!error && attr) {
		actual.caps = attr->caps ? attr->caps : endpoint->caps & WEFT_TX_CAPS;
		*attr = actual;
	}
	return error;
}

static int open_rx(struct fid_ep *sep, int index, struct fi_rx_attr *attr, struct fid_ep **fid,
		   void *user_context)
{
	struct endpoint *endpoint = endpoint_of(&sep->fid);
	struct fi_rx_attr actual = weft_limits.rx_attr;
	int error = attr ? weft_info_check(&(struct fi_info){ .rx_attr = attr }) : 0;

	actual.msg_order = endpoint->core.orders | FI_ORDER_SAS;
	actual.op_flags = attr ? attr->op_flags : endpoint->rx_op_flags;
	actual.caps = attr && attr->caps ? attr->caps : endpoint->caps & WEFT_RX_CAPS;
	if (!error)
		error = open_child(endpoint, FI_CLASS_RX_CTX, index, actual.op_flags, actual.caps,
				   fid, user_context);
	if (!error && attr)
		*attr = actual;
	return error;
}

static struct fi_ops_ep scalable_ops = WEFT_CONTEXT_OPS(open_tx, open_rx);

static int create(struct weft_domain *domain, const struct fi_info *info, size_t tx_count,
		  size_t rx_count, struct endpoint **created)
{
	struct weft_hints hints = weft_hints_read(info);
	struct weft_address address = { 0 };
	int error = domain->inherited ? WEFT_INHERITED : weft_info_check(info);
	struct endpoint *endpoint;
	struct weft_bias *bias;

	if (!error && info->src_addr)
		error = import_name(domain, info->src_addr, info->src_addrlen, &address);
	if (error)
		return error;
	endpoint =
		calloc(1, sizeof(*endpoint) + (tx_count + rx_count) * sizeof(struct weft_context));
	if (!endpoint)
		return -FI_ENOMEM;
	endpoint->tx_count = tx_count;
	endpoint->tx_op_flags = hints.tx_attr.op_flags;
	endpoint->rx_op_flags = hints.rx_attr.op_flags;
	endpoint->caps = info->caps ? info->caps : hints.rx_attr.caps;
	endpoint->core.orders = hints.tx_attr.msg_order & ~FI_ORDER_SAS;
	endpoint->core.key = weft_auth_key_digest(
		hints.ep_attr.auth_key, hints.ep_attr.auth_key_size,
		weft_container_of(domain, struct weft_domain_fid, core)->auth_key);
	endpoint->core.export_address = export_address;

	bias = weft_lock_enter(&domain->lock);
	error = weft_endpoint_init(&endpoint->core, domain, &address, weft_max(rx_count, 1));
	domain->users += !error;
	weft_lock_leave(&domain->lock, bias);
	if (error)
		free(endpoint);
	else
		*created = endpoint;
	return error;
}

int weft_endpoint_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **fid,
		       void *user_context)
{
	struct endpoint *endpoint;
	int error = create(weft_domain_of(domain), info, 0, 0, &endpoint);

	if (error)
		return error;
	init_context(&endpoint->context, weft_domain_of(domain), FI_CLASS_EP, user_context);
	weft_context_set_tx(&endpoint->context, &endpoint->core, endpoint->tx_op_flags);
	weft_context_set_rx(&endpoint->context, endpoint->core.rx, endpoint->rx_op_flags,
			    endpoint->caps);
	*fid = &endpoint->context.fid;
	return 0;
}

int weft_endpoint_open_with_flags(struct fid_domain *domain, struct fi_info *info,
				  struct fid_ep **fid, uint64_t flags, void *user_context)
{
	return flags ? -FI_EBADFLAGS : weft_endpoint_open(domain, info, fid, user_context);
}

int weft_scalable_endpoint_open(struct fid_domain *domain, struct fi_info *info,
				struct fid_ep **fid, void *user_context)
{
	struct fi_ep_attr attr = weft_hints_read(info).ep_attr;
	struct endpoint *endpoint;
	int error;

	if (attr.tx_ctx_cnt > WEFT_CONTEXT_LIMIT || attr.rx_ctx_cnt > WEFT_CONTEXT_LIMIT) {
		weft_warn("a scalable endpoint has at most %d contexts of a kind",
			  WEFT_CONTEXT_LIMIT);
		return -FI_EINVAL;
	}
	error = create(weft_domain_of(domain), info, weft_max(attr.tx_ctx_cnt, 1),
		       weft_max(attr.rx_ctx_cnt, 1), &endpoint);
	if (error)
		return error;
	init_context(&endpoint->context, weft_domain_of(domain), FI_CLASS_SEP, user_context);
	endpoint->context.fid.ops = &scalable_ops;
	*fid = &endpoint->context.fid;
	return 0;
}
