/* Address vectors, and what a receiver learns of a sender. */
#include "../harness/harness.h"

#define DIRECTED (FI_MSG | FI_TAGGED | FI_DIRECTED_RECV)

/* Opens the node and returns every rank's address, with none inserted. */
static struct address *open_apart(struct node *node)
{
	struct address mine, *all;

	node_open(node, &node->options);
	mine = address_of(&node->ep->fid);
	all = node_array(node, job_size, sizeof(*all));
	node_gather(&mine, sizeof(mine), all);
	return all;
}

JOB(addressing, source_of_each_message, .ranks = 3, .node.caps = FI_TAGGED | FI_SOURCE)
{
	for (int from = 0; from < job_size; from++)
		FOR_EACH_SIZE(size) {
			struct transfer *send =
				job_rank == from ? start_send(node, node->peers[0], size, from)
						 : NULL;

			if (job_rank == 0) {
				struct transfer *receive =
					start_receive(node, FI_ADDR_UNSPEC, size, from);

				FINISH(node, receive);
				CHECK_EQ(receive->request.completion.source, node->peers[from]);
			}
			if (send)
				AWAIT(node, &send->request);
		}
}

JOB(addressing, sender_not_inserted, .bare = true, .preload = true,
    .node.caps = FI_TAGGED | FI_SOURCE)
{
	struct address *all = open_apart(node);
	fi_addr_t peer = job_rank ? FI_ADDR_NOTAVAIL : node_insert(node, &all[1]);

	for (int inserted = 0; inserted < 2; inserted++) {
		FOR_EACH_SIZE(size) {
			struct transfer *transfer =
				job_rank ? start_receive(node, FI_ADDR_UNSPEC, size, 1)
					 : start_send(node, peer, size, 1);

			AWAIT(node, &transfer->request);
			CHECK(job_rank == 0 || transfer->request.completion.source == peer);
		}
		if (job_rank == 1 && !inserted)
			peer = node_insert(node, &all[0]);
		BARRIER(node);
	}
}

JOB(addressing, source_error_gives_the_address, .bare = true, .preload = true,
    .node.caps = FI_TAGGED | FI_SOURCE | FI_SOURCE_ERR)
{
	struct address *all = open_apart(node), sender = { 0 };
	struct fi_cq_err_entry error = { .err_data = &sender, .err_data_size = sizeof(sender) };
	struct fi_cq_tagged_entry entry;
	struct transfer *receive;
	fi_addr_t peer;

	if (job_rank == 0) {
		peer = node_insert(node, &all[1]);
		SEND(node, peer, LARGE, 1);
	} else {
		receive = start_receive(node, FI_ADDR_UNSPEC, LARGE, 1);
		QUIETLY_UNTIL(fi_cq_readfrom(node->cq, &entry, 1, &peer) == -FI_EAVAIL);
		CHECK_EQ(fi_cq_readerr(node->cq, &error, 0), 1);
		CHECK(error.err == FI_EADDRNOTAVAIL && error.op_context == &receive->request);
		CHECK(error.len == LARGE && error.tag == 1);
		CHECK_DATA(receive->bytes, LARGE, 1);
		peer = node_insert(node, &sender);
	}
	BARRIER(node);
	EXCHANGE(node, peer);
}

JOB(addressing, early_messages_match_directed_receives, .ranks = 3, .bare = true, .preload = true,
    .node.caps = DIRECTED)
{
	struct address *all = open_apart(node);

	if (job_rank) {
		fi_addr_t peer = node_insert(node, &all[0]);
		struct transfer *large = start_send(node, peer, LARGE + job_rank, 1);

		SEND(node, peer, SMALL + job_rank, 1);
		SEND(node, peer, 0, 2);
		AWAIT(node, &large->request);
		return;
	}
	RECEIVE(node, FI_ADDR_UNSPEC, 0, 2);
	RECEIVE(node, FI_ADDR_UNSPEC, 0, 2);
	for (int from = 2; from > 0; from--) {
		fi_addr_t peer = node_insert(node, &all[from]);

		RECEIVE(node, peer, LARGE + from, 1);
		RECEIVE(node, peer, SMALL + from, 1);
	}
}

