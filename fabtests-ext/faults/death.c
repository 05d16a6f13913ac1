/* Peers that are killed or stopped. Rank 1 is the victim. */
#include "../harness/harness.h"

#include <signal.h>
#include <unistd.h>

#define MORTAL .node.caps = WORKOUT_CAPS, .weft_only = true
#define HUGE_SIZE (job_slowdown() > 1 ? 4 * MIB : 16 * MIB)

enum dependence {
	DIRECTED_RECEIVE,
	UNTAGGED_RECEIVE,
	LARGE_SEND,
	MATCHED_SEND,
	DELIVERED_SEND,
	FENCED_SEND,
	WRITE,
	READ,
	FETCH_ADD,
	DEPENDENCES,
};

static ssize_t post(struct node *node, enum dependence kind, struct window to, uint8_t *bytes,
		    struct request *request)
{
	fi_addr_t victim = node->peers[1];

	switch (kind) {
	case DIRECTED_RECEIVE:
		return post_receive(node, victim, bytes, LARGE, 1, 0, request);
	case UNTAGGED_RECEIVE:
		return fi_recv(node->ep, bytes, LARGE, NULL, victim, request);
	case LARGE_SEND:
		return post_tagged(node, victim, bytes, LARGE, 1, 0, request);
	case MATCHED_SEND:
		return post_tagged(node, victim, bytes, SMALL, 1, FI_MATCH_COMPLETE, request);
	case DELIVERED_SEND:
		return post_tagged(node, victim, bytes, MEDIUM, 1, FI_DELIVERY_COMPLETE, request);
	case FENCED_SEND:
		return post_tagged(node, victim, bytes, SMALL, 1, FI_FENCE, request);
	case WRITE:
		return post_write(node, victim, bytes, SMALL, to, 0, request);
	case READ:
		return post_read(node, victim, bytes, LARGE, to, 0, request);
	default:
		return fi_fetch_atomic(node->ep, bytes, 1, NULL, bytes + 8, NULL, victim,
				       to.address, to.key, FI_UINT64, FI_SUM, request);
	}
}

static struct request *post_dependents(struct node *node, struct window to)
{
	struct request *requests = node_array(node, DEPENDENCES, sizeof(*requests));

	for (enum dependence kind = 0; kind < DEPENDENCES; kind++)
		POST(node, post(node, kind, to, node_buffer(node, LARGE), &requests[kind]));
	return requests;
}

static void expect_failures(struct node *node, struct request *requests, bool posted_while_alive)
{
	double start = job_clock();

	for (enum dependence kind = 0; kind < DEPENDENCES; kind++) {
		job_note("dependence %d", kind);
		POLL_UNTIL(node, requests[kind].done);
		/* It needs no receive, so it may have got through in time. */
		if (kind == DELIVERED_SEND && posted_while_alive)
			continue;
		AWAIT_ERROR(node, &requests[kind], ANY_ERROR);
		CHECK(*requests[kind].completion.text);
	}
	CHECK_PROMPT(start);
}

static struct window victims_window(struct node *node)
{
	return window_of(1, node_register(node, node_buffer(node, LARGE), LARGE, REMOTE_ACCESS));
}

static void await_death(struct node *node)
{
	QUIETLY_UNTIL(job_ended(1));
	double start = job_clock();

	POLL_UNTIL(node, node_extension(node)->peer_health(node->ep, node->peers[1]));
	CHECK_PROMPT(start);
}

static _Noreturn void await_kill(void)
{
	for (;;)
		pause();
}

