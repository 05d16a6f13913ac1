/* When a poll gives the core away. Each yield is trapped, and takes as long as a time slice. */
#include "../harness/harness.h"

#include <errno.h>
#include <seccomp.h>
#include <signal.h>

#define YIELDS .weft_only = true, .bare = true, .preload = true
#define SLICE 0.002
/* Enough for hundreds of yields. */
#define POLLS 400000

static volatile sig_atomic_t yields;

static void lose_a_slice(int number)
{
	(void)number;
	yields++;
	job_sleep(SLICE);
}

static void trap_yields(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	CHECK(!sigaction(SIGSYS, &(struct sigaction){ .sa_handler = lose_a_slice }, NULL));
	CHECK(filter && !seccomp_rule_add(filter, SCMP_ACT_TRAP, SCMP_SYS(sched_yield), 0));
	if (seccomp_load(filter))
		job_skip("this system does not allow system-call filters (%s)", strerror(errno));
	seccomp_release(filter);
}

static void poll_once(struct node *node, double work)
{
	struct fi_cq_tagged_entry entry;

	for (double end = work > 0 ? seconds_on(CLOCK_MONOTONIC) + work : 0;
	     end > 0 && seconds_on(CLOCK_MONOTONIC) < end;)
		continue;
	if (fi_cq_read(node->cq, &entry, 1) != -FI_EAGAIN)
		job_fail("the queue is not empty");
}

/* Each rank links to rank 1 alone. Returns on rank 0 at once, and on the others after spinning. */
static void take_places(struct node *node, const int *processors)
{
	atomic_bool *over = job_shared();

	system_pin(processors[job_rank]);
	node_start(node);
	for (int rank = 0; rank < job_size; rank++)
		if ((job_rank == 1) != (rank == 1))
			EXCHANGE(node, node->peers[rank]);
	for (int turn = 0; turn < 2; turn++) {
		for (int poll = 0; poll < 20000; poll++)
			poll_once(node, 0);
		BARRIER(node);
	}
	if (job_rank == 0)
		trap_yields();
	while (job_rank && !*over)
		poll_once(node, 0);
}

/* The lock may yield too, on the rare meeting with the service thread. */
static void expect_few_yields(struct node *node, int polls, double work)
{
	double start = seconds_on(CLOCK_MONOTONIC);

	for (int poll = 0; job_rank == 0 && poll < polls; poll++)
		poll_once(node, work);
	CHECK_THAT(yields <= 4 + (seconds_on(CLOCK_MONOTONIC) - start) * 20, "it yielded %d times",
		   yields);
	*(atomic_bool *)job_shared() = true;
}

static void expect_many_yields(struct node *node)
{
	for (int poll = 0; job_rank == 0 && yields < 50; poll++) {
		CHECK_THAT(poll < POLLS, "it yielded only %d times", yields);
		poll_once(node, 0);
	}
	*(atomic_bool *)job_shared() = true;
}

JOB(yields, a_caller_that_computes_keeps_its_core, YIELDS)
{
	take_places(node, (const int[]){ 0, 0 });
	expect_few_yields(node, 4000, 20e-6);
}

JOB(yields, a_spinner_keeps_a_core_that_no_peer_needs, YIELDS)
{
	take_places(node, (const int[]){ 0, 1 });
	expect_few_yields(node, POLLS, 0);
}

JOB(yields, a_spinner_gives_its_core_to_a_peer, YIELDS)
{
	take_places(node, (const int[]){ 0, 0 });
	expect_many_yields(node);
}

JOB(yields, a_spinner_gives_its_core_to_a_rank_that_it_has_no_link_to, YIELDS, .ranks = 3)
{
	take_places(node, (const int[]){ 0, 1, 0 });
	expect_many_yields(node);
}
