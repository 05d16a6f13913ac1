/* Several endpoints in one domain, shared contexts, and scalable endpoints. */
#include "../harness/harness.h"

#define ENDPOINTS 3
#define CONTEXT_BITS 2

/* Collective: inserts the other rank's endpoint that corresponds to `endpoint`. */
static fi_addr_t insert_counterpart(struct node *node, struct fid_ep *endpoint)
{
	struct address mine = address_of(&endpoint->fid), all[2];

	node_gather(&mine, sizeof(mine), all);
	return node_insert(node, &all[!job_rank]);
}

static void close_all(struct node *node, struct fid_ep **endpoints)
{
	BARRIER(node);
	node->ep = NULL;
	for (int index = 0; index < ENDPOINTS; index++)
		CALL(fi_close(&endpoints[index]->fid));
}

/* Each of `transmitters` sends to each of `peers`, under one tag: only the address tells them
 * apart. */
static void send_all_to_all(struct node *node, struct fid_ep **transmitters,
			    struct fid_ep **receivers, const fi_addr_t *peers)
{
	FOR_EACH_SIZE(size)
		for (int from = 0; from < ENDPOINTS; from++) {
			struct transfer *sends[ENDPOINTS];

			node->ep = transmitters[from];
			for (int to = 0; to < ENDPOINTS; to++)
				sends[to] = start_send(node, peers[to], size + to, from);
			for (int to = ENDPOINTS - 1; to >= 0; to--) {
				node->ep = receivers[to];
				RECEIVE(node, FI_ADDR_UNSPEC, size + to, from);
			}
			for (int to = 0; to < ENDPOINTS; to++)
				AWAIT(node, &sends[to]->request);
		}
}

JOB(contexts, endpoints_share_a_domain, .node.caps = FI_TAGGED | FI_RMA, .paths = ALL_PATHS)
{
	struct window to = window_of(
		!job_rank, node_register(node, node_buffer(node, LARGE), LARGE, REMOTE_ACCESS));
	struct fid_ep *endpoints[ENDPOINTS] = { node->ep };
	fi_addr_t peers[ENDPOINTS] = { node->peer };

	for (int index = 1; index < ENDPOINTS; index++) {
		endpoints[index] = node_open_endpoint(node);
		peers[index] = insert_counterpart(node, endpoints[index]);
	}
	send_all_to_all(node, endpoints, endpoints, peers);
	for (int index = 0; index < ENDPOINTS; index++) {
		node->ep = endpoints[index];
		warm_window(node, peers[(index + 1) % ENDPOINTS], to, LARGE);
	}
	close_all(node, endpoints);
}

static void open_sharing(struct node *node, struct fid *shared, struct fid_ep **endpoints,
			 fi_addr_t *peers)
{
	for (int index = 0; index < ENDPOINTS; index++) {
		CALL(fi_endpoint(node->domain, node->info, &endpoints[index], NULL));
		CALL(fi_ep_bind(endpoints[index], shared, 0));
		CALL(fi_ep_bind(endpoints[index], &node->av->fid, 0));
		CALL(fi_ep_bind(endpoints[index], &node->cq->fid, FI_TRANSMIT | FI_RECV));
		CALL(fi_enable(endpoints[index]));
		peers[index] = insert_counterpart(node, endpoints[index]);
	}
}

JOB(contexts, shared_transmit, .bare = true, .preload = true)
{
	struct fid_ep *endpoints[ENDPOINTS];
	fi_addr_t peers[ENDPOINTS];
	struct fid_stx *shared;

	node_open_domain(node, &(struct node_options){ 0 });
	if (!node->info->domain_attr->max_ep_stx_ctx)
		provider_lacks("shared transmit contexts");
	node->info->ep_attr->tx_ctx_cnt = FI_SHARED_CONTEXT;
	CALL(fi_stx_context(node->domain, node->info->tx_attr, &shared, NULL));
	open_sharing(node, &shared->fid, endpoints, peers);
	send_all_to_all(node, endpoints, endpoints, peers);
	close_all(node, endpoints);
	CALL(fi_close(&shared->fid));
}

