/* A rank's side of a job on one host. */
#include "launch/fence.h"
#include "launch/grace.h"
#include "launch/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct gexi_board *board;
static unsigned int fence_generation;

static void wake_supervisor(void)
{
	if (board->supervisor)
		kill(board->supervisor, SIGCHLD);
}

static void start_fence(void)
{
	fence_generation = atomic_load(&board->generation);
	if (atomic_fetch_add(&board->arrived, 1) + 1 == gexi_member.size) {
		atomic_store(&board->arrived, 0);
		atomic_fetch_add(&board->generation, 1);
		syscall(SYS_futex, &board->generation, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
	}
}

static enum gexi_fence await_fence(unsigned int milliseconds)
{
	const struct timespec pause = { milliseconds / 1000, milliseconds % 1000 * 1000000 };

	if (milliseconds)
		syscall(SYS_futex, &board->generation, FUTEX_WAIT, fence_generation, &pause, NULL,
			0);
	return atomic_load(&board->generation) == fence_generation ? GEXI_FENCE_WAITING
								   : GEXI_FENCE_PASSED;
}

/* A slot is written again two fences later, when every rank has read it. */
static void allgather(const void *mine, void *all, size_t size)
{
	unsigned int slot = atomic_load(&board->generation) % 2;

	memcpy(board->ranks[gexi_member.rank].slots[slot], mine, size);
	start_fence();
	gexi_pass_fence(await_fence);
	for (uint32_t rank = 0; rank < gexi_member.size; rank++)
		memcpy((char *)all + rank * size, board->ranks[rank].slots[slot], size);
}

static void begin(void)
{
	enum gexi_rank_state joined = GEXI_RANK_JOINED;

	if (!board->ending)
		board->ranks[gexi_member.rank].began_in_time = true;
	atomic_compare_exchange_strong(&board->ranks[gexi_member.rank].state, &joined,
				       GEXI_RANK_FINISHING);
}

static void leave(int status, bool may_use_fabric)
{
	(void)may_use_fabric;
	gexi_board_depart(board, gexi_member.rank, GEXI_RANK_LEFT, status);
	wake_supervisor();
}

static bool all_have_left(void)
{
	return atomic_load(&board->gone) == board->size;
}

/* The supervisor has the status already, and waits for every rank. */
static int finish(int status)
{
	return status;
}

static void fail(int status)
{
	gexi_board_depart(board, gexi_member.rank, GEXI_RANK_LEFT, status);
	atomic_store(&board->failed, true);
	wake_supervisor();
}

static bool was_signalled(void)
{
	return atomic_load_explicit(&board->ending, memory_order_relaxed);
}

static bool job_is_ending(bool may_interrupt)
{
	(void)may_interrupt;
	return was_signalled();
}

static void survive(void)
{
	atomic_store(&board->survive, true);
}

static bool is_dead(unsigned int rank)
{
	return atomic_load(&board->ranks[rank].state) == GEXI_RANK_DEAD;
}

/* The supervisor sees only the wrapper of a rank that has one, and that may go on for long. */
static void note_death(unsigned int rank)
{
	gexi_board_depart(board, rank, GEXI_RANK_DEAD, 0);
}

static const struct gexi_parting parting = {
	begin, leave, all_have_left, finish, fail, job_is_ending, was_signalled,
};

static const struct gexi_launcher launcher = {
	.allgather = allgather,
	.start_fence = start_fence,
	.await_fence = await_fence,
	.survive = survive,
	.parting = &parting,
	.is_dead = is_dead,
	.note_death = note_death,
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
		gexi_launch_error("cannot watch the launcher: %s", strerror(errno));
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
	    CPU_EQUAL(&processors, &board->ranks[gexi_member.rank].share) &&
	    !sched_getaffinity(board->supervisor, sizeof(processors), &processors))
		sched_setaffinity(0, sizeof(processors), &processors);
}

const struct gexi_launcher *gexi_join_supervisor(void)
{
	const char *description = getenv(GEXI_RANK_VARIABLE) ?: "";
	long numbers[4];
	struct stat file;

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
		gexi_launch_error("the launcher's descriptors did not reach this "
				  "process; did a wrapper close them?");
	close(numbers[1]);
	/* A program that this one runs is a job of its own. */
	unsetenv(GEXI_RANK_VARIABLE);
	gexi_member.rank = numbers[0];
	gexi_member.size = board->size;
	if (gexi_member.threaded)
		undo_default_binding();
	signal_when_closed(numbers[3], SIGKILL);
	signal_when_closed(numbers[2], SIGQUIT);
	atomic_store(&board->grace_ns, gexi_exit_grace_ns(board->size, gexi_member.is_smp));
	atomic_store(&board->ranks[gexi_member.rank].process, getpid());
	atomic_store(&board->ranks[gexi_member.rank].state, GEXI_RANK_JOINED);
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
		gexi_launch_error("GASNET_PSHM_NODES=%s is not a number from 1 to %d", text,
				  GEXI_MAX_LOCAL_RANKS);
	if (size > 1) {
		gexi_fork_ranks(size, true);
		return gexi_join_supervisor();
	}
	board = calloc(1, gexi_board_size(1));
	if (!board)
		gexi_launch_error("out of memory");
	board->size = 1;
	gexi_member.rank = 0;
	gexi_member.size = 1;
	return &launcher;
}
