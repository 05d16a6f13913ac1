/* Many threads on one endpoint, and on one domain. Worth running under ThreadSanitizer. */
#include "../harness/harness.h"

#include <pthread.h>

#define THREADS 4
#define SAFE .node.caps = FI_TAGGED | FI_RMA | FI_ATOMIC, .node.threading = FI_THREAD_SAFE

struct worker {
	struct node *node;
	int index;
	pthread_t thread;
	struct window window;
	uint8_t *outgoing, *incoming;
};

static size_t rounds(void)
{
	return 4 + job_scaled(200);
}

static size_t size_of_round(size_t round)
{
	return round % 16 == 3 ? LARGE : round % 4 == 1 ? MEDIUM : SMALL;
}

/* The peer's region has a shared counter, and then a part for each thread. */
static void run_workers(struct node *node, int count, void *(*work)(void *))
{
	size_t size = 8 + count * LARGE;
	struct region *region =
		node_register(node, memset(node_buffer(node, size), 0, 8), size, REMOTE_ACCESS);
	struct window window = window_of(!job_rank, region);
	struct worker *workers = node_array(node, count, sizeof(*workers));

	for (int index = 0; index < count; index++)
		workers[index] = (struct worker){ .node = node,
						  .index = index,
						  .window = window,
						  .outgoing = node_array(node, LARGE, 1),
						  .incoming = node_array(node, LARGE, 1) };
	for (int index = 0; index < count; index++)
		CHECK(!pthread_create(&workers[index].thread, NULL, work, &workers[index]));
	for (int index = 0; index < count; index++)
		pthread_join(workers[index].thread, NULL);
	BARRIER(node);
	CHECK_EQ(__atomic_load_n((uint64_t *)region->bytes, __ATOMIC_RELAXED), count * rounds());
}

static void play_round(struct node *node, const struct worker *worker, size_t round)
{
	struct window mine = window_at(worker->window, 8 + worker->index * LARGE);
	uint64_t seed = round * 100 + worker->index, one = 1, old;
	struct request send = { 0 }, receive = { 0 };
	size_t size = size_of_round(round);

	FILL(worker->outgoing, size, seed);
	POST(node, post_tagged(node, node->peer, worker->outgoing, size, worker->index, 0, &send));
	POST(node,
	     post_receive(node, node->peer, worker->incoming, size, worker->index, 0, &receive));
	AWAIT(node, &send);
	AWAIT(node, &receive);
	CHECK_DATA(worker->incoming, size, seed);
	FILL(worker->outgoing, size, seed + 50);
	COMPLETE(node, &send,
		 post_write(node, node->peer, worker->outgoing, size, mine, FI_DELIVERY_COMPLETE,
			    &send));
	COMPLETE(node, &send, post_read(node, node->peer, worker->incoming, size, mine, 0, &send));
	CHECK_DATA(worker->incoming, size, seed + 50);
	COMPLETE(node, &send,
		 fi_fetch_atomic(node->ep, &one, 1, NULL, &old, NULL, node->peer,
				 worker->window.address, worker->window.key, FI_UINT64, FI_SUM,
				 &send));
}

static void *share_everything(void *argument)
{
	const struct worker *worker = argument;

	for (size_t round = 0; round < rounds(); round++)
		play_round(worker->node, worker, round);
	return NULL;
}

JOB(threads, share_one_endpoint, SAFE, .paths = ALL_PATHS)
{
	run_workers(node, THREADS, share_everything);
}

JOB(threads, share_one_endpoint_with_automatic_progress, SAFE, .node.progress = FI_PROGRESS_AUTO)
{
	run_workers(node, THREADS, share_everything);
}

static void *play_one_round(void *argument)
{
	const struct worker *worker = argument;

	play_round(worker->node, worker, 0);
	return NULL;
}

static void *use_a_new_thread_each_round(void *argument)
{
	for (size_t round = 0; round < rounds(); round++) {
		pthread_t thread;

		CHECK(!pthread_create(&thread, NULL, play_one_round, argument));
		pthread_join(thread, NULL);
	}
	return NULL;
}

/* FI_THREAD_DOMAIN asks only that calls be serialised, not that one thread make them all. */
JOB(threads, take_turns_in_a_serialised_domain, .node.caps = FI_TAGGED | FI_RMA | FI_ATOMIC)
{
	run_workers(node, 1, use_a_new_thread_each_round);
}

static void *come_and_go(void *argument)
{
	const struct worker *worker = argument;

	for (size_t round = 0; round < rounds(); round++) {
		struct node own = { .options = worker->node->options,
				    .info = worker->node->info,
				    .domain = worker->node->domain,
				    .av = worker->node->av };
		struct fi_cq_attr attributes = { .format = FI_CQ_FORMAT_TAGGED };
		struct address address;

		play_round(worker->node, worker, round);
		if (round % 16)
			continue;
		CALL(fi_cq_open(own.domain, &attributes, &own.cq, NULL));
		own.ep = node_open_endpoint(&own);
		address = address_of(&own.ep->fid);
		own.peer = node_insert(&own, &address);
		warm_window(&own, own.peer,
			    node_register(&own, node_buffer(&own, 8), 8, REMOTE_ACCESS)->window, 8);
		SEND(&own, own.peer, SMALL, 1);
		RECEIVE(&own, own.peer, SMALL, 1);
		CALL(fi_av_remove(own.av, &own.peer, 1, 0));
		own.info = NULL, own.domain = NULL, own.av = NULL;
		node_close(&own);
	}
	return NULL;
}

JOB(threads, open_and_close_objects_amid_traffic, SAFE, .paths = PATH_HEAP | PATH_MEMFD)
{
	run_workers(node, THREADS, come_and_go);
}

static void *sleep_in_queue(void *argument)
{
	struct node *node = argument;
	struct fi_cq_tagged_entry entry;

	for (size_t round = 0; round < rounds(); round++) {
		CHECK_EQ(fi_cq_sread(node->cq, &entry, 1, NULL, -1), 1);
		CHECK(!atomic_exchange((atomic_bool *)entry.op_context, true));
	}
	return NULL;
}

static void *sleep_in_counter(void *argument)
{
	struct node *node = argument;

	for (size_t count = 1; count <= THREADS * rounds(); count++)
		CALL(fi_cntr_wait(node->counters[COUNTER_RECV], count, -1));
	return NULL;
}

JOB(threads, sleep_together, SAFE, .node.wait = FI_WAIT_UNSPEC, .node.counters = true)
{
	size_t count = THREADS * rounds();
	atomic_bool *seen = node_array(node, count, sizeof(*seen));
	pthread_t threads[THREADS + 2] = { 0 };

	for (size_t index = 0; job_rank == 1 && index < count; index++)
		CALL(fi_trecv(node->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, 1, 0, &seen[index]));
	for (size_t index = 0; job_rank == 1 && index < COUNT_OF(threads); index++)
		CHECK(!pthread_create(&threads[index], NULL,
				      index < THREADS ? sleep_in_queue : sleep_in_counter, node));
	QUIET_BARRIER();
	for (size_t index = 0; job_rank == 0 && index < count; index++) {
		POST(node, fi_tinject(node->ep, NULL, 0, node->peer, 1));
		if (index % 3 == 0)
			job_sleep((double)(index % 7) * 100e-6);
	}
	for (size_t index = 0; job_rank == 1 && index < COUNT_OF(threads); index++)
		pthread_join(threads[index], NULL);
}
