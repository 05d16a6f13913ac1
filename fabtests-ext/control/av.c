/* Ranges of addresses, insertion events, and AVs that processes share by name. */
#include "../harness/harness.h"

#include <stdio.h>

#define ALONE .ranks = 1, .weft_only = true
#define RACING_RANKS 4
#define RACING_INSERTS 200

static void check_text(struct fid_av *av, fi_addr_t index, const char *expected)
{
	struct address address;
	char text[128];
	size_t length = sizeof(address), size = sizeof(text);

	CALL(fi_av_lookup(av, index, &address, &length));
	fi_av_straddr(av, &address, text, &size);
	CHECK_THAT(!strcmp(text, expected), "%s is not %s", text, expected);
	CHECK_EQ(size, strlen(expected) + 1);
}

JOB(av, a_range_counts_services_within_nodes, ALONE)
{
	fi_addr_t indices[4];
	int errors[2];

	CHECK_EQ(fi_av_insertsym(node->av, "127.0.0.255", 2, "5000", 2, indices, 0, NULL), 4);
	check_text(node->av, indices[0], "fi_sockaddr_in://127.0.0.255:5000");
	check_text(node->av, indices[1], "fi_sockaddr_in://127.0.0.255:5001");
	check_text(node->av, indices[2], "fi_sockaddr_in://127.0.1.0:5000");
	CHECK_EQ(fi_av_insertsvc(node->av, "fi_sockaddr_in6://[::1]:9", NULL, indices, 0, NULL), 1);
	check_text(node->av, indices[0], "fi_sockaddr_in6://[::1]:9");

	CHECK_EQ(
		fi_av_insertsym(node->av, "127.0.0.1", 1, "65535", 2, indices, FI_SYNC_ERR, errors),
		1);
	CHECK_EQ(errors[0], 0);
	CHECK_EQ(errors[1], FI_EINVAL);
	CHECK_EQ(indices[1], FI_ADDR_NOTAVAIL);
}

JOB(av, short_buffers_are_filled_and_told_the_whole_size, ALONE)
{
	struct address own = address_of(&node->ep->fid);
	uint8_t *bytes = node_buffer(node, 128);
	size_t length = 4;

	CALL(fi_av_lookup(node->av, node->peer, bytes, &length));
	CHECK_EQ(length, node->info->src_addrlen);
	CHECK(!memcmp(bytes, &own, 4));
	CHECK_BLANK(bytes + 4, 124);
	length = 4;
	fi_av_straddr(node->av, &own, (char *)bytes, &length);
	CHECK(!strcmp((char *)bytes, "fi_") && length > 4);
	CHECK_BLANK(bytes + 4, 124);
}

JOB(av, insertions_can_report_to_an_event_queue, ALONE)
{
	struct fi_av_attr av_attr = { .flags = FI_EVENT };
	struct fi_eq_attr eq_attr = { 0 };
	struct address good_then_zero = address_of(&node->ep->fid);
	struct fi_eq_err_entry failure = { 0 };
	struct fi_eq_entry entry;
	struct fid_av *av;
	struct fid_eq *eq;
	uint32_t event;

	CALL(fi_av_open(node->domain, &av_attr, &av, NULL));
	CALL(fi_eq_open(node->fabric, &eq_attr, &eq, NULL));
	CHECK_EQ(fi_av_insert(av, &good_then_zero, 2, NULL, 0, node), -FI_ENOEQ);
	CALL(av->fid.ops->bind(&av->fid, &eq->fid, 0));
	CALL(fi_av_insert(av, &good_then_zero, 2, NULL, 0, node));

	CHECK_EQ(fi_eq_read(eq, &event, &entry, sizeof(entry), 0), -FI_EAVAIL);
	CHECK_EQ(fi_eq_readerr(eq, &failure, 0), sizeof(failure));
	CHECK(failure.err == FI_EINVAL && failure.data == 1 && failure.context == node);
	CHECK_EQ(fi_eq_read(eq, &event, &entry, sizeof(entry), 0), sizeof(entry));
	CHECK(event == FI_AV_COMPLETE && entry.data == 1 && entry.fid == &av->fid);
	CHECK_EQ(fi_close(&eq->fid), -FI_EBUSY);
	CALL(fi_close(&av->fid));
	CALL(fi_close(&eq->fid));
}

