/* A close beside a peer that is slow inside a copy: it waits, says so, and holds up nobody else. */
#include "../harness/harness.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SIZE (256 * KIB)
#define SLOW .ranks = 3, .bare = true, .weft_only = true, .node.caps = FI_TAGGED | FI_RMA

struct board {
	atomic_bool warm, faulted, warned, served, closed;
};

static uint8_t *slow_pages;

/* The source pages in, as from a stalled file server, once the close has been seen to wait. */
static void *page_in_late(void *file)
{
	static uint8_t data[SIZE] __attribute__((aligned(65536)));
	struct board *board = job_shared();
	struct uffd_msg fault;

	CHECK(read(*(int *)file, &fault, sizeof(fault)) > 0);
	board->faulted = true;
	QUIETLY_UNTIL(board->served || board->closed);
	CHECK(!ioctl(*(int *)file, UFFDIO_COPY,
		     &(struct uffdio_copy){
			     .dst = (uintptr_t)slow_pages, .src = (uintptr_t)data, .len = SIZE }));
	return NULL;
}

static void write_slowly(struct node *node, struct window to)
{
	int file = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
	struct board *board = job_shared();
	struct request request = { 0 };
	pthread_t thread;

	slow_pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (file < 0 || ioctl(file, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) ||
	    ioctl(file, UFFDIO_REGISTER,
		  &(struct uffdio_register){ .range = { (uintptr_t)slow_pages, SIZE },
					     .mode = UFFDIO_REGISTER_MODE_MISSING }))
		job_skip("this system does not allow userfaultfd (%s)", strerror(errno));
	for (int turn = 0; turn < 3; turn++) {
		warm_window(node, node->peers[0], to, SIZE);
		node_settle(node);
	}
	CHECK(!pthread_create(&thread, NULL, page_in_late, &file));
	board->warm = true;
	QUIET_BARRIER();
	POST(node, post_write(node, node->peers[0], slow_pages, SIZE, to, 0, &request));
	POLL_UNTIL(node, request.done);
	pthread_join(thread, NULL);
	close(file);
}

static void *await_warning(void *unused)
{
	struct board *board = job_shared();
	char process[32];

	snprintf(process, sizeof(process), "process %d", job_pid(1));
	QUIETLY_UNTIL(system_has_warned(process) || board->closed);
	board->warned = true;
	return unused;
}

/* Rank 0 closes what rank 1 is writing to, and rank 2 reads through its other endpoint meanwhile.
 */
static void close_beside_slow_writer(struct node *node, bool whole_endpoint)
{
	struct board *board = job_shared();
	struct address other, others[3];
	struct window to, aside;
	struct region *region;
	struct fid_ep *second;
	pthread_t thread;
	uint8_t *bytes;

	if (job_rank == 0)
		system_capture_warnings();
	node_start(node);
	second = node_open_endpoint(node);
	other = address_of(&second->fid);
	node_gather(&other, sizeof(other), others);
	bytes = node_buffer(node, SIZE);
	region = node_register(node, bytes, SIZE, REMOTE_ACCESS);
	to = window_of(0, region);
	aside = window_of(0, node_register(node, node_buffer(node, SMALL), SMALL, REMOTE_ACCESS));
	if (job_rank == 1) {
		write_slowly(node, to);
	} else {
		POLL_UNTIL(node, board->warm);
		QUIET_BARRIER();
		QUIETLY_UNTIL(board->faulted);
	}
	if (job_rank == 2) {
		QUIETLY_UNTIL(board->warned);
		warm_window(node, node_insert(node, &others[0]), aside, SMALL);
		board->served = true;
	} else if (job_rank == 0) {
		CHECK(!pthread_create(&thread, NULL, await_warning, NULL));
		whole_endpoint ? node_close_endpoint(node) : region_close(region);
		memset(bytes, BLANK, SIZE);
		board->closed = true;
		pthread_join(thread, NULL);
		CHECK_THAT(board->served, "the close did not wait");
	}
	BARRIER(node);
	CHECK_BLANK(bytes, SIZE);
	CALL(fi_close(&second->fid));
}

JOB(closing, a_region_waits_for_a_slow_writer, SLOW, .paths = PATH_HEAP | PATH_MEMFD)
{
	close_beside_slow_writer(node, false);
}

JOB(closing, an_endpoint_waits_for_a_slow_writer, SLOW, .paths = PATH_HEAP | PATH_MEMFD)
{
	close_beside_slow_writer(node, true);
}
