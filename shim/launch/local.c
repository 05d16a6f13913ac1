/* A rank's side of a job on one host. */
#include "fabric/fabric.h"
#include "launch/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct gexi_board *board;

static void wake_supervisor(void)
{
	if (board->supervisor)
		kill(board->supervisor, SIGCHLD);
}

static void barrier(void)
{
	unsigned int generation = atomic_load(&board->generation);
	const struct timespec pause = { .tv_nsec = 5000000 };

	if (atomic_fetch_add(&board->arrived, 1) + 1 == board->size) {
		atomic_store(&board->arrived, 0);
		atomic_fetch_add(&board->generation, 1);
		syscall(SYS_futex, &board->generation, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
	}
	/* A rank that is still mapping this one's memory may need an answer from the provider. */
	while (atomic_load(&board->generation) == generation)
		if (syscall(SYS_futex, &board->generation, FUTEX_WAIT, generation, &pause, NULL, 0))
			gexi_fabric_progress_locking();
}

static void allgather(const void *mine, void *all, size_t size)
{
	memcpy(board->ranks[gasneti_mynode].slot, mine, size);
	barrier();
	for (uint32_t rank = 0; rank < board->size; rank++)
		memcpy((char *)all + rank * size, board->ranks[rank].slot, size);
	barrier();
}

static void begin_exit(int status)
{
	gexi_board_depart(board, gasneti_mynode, GEXI_RANK_EXITING, status);
	wake_supervisor();
}

static bool may_exit(void)
{
	return atomic_load(&board->ending) || atomic_load(&board->gone) == board->size;
}

/* The supervisor has the status already, and ends any rank that is left. */
static void finish_exit(int status, bool final)
{
	GASNETT_UNUSED_ARGS2(status, final);
}

static void survive(void)
{
	atomic_store(&board->survive, true);
}

static bool is_dead(unsigned int rank)
{
	return atomic_load(&board->ranks[rank].state) == GEXI_RANK_DEAD;
}

static const struct gexi_launcher launcher = {
	allgather, barrier, begin_exit, may_exit, finish_exit, survive, is_dead,
};

/* Signal ownership belongs to an open file, so each rank opens the inherited pipe anew. */
static void signal_when_closed(int pipe, int signal)
{
	char path[32], byte;
	int file;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", pipe);
	file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (file < 0 || fcntl(file, F_SETOWN, getpid()) || fcntl(file, F_SETSIG, signal) ||
	    fcntl(file, F_SETFL, O_NONBLOCK | O_ASYNC))
		gexi_fatal("gex_Client_Init", "cannot watch the launcher: %s", strerror(errno));
	close(pipe);
	if (read(file, &byte, 1) == 0)
		raise(SIGKILL);
}

/*
 * Threads that spin for one another crawl on too few cores, and runtimes that place their own
 * threads expect the whole host. A binding that a wrapper has made since is left alone.
 */
static void undo_default_binding(void)
{
	cpu_set_t processors;

	if (!sched_getaffinity(0, sizeof(processors), &processors) &&
	    CPU_EQUAL(&processors, &board->ranks[gasneti_mynode].share) &&
	    !sched_getaffinity(board->supervisor, sizeof(processors), &processors))
		sched_setaffinity(0, sizeof(processors), &processors);
}

const struct gexi_launcher *gexi_join_supervisor(void)
{
	const char *description = getenv(GEXI_RANK_VARIABLE);
	long numbers[4];
	struct stat file;

	if (!description)
		return NULL;
	for (int i = 0; i < 4; i++) {
		char *end;

		numbers[i] = strtol(description, &end, 10);
		description = end + !!*end;
	}
	board = fstat(numbers[1], &file) ? MAP_FAILED
					 : mmap(NULL, file.st_size, PROT_READ | PROT_WRITE,
						MAP_SHARED, numbers[1], 0);
	if (board == MAP_FAILED || (size_t)file.st_size != gexi_board_size(board->size) ||
	    (unsigned long)numbers[0] >= board->size)
		gexi_fatal("gex_Client_Init", "the launcher's descriptors did not reach this "
					      "process; did a wrapper close them?");
	close(numbers[1]);
	/* A program that this one runs is a job of its own. */
	unsetenv(GEXI_RANK_VARIABLE);
	gasneti_mynode = numbers[0];
	gasneti_nodes = board->size;
	if (gexi_job.threaded)
		undo_default_binding();
	signal_when_closed(numbers[3], SIGKILL);
	signal_when_closed(numbers[2], SIGQUIT);
	atomic_store(&board->ranks[gasneti_mynode].state, GEXI_RANK_JOINED);
	/* If a rank has left without joining, the supervisor must now end the job. */
	if (atomic_load(&board->gone))
		wake_supervisor();
	return &launcher;
}

const struct gexi_launcher *gexi_start_job(void)
{
	const char *text = getenv("GASNET_PSHM_NODES");
	uint32_t size = text && *text ? gexi_parse_rank_count(text, GEXI_MAX_LOCAL_RANKS) : 1;

	if (!size)
		gexi_fatal("gex_Client_Init", "GASNET_PSHM_NODES=%s is not a number from 1 to %d",
			   text, GEXI_MAX_LOCAL_RANKS);
	if (size > 1) {
		gexi_fork_ranks(size, true);
		return gexi_join_supervisor();
	}
	board = gexi_allocate(1, gexi_board_size(1));
	board->size = 1;
	gasneti_mynode = 0;
	gasneti_nodes = 1;
	return &launcher;
}