static int open_named(struct node *node, uint64_t flags, struct fid_av **av)
{
	char name[32];
	struct fi_av_attr attr = { .name = name, .flags = flags };

	snprintf(name, sizeof(name), "job %d", job_pid(0));
	return fi_av_open(node->domain, &attr, av, NULL);
}

JOB(named_av, carries_traffic_for_a_process_that_inserted_nothing, .bare = true, .weft_only = true,
    .node.caps = FI_TAGGED | FI_DIRECTED_RECV | FI_SHARED_AV)
{
	struct address mine, all[2];

	node_open_domain(node, &node->options);
	CALL(fi_close(&node->av->fid));
	QUIET_BARRIER();
	if (!job_rank)
		CALL(open_named(node, 0, &node->av));
	QUIET_BARRIER();
	if (job_rank)
		CALL(open_named(node, FI_READ, &node->av));
	node->ep = node_open_endpoint(node);
	mine = address_of(&node->ep->fid);
	node_gather(&mine, sizeof(mine), all);
	for (int rank = 0; rank < job_size; rank++)
		CHECK_EQ(fi_av_insert(node->av, &all[rank], 1, NULL, 0, NULL),
			 job_rank ? -FI_EACCES : 1);
	QUIET_BARRIER();
	EXCHANGE(node, !job_rank);
	BARRIER(node);
	node_close(node);
}

JOB(named_av, lasts_exactly_as_long_as_its_last_user, .ranks = 3, .weft_only = true)
{
	struct fid_av *av;
	fi_addr_t index;

	if (job_rank == 0) {
		CHECK_EQ(open_named(node, FI_READ, &av), -FI_ENOENT);
		CALL(open_named(node, 0, &av));
		CHECK_EQ(fi_av_insertsvc(av, "127.0.0.1", "7", &index, 0, NULL), 1);
	}
	QUIET_BARRIER();
	if (job_rank == 1) {
		CALL(open_named(node, FI_READ, &av));
		job_kill(0);
	}
	QUIETLY_UNTIL(job_ended(0));
	if (job_rank == 2) {
		CALL(open_named(node, FI_READ, &av));
		check_text(av, 0, "fi_sockaddr_in://127.0.0.1:7");
		CALL(fi_close(&av->fid));
		job_kill(1);
		CHECK_EQ(open_named(node, FI_READ, &av), -FI_ENOENT);
	}
	QUIETLY_UNTIL(job_ended(1));
}

JOB(named_av, racing_creators_share_one_table, .ranks = RACING_RANKS, .weft_only = true)
{
	fi_addr_t(*indices)[RACING_INSERTS] = job_shared();
	struct address address;
	size_t length = sizeof(address);
	struct fid_av *av;
	char text[64];

	CALL(open_named(node, 0, &av));
	snprintf(text, sizeof(text), "127.0.0.%d", job_rank + 1);
	CHECK_EQ(fi_av_insertsym(av, text, 1, "1", RACING_INSERTS, indices[job_rank], 0, NULL),
		 RACING_INSERTS);
	QUIET_BARRIER();
	for (int rank = 0; rank < RACING_RANKS; rank++) {
		for (int i = 0; i < RACING_INSERTS; i++) {
			snprintf(text, sizeof(text), "fi_sockaddr_in://127.0.0.%d:%d", rank + 1,
				 i + 1);
			check_text(av, indices[rank][i], text);
		}
	}
	QUIET_BARRIER();
	if (!job_rank)
		CALL(fi_av_remove(av, &indices[1][0], 1, 0));
	QUIET_BARRIER();
	CHECK_EQ(fi_av_lookup(av, indices[1][0], &address, &length), -FI_EINVAL);
	CALL(fi_close(&av->fid));
}
