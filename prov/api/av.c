/* The fi_av_* calls. */
#include "api/av.h"

#include "api/eq.h"
#include "api/named_av.h"
#include "api/parent.h"
#include "api/resolve.h"
#include "api/unsupported.h"
#include "base/log.h"
#include "core/runtime/routes.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPEN_FLAGS (FI_EVENT | FI_READ | FI_SYMMETRIC)
#define INSERT_FLAGS (FI_MORE | FI_SYNC_ERR)
#define RX_CONTEXT_BITS_LIMIT 32

/* The addresses of one insert call: an array, or else a range of nodes and services. */
struct batch {
	size_t count;
	const char *addresses;
	const char *node;
	const char *service;
	size_t services_per_node;
};

static struct weft_av *av_of(struct fid *fid)
{
	return weft_container_of(fid, struct weft_av, fid.fid);
}

static int read_address(const struct batch *batch, size_t position, uint32_t format,
			struct weft_address *address)
{
	int error;

	if (batch->addresses)
		error = weft_address_import(
			format, batch->addresses + position * weft_address_size(format), address);
	else
		error = weft_address_resolve_nth(
			format, batch->node, position / batch->services_per_node, batch->service,
			position % batch->services_per_node, address);
	if (!error && weft_address_is_valid(address))
		return 0;
	weft_warn("address %zu of the insertion names no endpoint of this version of weft",
		  position);
	return error == -FI_ENODATA ? -FI_EADDRNOTAVAIL : -FI_EINVAL;
}

static int insert_one(struct weft_av *av, const struct batch *batch, size_t position,
		      fi_addr_t *index)
{
	struct weft_address address;
	struct weft_bias *bias;
	int error = read_address(batch, position, av->domain->address_format, &address);

	if (error)
		return error;
	if (!weft_domain_enter(av->domain, &bias))
		return WEFT_INHERITED;
	error = weft_address_table_insert(av->table, &address, index);
	if (!error)
		weft_routes_address_inserted(av->domain, av->table, *index);
	weft_lock_leave(&av->domain->lock, bias);
	if (error == -FI_ENOSPC)
		weft_warn("a named AV holds at most %u addresses", WEFT_SHARED_ADDRESS_LIMIT);
	return error;
}

static int check_writable(const struct weft_av *av)
{
	if (!(av->flags & FI_READ))
		return 0;
	weft_warn("the AV was opened with FI_READ");
	return -FI_EACCES;
}

static int insert_batch(struct weft_av *av, const struct batch *batch, fi_addr_t *indices,
			uint64_t flags, void *context)
{
	bool reports_events = av->flags & FI_EVENT;
	int *errors = flags & FI_SYNC_ERR ? context : NULL;
	int inserted = 0;
	int error = check_writable(av);

	if (error)
		return error;
	if (flags & ~INSERT_FLAGS || (flags & FI_SYNC_ERR && (reports_events || !context)))
		return -FI_EBADFLAGS;
	if (batch->count > INT_MAX)
		return -FI_EINVAL;
	if (reports_events && !av->eq)
		return -FI_ENOEQ;

	for (size_t position = 0; position < batch->count; position++) {
		fi_addr_t index = FI_ADDR_NOTAVAIL;

		error = insert_one(av, batch, position, &index);
		inserted += !error;
		if (indices)
			indices[position] = index;
		if (errors)
			errors[position] = -error;
		if (error && reports_events)
			weft_eq_post_error(av->eq, -error, &av->fid.fid, context, position);
	}
	if (reports_events)
		return weft_eq_post(av->eq, FI_AV_COMPLETE, &av->fid.fid, context, inserted);
	return inserted;
}

static int av_insert(struct fid_av *fid, const void *addresses, size_t count, fi_addr_t *indices,
		     uint64_t flags, void *context)
{
	struct batch batch = { .count = count, .addresses = addresses };

	if (count && !addresses)
		return -FI_EINVAL;
	return insert_batch(av_of(&fid->fid), &batch, indices, flags, context);
}

static int av_insertsym(struct fid_av *fid, const char *node, size_t node_count,
			const char *service, size_t service_count, fi_addr_t *indices,
			uint64_t flags, void *context)
{
	struct batch batch = { .node = node,
			       .service = service,
			       .services_per_node = service_count };

	if (__builtin_mul_overflow(node_count, service_count, &batch.count))
		return -FI_EINVAL;
	return insert_batch(av_of(&fid->fid), &batch, indices, flags, context);
}

static int av_insertsvc(struct fid_av *fid, const char *node, const char *service, fi_addr_t *index,
			uint64_t flags, void *context)
{
	return av_insertsym(fid, node, 1, service, 1, index, flags, context);
}

/* Drops the bits with which fi_rx_addr names a receive context. */
static fi_addr_t index_of(const struct weft_av *av, fi_addr_t handle)
{
	return handle & UINT64_MAX >> av->rx_ctx_bits;
}

