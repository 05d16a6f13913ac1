/* Opens and closes a node, and sorts its completions. */
#include "node.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define POLL_BATCH 16
#define EVENT_CHUNK 256

const char *provider_name(void)
{
	const char *name = getenv("FI_PROVIDER");

	return name ? name : "weft";
}

bool provider_is_weft(void)
{
	return !strcmp(provider_name(), "weft");
}

void provider_lacks(const char *what)
{
	if (provider_is_weft())
		job_fail("weft lacks %s", what);
	job_skip("%s lacks %s", provider_name(), what);
}

void node_check(ssize_t result, const char *call)
{
	if (result == -FI_ENOSYS || result == -FI_EOPNOTSUPP || result == -FI_ENODATA)
		provider_lacks(call);
	if (result)
		job_fail("%s returned %zd (%s)", call, result, fi_strerror((int)-result));
}

struct fi_info *node_hints(const struct node_options *options)
{
	struct fi_info *hints = fi_allocinfo();

	CHECK(hints);
	hints->caps = options->caps ? options->caps : FI_MSG | FI_TAGGED;
	hints->ep_attr->type = FI_EP_RDM;
	hints->fabric_attr->prov_name = strdup(provider_name());
	hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS | options->order;
	hints->tx_attr->op_flags = options->tx_flags;
	hints->rx_attr->op_flags = options->rx_flags;
	hints->domain_attr->threading = options->threading ? options->threading : FI_THREAD_DOMAIN;
	hints->domain_attr->data_progress = options->progress;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	hints->domain_attr->av_type = options->av_type;
	hints->domain_attr->mr_mode = options->mr_mode;
	if (!options->mr_mode && !options->moving_pages)
		hints->domain_attr->mr_mode =
			FI_MR_ALLOCATED |
			(provider_is_weft() ? 0 : FI_MR_VIRT_ADDR | FI_MR_PROV_KEY);
	return hints;
}

void node_open_domain(struct node *node, const struct node_options *options)
{
	struct fi_info *hints = node_hints(options);
	struct fi_av_attr av = { .type = options->av_type ? options->av_type : FI_AV_TABLE };
	struct fi_cq_attr cq = { .format = options->format ? options->format : FI_CQ_FORMAT_TAGGED,
				 .wait_obj = options->wait,
				 .size = options->cq_size };

	*node = (struct node){ .options = *options,
			       .events = malloc(EVENT_CHUNK * sizeof(*node->events)) };
	CHECK(node->events);
	CALL(fi_getinfo(NODE_API, NULL, NULL, 0, hints, &node->info));
	fi_freeinfo(hints);
	CALL(fi_fabric(node->info->fabric_attr, &node->fabric, NULL));
	CALL(fi_domain(node->fabric, node->info, &node->domain, NULL));
	CALL(fi_av_open(node->domain, &av, &node->av, NULL));
	CALL(fi_cq_open(node->domain, &cq, &node->cq, NULL));
}

static void bind_counters(struct node *node, struct fid_ep *ep)
{
	static const uint64_t flags[COUNTER_CLASSES] = {
		FI_SEND, FI_RECV, FI_READ, FI_WRITE, FI_REMOTE_READ, FI_REMOTE_WRITE,
	};
	int classes = node->options.caps & FI_RMA_EVENT ? COUNTER_CLASSES : COUNTER_REMOTE_READ;

	for (int class = 0; class < classes; class ++) {
		struct fi_cntr_attr attributes = { .wait_obj = node->options.wait };

		if (!node->counters[class])
			CALL(fi_cntr_open(node->domain, &attributes, &node->counters[class], NULL));
		CALL(fi_ep_bind(ep, &node->counters[class]->fid, flags[class]));
	}
}

struct fid_ep *node_open_endpoint(struct node *node)
{
	uint64_t selective = node->options.selective ? FI_SELECTIVE_COMPLETION : 0;
	struct fid_ep *ep;

	CALL(fi_endpoint(node->domain, node->info, &ep, NULL));
	CALL(fi_ep_bind(ep, &node->av->fid, 0));
	CALL(fi_ep_bind(ep, &node->cq->fid, FI_TRANSMIT | FI_RECV | selective));
	if (node->options.counters)
		bind_counters(node, ep);
	CALL(fi_enable(ep));
	return ep;
}

void node_open(struct node *node, const struct node_options *options)
{
	node_open_domain(node, options);
	node->ep = node_open_endpoint(node);
}

void node_close_endpoint(struct node *node)
{
	if (node->ep)
		node_check(fi_close(&node->ep->fid), "fi_close(ep)");
	node->ep = NULL;
}

void node_close(struct node *node)
{
	node_close_endpoint(node);
	if (node->release_memory)
		node->release_memory(node);
	for (int class = 0; class < COUNTER_CLASSES; class ++)
		if (node->counters[class])
			CALL(fi_close(&node->counters[class]->fid));
	if (node->cq)
		CALL(fi_close(&node->cq->fid));
	if (node->av)
		CALL(fi_close(&node->av->fid));
	if (node->domain)
		CALL(fi_close(&node->domain->fid));
	if (node->fabric)
		CALL(fi_close(&node->fabric->fid));
	fi_freeinfo(node->info);
	free(node->events);
	*node = (struct node){ 0 };
}

