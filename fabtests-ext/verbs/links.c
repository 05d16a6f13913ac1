/* Links between endpoints of one guest: how they start, keep to their limits, and end. */
#include "rig.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define CAPS (FI_TAGGED | FI_RMA | FI_DIRECTED_RECV)

JOB(links, crossed_requests_give_one_link, .bare = true, .ranks = 4, .node.caps = CAPS)
{
	const int ranks = job_size;
	struct transfer *sends[ranks];

	rig_open(node);
	for (int rank = 0; rank < ranks; rank++)
		sends[rank] = start_send(node, node->peers[rank], SMALL, job_rank);
	for (int rank = 0; rank < ranks; rank++)
		RECEIVE(node, node->peers[rank], SMALL, rank);
	for (int rank = 0; rank < ranks; rank++)
		AWAIT(node, &sends[rank]->request);
	EXCHANGE(node, node->peers[job_rank]);
	CHECK_EQ(node_stats(node).verbs_links, job_size);
	CHECK_EQ(node_stats(node).shm_links, 0);
}

JOB(links, many_senders_and_few_buffers, .bare = true, .ranks = 4, .node.caps = CAPS,
    .setting = "FI_WEFT_VERBS_RECEIVES=8")
{
	enum {
		COUNT = 100
	};
	struct transfer *sends[COUNT];

	rig_open(node);
	for (int i = 0; job_rank && i < COUNT; i++)
		sends[i] = start_send(node, node->peers[0], i % 2 ? SMALL : MEDIUM, i);
	for (int i = 0; job_rank && i < COUNT; i++)
		AWAIT(node, &sends[i]->request);
	QUIET_BARRIER();
	for (int rank = 1; !job_rank && rank < job_size; rank++)
		for (int i = 0; i < COUNT; i++)
			RECEIVE(node, node->peers[rank], i % 2 ? SMALL : MEDIUM, i);
}

JOB(links, a_killed_peer_fails_alone, .bare = true, .ranks = 3, .node.caps = CAPS)
{
	struct transfer *receive, *send;

	rig_open(node);
	if (job_rank == 2) {
		SEND(node, node->peers[job_rank - 2], SMALL, 1);
		SEND(node, node->peers[job_rank - 1], SMALL, 1);
		BARRIER(node);
		job_kill(job_rank);
	}
	receive = start_receive(node, node->peers[2], SMALL, 2);
	send = start_send(node, node->peers[2], LARGE, 3);
	BARRIER(node);
	AWAIT_ERROR(node, &receive->request, FI_ECONNRESET);
	AWAIT_ERROR(node, &send->request, FI_ECONNRESET);
	RECEIVE(node, FI_ADDR_UNSPEC, SMALL, 1);
	EXCHANGE(node, node->peers[!job_rank]);
}

static void poll_while_stopped(struct node *node, int rank)
{
	double until = job_clock() + 3;

	POLL_UNTIL(node, job_clock() > until);
	CHECK(!kill(job_pid(rank), SIGCONT));
}

JOB(links, an_idle_link_outlasts_many_probes, .bare = true, .node.caps = CAPS,
    .setting = "FI_WEFT_VERBS_TIMEOUT=1")
{
	rig_open(node);
	EXCHANGE(node, node->peer);
	job_sleep(4);
	EXCHANGE(node, node->peer);
}

JOB(links, a_stopped_peer_outlasts_the_timeout, .bare = true, .node.caps = CAPS,
    .setting = "FI_WEFT_VERBS_TIMEOUT=1")
{
	struct transfer *receive;

	rig_open(node);
	EXCHANGE(node, node->peer);
	BARRIER(node);
	if (job_rank) {
		QUIET_BARRIER();
		SEND(node, node->peer, SMALL, 1);
		return;
	}
	receive = start_receive(node, node->peer, SMALL, 1);
	CHECK(!kill(job_pid(1), SIGSTOP));
	poll_while_stopped(node, 1);
	QUIET_BARRIER();
	FINISH(node, receive);
}

JOB(links, a_peer_is_stopped_before_the_first_contact, .bare = true, .node.caps = CAPS,
    .setting = "FI_WEFT_VERBS_TIMEOUT=1")
{
	struct transfer *send;

	rig_open(node);
	if (job_rank) {
		RECEIVE(node, FI_ADDR_UNSPEC, SMALL, 1);
		return;
	}
	CHECK(!kill(job_pid(1), SIGSTOP));
	job_sleep(0.1);
	send = start_send(node, node->peer, SMALL, 1);
	poll_while_stopped(node, 1);
	AWAIT(node, &send->request);
}

/* Three senders have credits for 12 packets, so the device must turn some away. */
JOB(links, a_stopped_peer_has_no_free_buffer, .bare = true, .ranks = 4, .node.caps = CAPS,
    .setting = "FI_WEFT_VERBS_TIMEOUT=1")
{
	enum {
		COUNT = 8
	};
	struct transfer *sends[COUNT];
	long refusals;

	setenv("FI_WEFT_VERBS_RECEIVES", "8", 1);
	rig_open(node);
	for (int rank = 1; !job_rank && rank < job_size; rank++)
		RECEIVE(node, node->peers[rank], SMALL, COUNT);
	if (job_rank)
		SEND(node, node->peers[0], SMALL, COUNT);
	BARRIER(node);
	if (!job_rank) {
		for (int i = 0; i < COUNT * (job_size - 1); i++)
			RECEIVE(node, node->peers[1 + i / COUNT], SMALL, i % COUNT);
		return;
	}
	CHECK(!kill(job_pid(0), SIGSTOP));
	refusals = device_counter("rcvd_rnr_err");
	for (int i = 0; i < COUNT; i++)
		sends[i] = start_send(node, node->peers[0], SMALL, i);
	poll_while_stopped(node, 0);
	CHECK(device_counter("rcvd_rnr_err") > refusals);
	for (int i = 0; i < COUNT; i++)
		AWAIT(node, &sends[i]->request);
}

/* A packet and its acknowledgement, and a packet of credits now and then. */
JOB(links, a_small_message_is_one_packet, .bare = true, .node.caps = CAPS)
{
	enum {
		COUNT = 200
	};
	long before, packets;

	rig_open(node);
	EXCHANGE(node, node->peer);
	BARRIER(node);
	before = device_counter("rdma_recvs");
	BARRIER(node);
	for (int i = 0; i < COUNT; i++) {
		if (job_rank)
			RECEIVE(node, node->peer, SMALL, i);
		else
			SEND(node, node->peer, SMALL, i);
	}
	BARRIER(node);
	packets = device_counter("rdma_recvs") - before;
	CHECK_THAT(packets >= COUNT && packets <= COUNT + COUNT / 20, "%ld packets", packets);
}

JOB(links, a_device_can_be_named, .bare = true, .ranks = 1)
{
	struct fi_info *hints = node_hints(&node->options), *info;
	static const char *const names[] = { "rxe0", "RXE0:1", "ib7, eth0", "rxe0:2", "rxe" };

	rig_guest();
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		pid_t child = job_fork();
		int status;

		if (!child) {
			setenv("FI_WEFT_VERBS_DEVICE", names[i], 1);
			_exit(fi_getinfo(NODE_API, NULL, NULL, 0, hints, &info) == -FI_ENODATA);
		}
		CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
		CHECK_THAT(WEXITSTATUS(status) == (i >= 3), "FI_WEFT_VERBS_DEVICE=%s", names[i]);
	}
	fi_freeinfo(hints);
}