JOB(death, fails_what_depends_on_it_and_nothing_else, MORTAL, .ranks = 3, .paths = ALL_PATHS)
{
	struct window to = victims_window(node);
	struct transfer *any, *other;
	struct request *requests;

	if (job_rank == 0) {
		EXCHANGE(node, node->peers[1]);
		warm_window(node, node->peers[1], to, LARGE);
	} else if (job_rank == 1) {
		EXCHANGE(node, node->peers[0]);
	}
	BARRIER(node);
	if (job_rank == 1)
		await_kill();
	if (job_rank == 2) {
		QUIETLY_UNTIL(job_ended(1));
		EXCHANGE(node, node->peers[0]);
		SEND(node, node->peers[0], LARGE, 7);
		SEND(node, node->peers[0], LARGE, 8);
		return;
	}
	any = start_receive(node, FI_ADDR_UNSPEC, LARGE, 7);
	other = start_receive(node, node->peers[2], LARGE, 8);
	requests = post_dependents(node, to);
	node_settle(node);
	job_kill(1);
	expect_failures(node, requests, true);
	expect_failures(node, post_dependents(node, to), false);
	CHECK(node_extension(node)->peer_health(node->ep, node->peers[1]) != -FI_ESHUTDOWN);
	EXCHANGE(node, node->peers[2]);
	FINISH(node, any);
	FINISH(node, other);
}

JOB(death, before_any_contact, MORTAL)
{
	struct window to = victims_window(node);

	if (job_rank == 1)
		await_kill();
	job_kill(1);
	expect_failures(node, post_dependents(node, to), false);
}

JOB(death, of_a_peer_that_is_only_listened_to, MORTAL)
{
	struct transfer *receive;
	double start;

	if (job_rank == 1)
		await_kill();
	receive = start_receive(node, node->peer, SMALL, 1);
	node_settle(node);
	job_kill(1);
	start = job_clock();
	AWAIT_ERROR(node, &receive->request, ANY_ERROR);
	CHECK_PROMPT(start);
}

/* The victim is stopped before it can answer, or killed at a random step of a crossed handshake. */
JOB(death, in_the_handshake, MORTAL, .launches = 12)
{
	struct window to = victims_window(node);
	uint64_t random = random_seed() + test_launch;
	struct request *requests;

	if (job_rank == 1) {
		if (test_launch == 0)
			await_kill();
		start_send(node, node->peer, LARGE, 99);
		for (size_t polls = random_below(&random, 40); polls--; job_relax(polls))
			node_poll(node);
		job_kill(1);
	}
	if (test_launch == 0)
		kill(job_pid(1), SIGSTOP);
	requests = post_dependents(node, to);
	if (test_launch == 0)
		job_kill(1);
	POLL_UNTIL(node, job_ended(1));
	expect_failures(node, requests, true);
}

/* Rank 0 repeats a huge transfer until one fails; a third rank kills the victim at any moment. */
static void kill_mid_copy(struct node *node, bool survivor_sends, bool one_sided)
{
	uint8_t *bytes = node_buffer(node, job_rank < 2 ? HUGE_SIZE : 1);
	struct window to = window_of(
		1, node_register(node, bytes, job_rank < 2 ? HUGE_SIZE : 1, REMOTE_ACCESS));
	bool sends = survivor_sends == (job_rank == 0);
	uint64_t random = random_seed() + test_launch;
	fi_addr_t peer = node->peers[!job_rank];
	struct progress {
		atomic_int rounds;
		_Atomic double killed;
	} *progress = job_shared();
	struct request request;

	if (sends && job_rank < 2)
		FILL(bytes, HUGE_SIZE, 1);
	QUIET_BARRIER();
	if (job_rank == 2) {
		QUIETLY_UNTIL(progress->rounds >= test_launch % 4 * 2);
		job_sleep((double)random_below(&random, 5000) * 1e-6);
		job_kill(1);
		progress->killed = job_clock();
		return;
	}
	if (job_rank == 1 && one_sided)
		POLL_UNTIL(node, false);
	do {
		request = (struct request){ 0 };
		if (one_sided)
			POST(node, (sends ? post_write : post_read)(node, peer, bytes, HUGE_SIZE,
								    to, 0, &request));
		else
			POST(node, (sends ? post_tagged : post_receive)(node, peer, bytes,
									HUGE_SIZE, 1, 0, &request));
		POLL_UNTIL(node, request.done);
		if (job_rank == 1 || request.completion.entry.err)
			continue;
		for (size_t at = 0; !sends && at < HUGE_SIZE; at += 16 * KIB) {
			pattern_check_at(bytes + at, 8, 1, at);
			memset(bytes + at, 0, 8);
		}
		progress->rounds++;
	} while (!request.completion.entry.err);
	QUIETLY_UNTIL(progress->killed > 0);
	CHECK_PROMPT(progress->killed);
}

