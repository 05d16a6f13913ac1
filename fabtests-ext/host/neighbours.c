/* The state of one process must not hang others. */
#include "../harness/harness.h"

#include <unistd.h>

#define NEIGHBOURS .weft_only = true, .node.caps = WORKOUT_CAPS
#define DESCRIPTORS 256
/* Their descriptors in flight would be more than that. */
#define CALLERS 140
/* Descriptors in flight are counted by user, so other tests must not share this one. */
#define OWN_USER (NOBODY - 1)

JOB(neighbours, first_contacts_at_a_stopped_process_block_no_others, NEIGHBOURS, .ranks = 4,
    .bare = true, .preload = true)
{
	static struct fid_ep *callers[CALLERS];
	struct request request;
	uint64_t value, sum = 0;

	system_become(OWN_USER);
	node_start(node);
	if (job_rank == 0) {
		system_stop(1);
		for (value = 0; value < CALLERS; value++) {
			callers[value] = node_open_endpoint(node);
			POST(node, fi_tinject(callers[value], &value, 8, node->peers[1], 1));
		}
		*(atomic_int *)job_shared() = 1;
		QUIETLY_UNTIL(*(atomic_int *)job_shared() == 3);
		system_resume(1);
		for (value = 0; value < CALLERS; value++)
			CALL(fi_close(&callers[value]->fid));
	} else if (job_rank == 1) {
		for (int index = 0; index < CALLERS; index++, sum += value)
			COMPLETE(node, &request,
				 post_receive(node, FI_ADDR_UNSPEC, &value, 8, 1, 0, &request));
		CHECK_EQ(sum, CALLERS * (CALLERS - 1) / 2);
	} else {
		system_limit(RLIMIT_NOFILE, DESCRIPTORS);
		QUIETLY_UNTIL(*(atomic_int *)job_shared());
		EXCHANGE(node, node->peers[5 - job_rank]);
		++*(atomic_int *)job_shared();
	}
}

/* Endpoints that are not enabled take no datagrams, and their process is not stopped. */
JOB(neighbours, first_contacts_that_nobody_takes_block_no_others, NEIGHBOURS, .bare = true,
    .preload = true, .setting = "FI_WEFT_TRANSPORTS=shm")
{
	static struct fid_ep *idle[CALLERS];

	system_become(OWN_USER - 1);
	system_limit(RLIMIT_NOFILE, DESCRIPTORS);
	node_start(node);
	for (int index = 0; job_rank == 0 && index < CALLERS; index++) {
		struct address address;

		CALL(fi_endpoint(node->domain, node->info, &idle[index], NULL));
		address = address_of(&idle[index]->fid);
		start_send(node, node_insert(node, &address), SMALL, 1);
	}
	QUIET_BARRIER();
	EXCHANGE(node, node->peer);
	BARRIER(node);
	node_close_endpoint(node);
	for (int index = 0; job_rank == 0 && index < CALLERS; index++)
		CALL(fi_close(&idle[index]->fid));
}

/* The listener still bears the user who opened it, so the caller finds nothing wrong. */
JOB(neighbours, a_caller_of_another_user_is_told, NEIGHBOURS)
{
	struct transfer *send;

	if (job_rank == 1)
		system_become(NOBODY);
	QUIET_BARRIER();
	if (job_rank == 1)
		return;
	send = start_send(node, node->peer, SMALL, 1);
	AWAIT_ERROR(node, &send->request, FI_EHOSTUNREACH);
	CHECK(strstr(send->request.completion.text, "another user"));
}

JOB(neighbours, a_queue_that_a_stopped_peer_has_filled_admits_others, NEIGHBOURS, .ranks = 3,
    .node.selective = true)
{
	static char bytes[MEDIUM];

	if (job_rank < 2)
		EXCHANGE(node, node->peers[!job_rank]);
	BARRIER(node);
	if (job_rank == 0) {
		system_stop(1);
		while (!fi_tsend(node->ep, bytes, MEDIUM, NULL, node->peers[1], 1, NULL))
			continue;
		AWAIT(node,
		      &start_send_with(node, node->peers[2], LARGE, 1, FI_COMPLETION)->request);
		system_resume(1);
	} else if (job_rank == 2) {
		RECEIVE(node, node->peers[0], LARGE, 1);
	}
}
