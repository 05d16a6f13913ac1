/* The provider among a program's own threads, children and signal handlers. */
#include "../harness/harness.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define GUEST .node.caps = WORKOUT_CAPS, .weft_only = true
#define BLOCKING .node.wait = FI_WAIT_FD, .node.threading = FI_THREAD_SAFE, .node.counters = true

/* The cancellation is pending from the start, so that the first cancellation point takes it. */
static void *call_while_cancelled(void *argument)
{
	struct node *node = argument;
	struct fi_cq_tagged_entry entry;
	int fd;

	CALL(fi_control(&node->cq->fid, FI_GETWAIT, &fd));
	if (test_launch < 2)
		pthread_cancel(pthread_self());
	node_extension(node)->peer_health(node->ep, node->peer);
	fi_cq_signal(node->cq);
	for (;;)
		if (test_launch % 2)
			fi_cntr_wait(node->counters[COUNTER_READ], 1, -1);
		else
			fi_cq_sread(node->cq, &entry, 1, NULL, -1);
	return NULL;
}

JOB(threads, a_cancelled_wait_leaves_the_domain_usable, GUEST, BLOCKING, .launches = 4)
{
	pthread_t thread;
	void *result;

	if (SANITIZED)
		job_skip("a sanitizer trips over the frames that a cancellation has unwound");
	CHECK(!pthread_create(&thread, NULL, call_while_cancelled, node));
	job_sleep(0.05);
	pthread_cancel(thread);
	CHECK(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
	QUIET_BARRIER();
	workout(node);
}

/* The service thread inherits the policy and the processor, and never runs beside a spinner. */
JOB(threads, a_real_time_poller_accepts_peers, GUEST, .bare = true, .preload = true)
{
	struct transfer *receive;

	system_pin(job_rank);
	if (job_rank == 1)
		node_open(node, &node->options);
	if (job_rank == 0 && sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		job_skip("this system does not allow real-time scheduling");
	if (job_rank == 0)
		node_open(node, &node->options);
	node_join(node);
	if (job_rank == 1) {
		job_sleep(0.05);
		SEND(node, node->peer, LARGE, 1);
		return;
	}
	CHECK(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 2 }));
	receive = start_receive(node, FI_ADDR_UNSPEC, LARGE, 1);
	for (double end = seconds_on(CLOCK_MONOTONIC) + 10; !receive->request.done; node_poll(node))
		CHECK(seconds_on(CLOCK_MONOTONIC) < end);
	CHECK(!sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }));
	FINISH(node, receive);
}

static void use_inherited(struct node *node, struct window to)
{
	struct address own = address_of(&node->ep->fid);
	struct fi_cq_tagged_entry entry;
	uint64_t word = 0, result;
	struct fid_mr *mr;
	struct fid_ep *ep;
	ssize_t results[] = {
		fi_tinject(node->ep, &word, 8, node->peer, 1),
		fi_send(node->ep, &word, 8, NULL, node->peer, NULL),
		fi_sendv(node->ep, NULL, NULL, 0, node->peer, NULL),
		fi_trecv(node->ep, &word, 8, NULL, node->peer, 1, 0, NULL),
		fi_inject_write(node->ep, &word, 8, node->peer, to.address, to.key),
		fi_read(node->ep, &word, 4, NULL, node->peer, to.address, to.key, NULL),
		fi_fetch_atomic(node->ep, &word, 1, NULL, &result, NULL, node->peer, to.address,
				to.key, FI_UINT64, FI_SUM, NULL),
		fi_cq_read(node->cq, &entry, 1),
		fi_cq_sread(node->cq, &entry, 1, NULL, -1),
		fi_cq_readerr(node->cq, &(struct fi_cq_err_entry){ 0 }, 0),
		fi_cntr_wait(node->counters[COUNTER_READ], UINT64_MAX, -1),
		fi_mr_reg(node->domain, &word, 8, REMOTE_ACCESS, 0, 1, 0, &mr, NULL),
		fi_endpoint(node->domain, node->info, &ep, NULL),
		fi_av_remove(node->av, &node->peer, 1, 0),
		node_extension(node)->peer_health(node->ep, node->peer),
	};

	for (size_t index = 0; index < COUNT_OF(results); index++)
		CHECK_THAT(results[index] == -FI_EOPBADSTATE, "call %zu gave %zd", index,
			   results[index]);
	CHECK(fi_av_insert(node->av, &own, 1, NULL, 0, NULL) != 1);
	CHECK(fi_cntr_readerr(node->counters[COUNTER_READ]));
}

JOB(threads, a_child_is_refused_its_parents_objects, GUEST, BLOCKING, .paths = PATH_MEMFD)
{
	struct window to =
		window_of(!job_rank, node_register(node, node_buffer(node, 8), 8, REMOTE_ACCESS));
	int status;

	workout(node);
	warm_window(node, node->peer, to, 8);
	for (int poll = 0; poll < 1000; poll++)
		node_poll(node);
	if (!job_fork()) {
		use_inherited(node, to);
		_exit(0);
	}
	CHECK(wait(&status) > 0);
	CHECK_EQ(status, 0);
	workout(node);
}

static uint8_t *tracked;
static atomic_int dirtied;

static void note_dirty_pages(int number)
{
	(void)number;
	dirtied++;
	mprotect(tracked, LARGE, PROT_READ | PROT_WRITE);
}

JOB(threads, a_handler_tracks_the_pages_that_peers_write, GUEST)
{
	uint8_t *bytes = node_buffer(node, LARGE);
	struct request request;
	struct window to;

	tracked = mmap(NULL, LARGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(!sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = note_dirty_pages }, NULL));
	to = window_of(1, node_register(node, tracked, LARGE, REMOTE_ACCESS));
	FILL(bytes, LARGE, 1);
	if (job_rank == 0)
		COMPLETE(node, &request,
			 post_write(node, node->peer, bytes, LARGE, to, 0, &request));
	QUIET_BARRIER();
	CHECK_EQ(dirtied, job_rank);
	if (job_rank == 1)
		CHECK_DATA(tracked, LARGE, 1);
}
