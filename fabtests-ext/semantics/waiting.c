/* Blocking calls and wait descriptors: they wake when they should, and cost nothing until then. */
#include "../harness/harness.h"

#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>
#include <time.h>

#define EVERYTHING (FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC)
#define WAITING .node.caps = EVERYTHING, .node.counters = true
#define FOREVER (-1)

typedef void waiter(struct node *node, enum counter_class class, uint64_t count);

/* Each waiter returns once the node's `count`th operation of `class`, its only one, is complete. */
static void wait_in_queue(struct node *node, enum counter_class class, uint64_t count)
{
	struct fi_cq_tagged_entry entry;

	CHECK_EQ(fi_cq_sread(node->cq, &entry, 1, NULL, FOREVER), 1);
	QUIETLY_UNTIL(fi_cntr_read(node->counters[class]) == count);
}

static void wait_in_counter(struct node *node, enum counter_class class, uint64_t count)
{
	CALL(fi_cntr_wait(node->counters[class], count, FOREVER));
	node_event(node);
}

static void sleep_on(struct node *node, struct fid *fid)
{
	struct pollfd watch = { .events = POLLIN };
	int result;

	CALL(fi_control(fid, FI_GETWAIT, &watch.fd));
	result = fi_trywait(node->fabric, &fid, 1);
	CHECK(!result || result == -FI_EAGAIN);
	if (!result)
		CHECK_EQ(poll(&watch, 1, FOREVER), 1);
}

static void wait_on_queue_descriptor(struct node *node, enum counter_class class, uint64_t count)
{
	struct fi_cq_tagged_entry entry;

	while (fi_cq_read(node->cq, &entry, 1) == -FI_EAGAIN)
		sleep_on(node, &node->cq->fid);
	QUIETLY_UNTIL(fi_cntr_read(node->counters[class]) == count);
}

static void wait_on_counter_descriptor(struct node *node, enum counter_class class, uint64_t count)
{
	while (fi_cntr_read(node->counters[class]) < count)
		sleep_on(node, &node->counters[class]->fid);
	node_event(node);
}

/* Delays of every scale, so that the peer is caught spinning, about to sleep, and asleep. */
static void dawdle(uint64_t *random)
{
	double delay = (double)random_below(random, 1 << random_below(random, 21)) * 1e-9;
	double until = seconds_on(CLOCK_MONOTONIC) + delay;

	if (delay > 200e-6)
		job_sleep(delay);
	while (seconds_on(CLOCK_MONOTONIC) < until)
		;
}

/* No wait has a timeout, so a lost wake-up hangs the test. Both sides wait, for every protocol. */
static void volley(struct node *node, waiter *wait)
{
	static const size_t sizes[] = { SMALL, SMALL, SMALL, SMALL, MEDIUM, LARGE };
	uint8_t *bytes = node_buffer(node, LARGE);
	struct window to = window_of(
		!job_rank, node_register(node, node_buffer(node, LARGE), LARGE, REMOTE_ACCESS));
	uint64_t random = random_seed() + job_rank, counts[COUNTER_CLASSES] = { 0 };

	for (size_t round = 0; round < 12 + job_scaled(800); round++) {
		size_t size = sizes[round / 2 % COUNT_OF(sizes)];
		enum counter_class class =
			round % 2 == (size_t)job_rank ? COUNTER_SEND : COUNTER_RECV;

		job_note("round %zu", round);
		dawdle(&random);
		if (class == COUNTER_SEND && round % 5 == 0) {
			POST(node, post_read(node, node->peer, bytes, size, to, 0, NULL));
			wait(node, COUNTER_READ, ++counts[COUNTER_READ]);
		}
		if (class == COUNTER_SEND) {
			FILL(bytes, size, round);
			POST(node, post_tagged(node, node->peer, bytes, size, 1, 0, NULL));
		} else {
			POST(node, post_receive(node, node->peer, bytes, size, 1, 0, NULL));
		}
		wait(node, class, ++counts[class]);
		CHECK_DATA(bytes, size, round);
	}
}

