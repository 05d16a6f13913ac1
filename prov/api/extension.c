/* Pointers into peers' regions, peers' health, and statistics. */
#include "api/extension.h"

#include "api/post.h"
#include "api/wait.h"
#include "core/rma/import.h"
#include "core/runtime/progress.h"
#include "core/runtime/stats.h"

#include <rdma/fi_errno.h>
#include <rdma/fi_ext_weft.h>

/* Returns 0 for a peer that has a link, -FI_EAGAIN for one that may yet get one, or its error. */
static int reach(struct weft_context *context, fi_addr_t address,
		 struct weft_connection **connection)
{
	int error = weft_route(context->tx.endpoint, address, connection);

	if (error)
		return error;
	if ((*connection)->state == WEFT_IDLE)
		weft_connection_open_link(*connection);
	weft_progress(context->tx.domain);
	if (weft_connection_is_failing(*connection))
		return -FI_EAGAIN;
	return (*connection)->link ? 0 : (*connection)->failure.error;
}

static int region_pointer(struct fid_ep *ep, fi_addr_t address, uint64_t key, void **pointer,
			  size_t *length)
{
	struct weft_context *context = weft_context_of(&ep->fid);
	struct weft_bias *bias;
	struct weft_connection *connection;
	int error;

	if (!weft_domain_enter(context->tx.domain, &bias))
		return WEFT_INHERITED;
	error = reach(context, address, &connection);
	if (!error)
		error = weft_import_keep(connection, key, pointer, length);
	weft_idle_leave(context->tx.domain, bias);
	return error;
}

static int peer_health(struct fid_ep *ep, fi_addr_t address)
{
	struct weft_context *context = weft_context_of(&ep->fid);
	struct weft_bias *bias;
	struct weft_connection *connection;
	int error;

	if (!weft_domain_enter(context->tx.domain, &bias))
		return WEFT_INHERITED;
	error = reach(context, address, &connection);
	weft_lock_leave(weft_context_lock(context), bias);
	return error == -FI_EAGAIN ? 0 : error;
}

static void stats(struct fid_ep *ep, struct fi_weft_stats *copy)
{
	struct weft_context *context = weft_context_of(&ep->fid);
	const struct weft_stats *counts;
	struct weft_bias *bias;

	*copy = (struct fi_weft_stats){ 0 };
	if (!weft_domain_enter(context->tx.domain, &bias))
		return;
	counts = weft_stats_read(context->tx.endpoint);
	*copy = (struct fi_weft_stats){ .shm_links = counts->links[WEFT_SHM],
					.verbs_links = counts->links[WEFT_VERBS],
					.packets_sent = counts->packets_sent,
					.packets_received = counts->packets_received,
					.mapped_bytes = counts->mapped_bytes,
					.copied_bytes = counts->copied_bytes,
					.streamed_bytes = counts->streamed_bytes,
					.unexpected_bytes =
						context->tx.endpoint->unexpected_bytes };
	weft_lock_leave(weft_context_lock(context), bias);
}

static uint64_t links(struct fid_ep *ep, const char *transport)
{
	struct weft_context *context = weft_context_of(&ep->fid);
	struct weft_bias *bias;
	uint64_t count = 0;

	if (!weft_domain_enter(context->tx.domain, &bias))
		return 0;
	for (int id = 0; id < WEFT_TRANSPORT_LIMIT; id++)
		if (!strcmp(transport, weft_transport_names[id]))
			count = context->tx.endpoint->stats.links[id];
	weft_lock_leave(weft_context_lock(context), bias);
	return count;
}

int weft_extension_open(struct fid *fid, const char *name, uint64_t flags, void **ops,
			weft_unused void *context)
{
	static struct fi_weft_ops extension = { sizeof(extension), region_pointer, peer_health,
						stats, links };

	if (strcmp(name, FI_WEFT_OPS_1) != 0 || !weft_context_of(fid)->transmits)
		return -FI_ENOSYS;
	if (flags)
		return -FI_EBADFLAGS;
	*ops = &extension;
	return 0;
}