#define MID_COPY MORTAL, .ranks = 3, .launches = 4

JOB(death, of_a_receiver_mid_copy, MID_COPY, .paths = MESSAGE_PATHS)
{
	kill_mid_copy(node, true, false);
}

JOB(death, of_a_sender_mid_copy, MID_COPY, .paths = MESSAGE_PATHS)
{
	kill_mid_copy(node, false, false);
}

JOB(death, of_a_target_mid_write, MID_COPY, .paths = ALL_PATHS)
{
	kill_mid_copy(node, true, true);
}

JOB(death, of_a_target_mid_read, MID_COPY, .paths = ALL_PATHS)
{
	kill_mid_copy(node, false, true);
}

JOB(death, of_an_initiator_does_not_hold_up_a_close, MORTAL, .launches = 4, .paths = ALL_PATHS)
{
	uint8_t *bytes = node_buffer(node, 2 * MIB);
	struct region *region = node_register(node, bytes, 2 * MIB, REMOTE_ACCESS);
	struct window to = window_of(0, region);
	atomic_int *rounds = job_shared();
	struct request request;
	double start;

	for (; job_rank == 1; ++*rounds)
		COMPLETE(node, &request,
			 (test_launch % 2 ? post_write : post_read)(node, node->peer, bytes,
								    2 * MIB, to, 0, &request));
	POLL_UNTIL(node, *rounds > WARM_USES / 2);
	job_kill(1);
	start = job_clock();
	region_close(region);
	node_close_endpoint(node);
	CHECK_PROMPT(start);
}

JOB(death, of_a_sleeper_wakes_a_sleeper, MORTAL, .ranks = 3, .node.wait = FI_WAIT_UNSPEC)
{
	struct fi_cq_tagged_entry entry;
	_Atomic double *killed = job_shared();

	if (job_rank < 2) {
		EXCHANGE(node, node->peers[!job_rank]);
		start_receive(node, node->peers[!job_rank], SMALL, 1);
	}
	BARRIER(node);
	if (job_rank == 2) {
		job_sleep(0.3);
		*killed = job_clock();
		job_kill(1);
		return;
	}
	CHECK_EQ(fi_cq_sread(node->cq, &entry, 1, NULL, -1), -FI_EAVAIL);
	CHECK_PROMPT(*killed);
}

JOB(death, leaves_arrived_messages_deliverable, MORTAL)
{
	size_t count = 2 + job_scaled(50);
	struct transfer *unfinished;

	if (job_rank == 1) {
		start_send(node, node->peer, HUGE_SIZE, 999);
		for (size_t index = 0; index < count; index++)
			SEND(node, node->peer, index % 2 ? SMALL : MEDIUM, index);
		job_kill(1);
	}
	POLL_UNTIL(node, job_ended(1));
	await_death(node);
	for (size_t index = count; index--;)
		RECEIVE(node, index % 3 ? node->peer : FI_ADDR_UNSPEC, index % 2 ? SMALL : MEDIUM,
			index);
	unfinished = start_receive(node, node->peer, HUGE_SIZE, 999);
	AWAIT_ERROR(node, &unfinished->request, ANY_ERROR);
}

JOB(death, fails_a_claimed_message, MORTAL)
{
	uint8_t *bytes = node_buffer(node, HUGE_SIZE);
	struct request claim;

	if (job_rank == 1) {
		start_send(node, node->peer, HUGE_SIZE, 1);
		SEND(node, node->peer, 0, 2);
		await_kill();
	}
	RECEIVE(node, node->peer, 0, 2);
	COMPLETE(node, &claim,
		 post_receive(node, node->peer, NULL, 0, 1, FI_PEEK | FI_CLAIM, &claim));
	job_kill(1);
	await_death(node);
	claim.done = false;
	POST(node, post_receive(node, node->peer, bytes, HUGE_SIZE, 1, FI_CLAIM, &claim));
	AWAIT_ERROR(node, &claim, ANY_ERROR);
}