JOB(contexts, shared_receive, .bare = true, .preload = true, .paths = MESSAGE_PATHS)
{
	struct fid_ep *endpoints[ENDPOINTS], *shared;
	fi_addr_t peers[ENDPOINTS];

	node_open_domain(node, &(struct node_options){ 0 });
	if (!node->info->domain_attr->max_ep_srx_ctx)
		provider_lacks("shared receive contexts");
	node->info->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
	CALL(fi_srx_context(node->domain, node->info->rx_attr, &shared, NULL));
	open_sharing(node, &shared->fid, endpoints, peers);
	for (int expected = 0; expected < 2; expected++)
		FOR_EACH_SIZE(size) {
			struct transfer *sends[ENDPOINTS], *receives[ENDPOINTS];

			for (int step = 0; step < 2; step++) {
				for (int index = 0; index < ENDPOINTS; index++) {
					node->ep = step == expected ? endpoints[index] : shared;
					if (step == expected)
						sends[index] =
							start_send(node, peers[index], size, size);
					else
						receives[index] = start_receive(
							node, FI_ADDR_UNSPEC, size, size);
				}
				BARRIER(node);
			}
			for (int index = 0; index < ENDPOINTS; index++) {
				FINISH(node, receives[index]);
				AWAIT(node, &sends[index]->request);
			}
		}
	close_all(node, endpoints);
	CALL(fi_close(&shared->fid));
}

JOB(contexts, scalable, .bare = true, .preload = true, .paths = ALL_PATHS)
{
	struct fid_ep *scalable, *transmitters[ENDPOINTS], *receivers[ENDPOINTS];
	struct fi_av_attr attributes = { .type = FI_AV_TABLE, .rx_ctx_bits = CONTEXT_BITS };
	fi_addr_t peer, peers[ENDPOINTS];
	struct window to;

	node_open_domain(node,
			 &(struct node_options){ .caps = FI_TAGGED | FI_RMA | FI_NAMED_RX_CTX });
	if (node->info->domain_attr->max_ep_rx_ctx < ENDPOINTS)
		provider_lacks("scalable endpoints");
	CALL(fi_close(&node->av->fid));
	CALL(fi_av_open(node->domain, &attributes, &node->av, NULL));
	node->info->ep_attr->tx_ctx_cnt = node->info->ep_attr->rx_ctx_cnt = ENDPOINTS;
	CALL(fi_scalable_ep(node->domain, node->info, &scalable, NULL));
	CALL(fi_scalable_ep_bind(scalable, &node->av->fid, 0));
	for (int index = 0; index < ENDPOINTS; index++) {
		CALL(fi_tx_context(scalable, index, NULL, &transmitters[index], NULL));
		CALL(fi_ep_bind(transmitters[index], &node->cq->fid, FI_TRANSMIT));
		CALL(fi_enable(transmitters[index]));
		CALL(fi_rx_context(scalable, index, NULL, &receivers[index], NULL));
		CALL(fi_ep_bind(receivers[index], &node->cq->fid, FI_RECV));
		CALL(fi_enable(receivers[index]));
	}
	CALL(fi_enable(scalable));
	peer = insert_counterpart(node, scalable);
	for (int index = 0; index < ENDPOINTS; index++)
		peers[index] = fi_rx_addr(peer, index, CONTEXT_BITS);
	send_all_to_all(node, transmitters, receivers, peers);
	to = window_of(!job_rank,
		       node_register(node, node_buffer(node, LARGE), LARGE, REMOTE_ACCESS));
	for (int index = 0; index < ENDPOINTS; index++) {
		node->ep = transmitters[index];
		warm_window(node, peers[ENDPOINTS - 1 - index], to, LARGE);
	}
	close_all(node, transmitters);
	close_all(node, receivers);
	CALL(fi_close(&scalable->fid));
}