JOB(waiting, in_a_queue, WAITING, .node.wait = FI_WAIT_UNSPEC, .paths = MESSAGE_PATHS)
{
	volley(node, wait_in_queue);
}

JOB(waiting, in_a_queue_with_automatic_progress, WAITING, .node.wait = FI_WAIT_UNSPEC,
    .node.progress = FI_PROGRESS_AUTO)
{
	volley(node, wait_in_queue);
}

JOB(waiting, in_a_counter, WAITING, .node.wait = FI_WAIT_UNSPEC, .paths = MESSAGE_PATHS)
{
	volley(node, wait_in_counter);
}

JOB(waiting, on_a_queue_descriptor, WAITING, .node.wait = FI_WAIT_FD, .paths = MESSAGE_PATHS)
{
	volley(node, wait_on_queue_descriptor);
}

JOB(waiting, on_a_counter_descriptor, WAITING, .node.wait = FI_WAIT_FD)
{
	volley(node, wait_on_counter_descriptor);
}

JOB(waiting, for_room_at_a_slow_receiver, WAITING, .node.wait = FI_WAIT_UNSPEC,
    .node.selective = true)
{
	size_t count = job_scaled(1000);
	uint8_t *bytes = node_buffer(node, MEDIUM);

	FILL(bytes, MEDIUM, 1);
	for (size_t index = 0; job_rank == 0 && index < count; index++)
		POST(node, post_tagged(node, node->peer, bytes, MEDIUM, 1, 0, NULL));
	if (job_rank == 0)
		CALL(fi_cntr_wait(node->counters[COUNTER_SEND], count, FOREVER));
	for (size_t index = 0; job_rank == 1 && index < count; index++) {
		if (index % 200 == 0)
			job_sleep(0.02);
		RECEIVE(node, node->peer, MEDIUM, 1);
	}
}

JOB(waiting, timeouts, WAITING, .ranks = 1, .node.wait = FI_WAIT_UNSPEC)
{
	struct fid_cntr *counter = node->counters[COUNTER_SEND];
	struct fi_cq_tagged_entry entry;
	double start;

	CHECK_EQ(fi_cq_sread(node->cq, &entry, 1, NULL, 0), -FI_EAGAIN);
	CHECK_EQ(fi_cntr_wait(counter, 1, 0), -FI_ETIMEDOUT);
	CHECK_EQ(fi_cntr_wait(counter, 0, 0), 0);
	start = seconds_on(CLOCK_MONOTONIC);
	CHECK_EQ(fi_cq_sread(node->cq, &entry, 1, NULL, 50), -FI_EAGAIN);
	CHECK(seconds_on(CLOCK_MONOTONIC) - start > 0.048);
	CHECK_EQ(fi_cntr_wait(counter, 1, 50), -FI_ETIMEDOUT);
	CHECK(seconds_on(CLOCK_MONOTONIC) - start > 0.096);
}

JOB(waiting, trywait_sees_what_is_already_there, WAITING, .ranks = 1, .node.wait = FI_WAIT_FD)
{
	struct fid *queue = &node->cq->fid;
	struct transfer *receive = start_receive(node, FI_ADDR_UNSPEC, SMALL, 1);

	CALL(fi_cancel(&node->ep->fid, &receive->request));
	CHECK_EQ(fi_trywait(node->fabric, &queue, 1), -FI_EAGAIN);
	AWAIT_ERROR(node, &receive->request, FI_ECANCELED);
	POLL_UNTIL(node, fi_trywait(node->fabric, &queue, 1) == 0);
}