JOB(death, ends_a_run_of_eagain, MORTAL, .node.counters = true)
{
	uint64_t accepted = 0;
	ssize_t result;
	double start;

	EXCHANGE(node, node->peer);
	BARRIER(node);
	if (job_rank == 1)
		await_kill();
	kill(job_pid(1), SIGSTOP);
	while (!(result = fi_tinject(node->ep, &accepted, 8, node->peer, 1)))
		accepted++;
	CHECK_EQ(result, -FI_EAGAIN);
	job_kill(1);
	start = job_clock();
	TRY_POST(node, result, fi_tinject(node->ep, &accepted, 8, node->peer, 1));
	POLL_UNTIL(node, fi_cntr_read(node->counters[COUNTER_SEND]) +
					 fi_cntr_readerr(node->counters[COUNTER_SEND]) ==
				 3 + accepted + !result);
	CHECK_PROMPT(start);
}

JOB(death, is_not_a_stopped_peer, MORTAL, .ranks = 3)
{
	struct transfer *transfers[2];

	/* Rank 0 has a link to the victim when it stops, and rank 2 has none yet. */
	if (job_rank < 2)
		EXCHANGE(node, node->peers[!job_rank]);
	BARRIER(node);
	if (job_rank == 1) {
		raise(SIGSTOP);
		for (int rank = 0; rank <= 2; rank += 2) {
			RECEIVE(node, node->peers[rank], LARGE, 1);
			SEND(node, node->peers[rank], LARGE, 2);
		}
		return;
	}
	job_sleep(0.1);
	transfers[0] = start_send(node, node->peers[1], LARGE, 1);
	transfers[1] = start_receive(node, node->peers[1], LARGE, 2);
	for (double until = job_clock() + 1.5; job_clock() < until; job_sleep(0.01))
		node_poll(node);
	CHECK_EQ(node_extension(node)->peer_health(node->ep, node->peers[1]), 0);
	POLL_UNTIL(node, transfers[1]->request.done || kill(job_pid(1), SIGCONT));
	AWAIT(node, &transfers[0]->request);
	FINISH(node, transfers[1]);
}

JOB(death, a_stopped_initiator_cannot_write_after_a_close, MORTAL, .launches = 2,
    .paths = ALL_PATHS)
{
	uint8_t *bytes = node_buffer(node, 2 * MIB);
	struct region *region = node_register(node, bytes, 2 * MIB, REMOTE_ACCESS);
	struct window to = window_of(0, region);
	struct request request = { 0 };
	atomic_int *rounds = job_shared();

	FILL(bytes, 2 * MIB, 1);
	for (; job_rank == 1 && !request.completion.entry.err; ++*rounds) {
		request = (struct request){ 0 };
		POST(node, post_write(node, node->peer, bytes, 2 * MIB, to, 0, &request));
		POLL_UNTIL(node, request.done);
	}
	if (job_rank == 1)
		return;
	POLL_UNTIL(node, *rounds > 5);
	kill(job_pid(1), SIGSTOP);
	/* A close waits for a store that is under way, for longer than for a system call. */
	if (memory_is_shareable && !job_fork()) {
		job_sleep(1.3);
		_exit(kill(job_pid(1), SIGCONT));
	}
	region_close(region);
	memset(bytes, BLANK, 2 * MIB);
	kill(job_pid(1), SIGCONT);
	BARRIER(node);
	CHECK_BLANK(bytes, 2 * MIB);
}

JOB(death, is_not_an_orderly_close, MORTAL)
{
	struct transfer *receive, *send;

	EXCHANGE(node, node->peer);
	receive = start_receive(node, node->peer, SMALL, 1);
	send = start_send(node, node->peer, LARGE, 2);
	BARRIER(node);
	if (job_rank == 1) {
		node_close(node);
		return;
	}
	await_death(node);
	CHECK_EQ(node_extension(node)->peer_health(node->ep, node->peer), -FI_ESHUTDOWN);
	AWAIT_ERROR(node, &send->request, ANY_ERROR);
	node_settle(node);
	CHECK(!receive->request.done);
}