struct address address_of(struct fid *endpoint)
{
	struct address address = { 0 };
	size_t length = sizeof(address.bytes);

	node_check(fi_getname(endpoint, address.bytes, &length), "fi_getname");
	return address;
}

fi_addr_t node_insert(struct node *node, const struct address *address)
{
	fi_addr_t inserted = FI_ADDR_NOTAVAIL;

	CHECK(fi_av_insert(node->av, address->bytes, 1, &inserted, 0, NULL) == 1);
	return inserted;
}

void node_gather(const void *mine, size_t size, void *all)
{
	CHECK(size <= JOB_GATHER_SIZE);
	memcpy(job_slot(job_rank), mine, size);
	QUIET_BARRIER();
	for (int rank = 0; rank < job_size; rank++)
		memcpy((char *)all + rank * size, job_slot(rank), size);
	QUIET_BARRIER();
}

void node_join(struct node *node)
{
	struct address mine = address_of(&node->ep->fid), all[job_size];

	node_gather(&mine, sizeof(mine), all);
	for (int rank = 0; rank < job_size; rank++)
		node->peers[rank] = node_insert(node, &all[rank]);
	node->peer = node->peers[(job_rank + 1) % job_size];
	QUIET_BARRIER();
}

void node_start(struct node *node)
{
	node_open(node, &node->options);
	node_join(node);
}

static void deliver(struct node *node, const struct completion *completion)
{
	struct request *request = completion->entry.op_context;

	if (request && !request->repeats) {
		if (request->done)
			job_fail("an operation completed twice (error %d)", completion->entry.err);
		request->completion = *completion;
		request->done = true;
		return;
	}
	if (node->events_taken == node->events_added)
		node->events_taken = node->events_added = 0;
	if (node->events_added % EVENT_CHUNK == 0 && (node->events_added || !node->events)) {
		struct completion *grown = reallocarray(
			node->events, node->events_added + EVENT_CHUNK, sizeof(*grown));

		CHECK(grown);
		node->events = grown;
	}
	node->events[node->events_added++] = *completion;
}

static size_t poll_error(struct node *node)
{
	struct completion completion = { .source = FI_ADDR_NOTAVAIL };
	struct fi_cq_err_entry *entry = &completion.entry;
	char detail[256], scratch[sizeof(completion.text)];
	const char *text;
	ssize_t count;

	entry->err_data = detail;
	entry->err_data_size = sizeof(detail);
	count = fi_cq_readerr(node->cq, entry, 0);
	if (count == -FI_EAGAIN) /* another thread took it */
		return 0;
	CHECK(count == 1 && entry->err);
	text = fi_cq_strerror(node->cq, entry->prov_errno, entry->err_data, scratch,
			      sizeof(scratch));
	snprintf(completion.text, sizeof(completion.text), "%s", text ? text : "");
	entry->err_data = NULL;
	deliver(node, &completion);
	return 1;
}

size_t node_poll(struct node *node)
{
	struct fi_cq_tagged_entry entries[POLL_BATCH];
	fi_addr_t sources[POLL_BATCH];
	bool sourced = node->options.caps & FI_SOURCE;
	ssize_t count = sourced ? fi_cq_readfrom(node->cq, entries, POLL_BATCH, sources)
				: fi_cq_read(node->cq, entries, POLL_BATCH);

	if (count == -FI_EAGAIN)
		return 0;
	if (count == -FI_EAVAIL)
		return poll_error(node);
	if (count < 0)
		node_check(count, "fi_cq_read");
	for (ssize_t index = 0; index < count; index++) {
		struct completion completion = { .source = sourced ? sources[index]
								   : FI_ADDR_NOTAVAIL };

		memcpy(&completion.entry, &entries[index], sizeof(entries[index]));
		deliver(node, &completion);
	}
	return count;
}

void node_settle(struct node *node)
{
	double until = job_clock() + 0.02 * (double)job_slowdown();

	for (unsigned idle = 0; idle < 64 || job_clock() < until;)
		idle = node_poll(node) ? 0 : job_relax(idle);
}

struct completion node_event(struct node *node)
{
	for (unsigned idle = 0; node->events_taken == node->events_added;)
		idle = node_poll(node) ? 0 : job_relax(idle);
	return node->events[node->events_taken++];
}

void node_expect(struct node *node, struct request *request, int error)
{
	const struct completion *completion = &request->completion;

	for (unsigned idle = 0; !request->done;)
		idle = node_poll(node) ? 0 : job_relax(idle);
	if (error == ANY_ERROR ? !completion->entry.err : completion->entry.err != error)
		job_fail("an operation ended with %d (%s; %s), not with %s", completion->entry.err,
			 fi_strerror(completion->entry.err), completion->text,
			 error == ANY_ERROR ? "an error" : fi_strerror(error));
}

struct fi_weft_ops *node_extension(struct node *node)
{
	struct fi_weft_ops *extension;

	if (!provider_is_weft())
		provider_lacks("weft's extension");
	node_check(fi_open_ops(&node->ep->fid, FI_WEFT_OPS_1, 0, (void **)&extension, NULL),
		   "fi_open_ops");
	return extension;
}

struct fi_weft_stats node_stats(struct node *node)
{
	struct fi_weft_stats stats;

	node_extension(node)->stats(node->ep, &stats);
	return stats;
}