JOB(addressing, a_table_reuses_its_lowest_free_index, .ranks = 4, .bare = true, .preload = true,
    .node.caps = DIRECTED)
{
	struct address *all = open_apart(node), found = { 0 };
	size_t length = sizeof(found);
	char text[256];

	if (job_rank) {
		EXCHANGE(node, node_insert(node, &all[0]));
		return;
	}
	CHECK_EQ(node_insert(node, &all[1]), 0);
	CHECK_EQ(node_insert(node, &all[0]), 1);
	CHECK_EQ(node_insert(node, &all[2]), 2);
	EXCHANGE(node, 0);
	CALL(fi_av_remove(node->av, (fi_addr_t[]){ 1, 0 }, 2, 0));
	CHECK_EQ(fi_av_insert(node->av, &all[3], 1, NULL, 0, NULL), 1);
	CALL(fi_av_lookup(node->av, 0, &found, &length));
	CHECK(length <= sizeof(found) && !memcmp(&found, &all[3], length));
	length = sizeof(text);
	CHECK(fi_av_straddr(node->av, &found, text, &length) == text && length == strlen(text) + 1);
	EXCHANGE(node, 0);
	EXCHANGE(node, 2);
	CHECK_EQ(node_insert(node, &all[1]), 1);
}

JOB(addressing, removed_and_inserted_again, .bare = true, .preload = true,
    .node.caps = DIRECTED | FI_RMA, .paths = ALL_PATHS)
{
	struct address *all = open_apart(node);
	struct window to = window_of(
		!job_rank, node_register(node, node_buffer(node, LARGE), LARGE, REMOTE_ACCESS));
	fi_addr_t peer = node_insert(node, &all[!job_rank]);

	/* One side, then the other, then both. */
	for (int round = 0; round < 9; round++) {
		job_note("round %d", round);
		EXCHANGE(node, peer);
		warm_window(node, peer, to, round % 2 ? SMALL : LARGE);
		BARRIER(node);
		if (round % 3 == !job_rank)
			continue;
		CALL(fi_av_remove(node->av, &peer, 1, 0));
		if (provider_is_weft())
			CHECK(fi_tinject(node->ep, NULL, 0, peer, 1) < 0);
		peer = node_insert(node, &all[!job_rank]);
	}
}

JOB(addressing, a_removed_peer_can_still_send, .node.caps = DIRECTED, .weft_only = true)
{
	EXCHANGE(node, node->peer);
	BARRIER(node);
	if (job_rank == 1)
		CALL(fi_av_remove(node->av, &node->peer, 1, 0));
	FOR_EACH_SIZE(size) {
		if (job_rank == 0)
			SEND(node, node->peer, size, 1);
		else
			RECEIVE(node, FI_ADDR_UNSPEC, size, 1);
	}
}

JOB(addressing, inserted_twice, .node.caps = DIRECTED, .weft_only = true)
{
	struct address mine = address_of(&node->ep->fid), all[2];
	fi_addr_t again;

	node_gather(&mine, sizeof(mine), all);
	again = node_insert(node, &all[!job_rank]);
	EXCHANGE(node, again);
	EXCHANGE(node, node->peer);
	CALL(fi_av_remove(node->av, &node->peer, 1, 0));
	EXCHANGE(node, again);
}

JOB(addressing, only_requested_capabilities, .ranks = 1, .node.caps = FI_TAGGED | FI_RMA | FI_READ)
{
	uint64_t caps = node->info->caps;

	CHECK_EQ(caps & (FI_MSG | FI_ATOMIC | FI_DIRECTED_RECV | FI_WRITE | FI_REMOTE_WRITE), 0);
	CHECK_EQ(caps & (FI_SEND | FI_RECV | FI_READ), FI_SEND | FI_RECV | FI_READ);
}