/* Removes the addresses that are there even if some are not. */
static int av_remove(struct fid_av *fid, fi_addr_t *handles, size_t count, uint64_t flags)
{
	struct weft_av *av = av_of(&fid->fid);
	int error = flags ? -FI_EBADFLAGS : check_writable(av);
	struct weft_bias *bias;

	if (error)
		return error;
	if (!weft_domain_enter(av->domain, &bias))
		return WEFT_INHERITED;
	for (size_t i = 0; i < count; i++) {
		fi_addr_t index = index_of(av, handles[i]);

		if (!weft_address_table_get(av->table, index)) {
			error = -FI_EINVAL;
			continue;
		}
		weft_address_table_remove(av->table, index);
		weft_routes_address_removed(av->table, index);
	}
	weft_lock_leave(&av->domain->lock, bias);
	return error;
}

static int av_lookup(struct fid_av *fid, fi_addr_t handle, void *external, size_t *length)
{
	struct weft_av *av = av_of(&fid->fid);
	uint32_t format = av->domain->address_format;
	const struct weft_address *address;
	char whole[sizeof(*address)];
	struct weft_bias *bias;

	if (!weft_domain_enter(av->domain, &bias))
		return WEFT_INHERITED;
	address = weft_address_table_get(av->table, index_of(av, handle));
	if (address)
		weft_address_export(format, address, whole);
	weft_lock_leave(&av->domain->lock, bias);
	if (!address)
		return -FI_EINVAL;
	if (*length)
		memcpy(external, whole, weft_min(*length, weft_address_size(format)));
	*length = weft_address_size(format);
	return 0;
}

static const char *av_straddr(struct fid_av *fid, const void *external, char *text, size_t *size)
{
	struct weft_address address;

	if (weft_address_import(av_of(&fid->fid)->domain->address_format, external, &address))
		*size = snprintf(text, *size, "(no address of weft's)") + 1;
	else
		*size = weft_address_print(&address, text, *size) + 1;
	return text;
}

static int av_bind(struct fid *fid, struct fid *eq, uint64_t flags)
{
	struct weft_av *av = av_of(fid);

	if (flags)
		return -FI_EBADFLAGS;
	if (eq->fclass != FI_CLASS_EQ || av->eq)
		return -FI_EINVAL;
	weft_eq_hold(eq);
	av->eq = eq;
	return 0;
}

static void destroy(struct weft_av *av)
{
	if (av->eq)
		weft_eq_release(av->eq);
	if (av->table)
		weft_address_table_destroy(av->table);
	if (av->named)
		weft_named_av_close(av->named);
	free(av);
}

static int release_av(struct fid *fid)
{
	if (av_of(fid)->users)
		return -FI_EBUSY;
	destroy(av_of(fid));
	return 0;
}

static int av_close(struct fid *fid)
{
	return weft_domain_close_user(av_of(fid)->domain, fid, release_av);
}

static struct fi_ops av_fid_ops = WEFT_FID_OPS(av_close, av_bind, weft_no_control);

static struct fi_ops_av av_ops = {
	.size = sizeof(av_ops),
	.insert = av_insert,
	.insertsvc = av_insertsvc,
	.insertsym = av_insertsym,
	.remove = av_remove,
	.lookup = av_lookup,
	.straddr = av_straddr,
};

static int check_attributes(const struct fi_av_attr *attr)
{
	if (!attr || attr->type > FI_AV_TABLE)
		return -FI_EINVAL;
	if (attr->flags & ~OPEN_FLAGS)
		return -FI_EBADFLAGS;
	if (attr->rx_ctx_bits < 0 || attr->rx_ctx_bits > RX_CONTEXT_BITS_LIMIT) {
		weft_warn("rx_ctx_bits must be from 0 to %d", RX_CONTEXT_BITS_LIMIT);
		return -FI_EINVAL;
	}
	if (attr->flags & FI_READ && !attr->name) {
		weft_warn("an AV opened with FI_READ needs a name");
		return -FI_EINVAL;
	}
	return 0;
}

static int create_table(struct weft_av *av, struct fi_av_attr *attr)
{
	struct weft_shared_addresses *shared = NULL;

	if (attr->name) {
		int error = weft_named_av_open(attr->name, !(attr->flags & FI_READ), &av->named);

		if (error)
			return error;
		shared = weft_named_av_addresses(av->named);
	}
	av->table = weft_address_table_create(shared);
	if (!av->table)
		return -FI_ENOMEM;
	if (shared && !attr->map_addr)
		attr->map_addr = shared->handles;
	return 0;
}

int weft_av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **fid,
		 void *context)
{
	int error = weft_domain_of(domain)->inherited ? WEFT_INHERITED : check_attributes(attr);
	struct weft_av *av;
	WEFT_NO_CANCELLATION;

	if (error)
		return error;
	av = calloc(1, sizeof(*av));
	if (!av)
		return -FI_ENOMEM;
	error = create_table(av, attr);
	if (error) {
		destroy(av);
		return error;
	}
	av->fid.fid = (struct fid){ FI_CLASS_AV, context, &av_fid_ops };
	av->fid.ops = &av_ops;
	av->domain = weft_domain_of(domain);
	av->rx_ctx_bits = attr->rx_ctx_bits;
	av->flags = attr->flags;
	if (attr->type == FI_AV_UNSPEC)
		attr->type = FI_AV_TABLE;

	weft_domain_add_user(av->domain);
	*fid = &av->fid;
	return 0;
}