static void *disturb(void *argument)
{
	struct node *node = argument;
	atomic_int *step = job_shared();
	struct transfer *receive = start_receive(node, FI_ADDR_UNSPEC, SMALL, 1);

	for (int next = 0; next < 4; next++) {
		QUIETLY_UNTIL(*step == next);
		job_sleep(0.02);
		if (next == 0)
			CALL(fi_cq_signal(node->cq));
		else if (next == 1)
			CALL(fi_cntr_add(node->counters[COUNTER_SEND], 5));
		else if (next == 2) /* only an error that comes during the wait need end it */
			QUIETLY_UNTIL(fi_cntr_adderr(node->counters[COUNTER_SEND], 1) ||
				      *step == 3);
		else
			CALL(fi_cancel(&node->ep->fid, &receive->request));
	}
	return NULL;
}

JOB(waiting, another_thread_wakes_it, WAITING, .ranks = 1, .node.wait = FI_WAIT_UNSPEC,
    .node.threading = FI_THREAD_SAFE)
{
	struct fid_cntr *counter = node->counters[COUNTER_SEND];
	struct fi_cq_tagged_entry entry;
	atomic_int *step = job_shared();
	pthread_t thread;
	ssize_t result;

	CHECK(!pthread_create(&thread, NULL, disturb, node));
	result = fi_cq_sread(node->cq, &entry, 1, NULL, FOREVER);
	CHECK(result == -FI_EAGAIN || result == -FI_ECANCELED);
	*step = 1;
	CHECK_EQ(fi_cntr_wait(counter, 5, FOREVER), 0);
	*step = 2;
	CHECK_EQ(fi_cntr_wait(counter, 6, FOREVER), -FI_EAVAIL);
	*step = 3;
	CHECK_EQ(fi_cq_sread(node->cq, &entry, 1, NULL, FOREVER), -FI_EAVAIL);
	pthread_join(thread, NULL);
}

/* Waking five times a second to look for dead peers is allowed; polling is not. */
static bool waits_idly(struct node *node, int way)
{
	double used = -seconds_on(CLOCK_PROCESS_CPUTIME_ID), elapsed = -seconds_on(CLOCK_MONOTONIC);
	struct fi_cq_tagged_entry entry;
	struct rusage before, after;
	long wakes;

	getrusage(RUSAGE_SELF, &before);
	if (way == 0)
		job_sleep(0.4);
	else if (way == 1)
		CHECK_EQ(fi_cq_sread(node->cq, &entry, 1, NULL, 400), -FI_EAGAIN);
	else
		CHECK_EQ(fi_cntr_wait(node->counters[COUNTER_RECV], 100, 400), -FI_ETIMEDOUT);
	getrusage(RUSAGE_SELF, &after);
	used += seconds_on(CLOCK_PROCESS_CPUTIME_ID);
	elapsed += seconds_on(CLOCK_MONOTONIC);
	wakes = after.ru_nvcsw - before.ru_nvcsw;
	job_note("way %d used %.3f s of CPU and woke %ld times in %.1f s", way, used, wakes,
		 elapsed);
	return used < 0.01 * (double)job_slowdown() && (double)wakes < 60 * elapsed;
}

/* Load can spoil one attempt, but a provider that polls spoils all until the job's time is up. */
static void check_idle(struct node *node)
{
	struct window to =
		window_of(!job_rank, node_register(node, node_buffer(node, 8), 8, REMOTE_ACCESS));

	EXCHANGE(node, node->peer);
	warm_window(node, node->peer, to, 8);
	start_receive(node, node->peer, SMALL, 1);
	BARRIER(node);
	job_sleep(0.3);
	for (int way = 0; way < 3; way++)
		QUIETLY_UNTIL(waits_idly(node, way));
}

JOB(waiting, uses_no_processor_time, WAITING, .node.wait = FI_WAIT_UNSPEC, .weft_only = true)
{
	check_idle(node);
}

JOB(waiting, uses_no_processor_time_with_automatic_progress, WAITING, .node.wait = FI_WAIT_FD,
    .node.progress = FI_PROGRESS_AUTO, .weft_only = true)
{
	check_idle(node);
}
