/* Starts the ranks of a job, watches them, and gives them their shared memory. */
#include "job.h"

#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TICK 0.002
#define LONGEST_TICK 0.02
#define RANKS_REPORTED 8

struct rank {
	_Alignas(64) char slot[JOB_GATHER_SIZE];
	char note[128];
	const char *_Atomic file; /* valid in every process, since all are forks of one */
	atomic_int line;
	atomic_int pid;
	atomic_uint barriers;
	atomic_bool doomed;
	atomic_bool ended;
};

static struct board {
	_Alignas(64) char shared[JOB_SHARED_SIZE];
	_Atomic double clock;
	atomic_bool claimed; /* the first verdict stands */
	atomic_int verdict;
	char reason[512];
	struct rank ranks[JOB_MAX_RANKS];
} * board;

int job_rank = -1;
int job_size;

static void decide(enum verdict verdict, const char *format, va_list arguments)
{
	int used = 0;

	if (atomic_exchange(&board->claimed, true))
		return;
	if (verdict == VERDICT_FAIL && job_rank >= 0)
		used = snprintf(board->reason, sizeof(board->reason), "rank %d: ", job_rank);
	vsnprintf(board->reason + used, sizeof(board->reason) - used, format, arguments);
	board->verdict = verdict;
}

__attribute__((format(printf, 1, 2))) static void condemn(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	decide(VERDICT_FAIL, format, arguments);
	va_end(arguments);
}

/* Exiting here would let the other ranks fail first, on the loss of this one. */
static _Noreturn void await_end(void)
{
	for (;;)
		pause();
}

void job_fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	decide(VERDICT_FAIL, format, arguments);
	va_end(arguments);
	await_end();
}

void job_skip(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	decide(VERDICT_SKIP, format, arguments);
	va_end(arguments);
	await_end();
}

/* Relaxed, so that the harness orders no threads and hides no race from a sanitizer. */
void job_at(const char *file, int line)
{
	atomic_store_explicit(&board->ranks[job_rank].file, file, memory_order_relaxed);
	atomic_store_explicit(&board->ranks[job_rank].line, line, memory_order_relaxed);
}

void job_note(const char *format, ...)
{
	struct rank *rank = &board->ranks[job_rank];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(rank->note, sizeof(rank->note), format, arguments);
	va_end(arguments);
}

double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void job_sleep(double seconds)
{
	struct timespec left = { (time_t)seconds, (long)(seconds * 1e9) % 1000000000 };

	while (nanosleep(&left, &left))
		;
}

unsigned job_relax(unsigned idle)
{
	if (idle >= 1000)
		job_sleep(500e-6);
	else if (idle >= 34)
		job_sleep(job_size > 32 ? 5e-3 : 20e-6);
	else if (idle >= 32)
		sched_yield();
	return idle + 1;
}

void job_arrive(void)
{
	board->ranks[job_rank].barriers++;
}

bool job_all_arrived(void)
{
	unsigned barriers = board->ranks[job_rank].barriers;

	for (int rank = 0; rank < job_size; rank++)
		if (board->ranks[rank].barriers < barriers && !job_ended(rank))
			return false;
	return true;
}

void *job_slot(int rank)
{
	return board->ranks[rank].slot;
}

void *job_shared(void)
{
	return board->shared;
}

pid_t job_pid(int rank)
{
	for (unsigned idle = 0; !board->ranks[rank].pid;)
		idle = job_relax(idle);
	return board->ranks[rank].pid;
}

bool job_ended(int rank)
{
	return board->ranks[rank].ended;
}

void job_kill(int rank)
{
	board->ranks[rank].doomed = true;
	if (!job_ended(rank))
		kill(job_pid(rank), SIGKILL);
	for (unsigned idle = 0; !job_ended(rank);)
		idle = job_relax(idle);
}

pid_t job_fork(void)
{
	pid_t pid = fork();

	if (pid < 0) {
		perror("fork");
		abort();
	}
	if (!pid)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

double job_clock(void)
{
	return board->clock;
}

long job_setting(const char *name, long fallback)
{
	const char *text = getenv(name);
	char *end;
	long value;

	if (!text)
		return fallback;
	value = strtol(text, &end, 10);
	if (*end || value < 1) {
		printf("%s must be a positive whole number, not \"%s\"\n", name, text);
		exit(VERDICT_FAIL);
	}
	return value;
}

long job_slowdown(void)
{
	return job_setting("WEFT_TEST_SLOWDOWN", 1);
}

size_t job_scaled(size_t count)
{
	return (count + job_slowdown() - 1) / job_slowdown();
}

/* Returns the number of ranks still running. */
static int reap(void)
{
	int running = 0, status;

	for (int index = 0; index < job_size; index++) {
		struct rank *rank = &board->ranks[index];

		if (rank->ended)
			continue;
		if (waitpid(rank->pid, &status, WNOHANG) <= 0) {
			running++;
			continue;
		}
		if (WIFSIGNALED(status) && !(rank->doomed && WTERMSIG(status) == SIGKILL))
			condemn("rank %d: %s", index, strsignal(WTERMSIG(status)));
		else if (WIFEXITED(status) && WEXITSTATUS(status))
			condemn("rank %d exited with status %d", index, WEXITSTATUS(status));
		rank->ended = true;
	}
	return running;
}

static void watch(double seconds)
{
	double before = seconds_on(CLOCK_MONOTONIC);

	while (reap() && !board->verdict) {
		job_sleep(job_size > 32 ? LONGEST_TICK : TICK);
		double now = seconds_on(CLOCK_MONOTONIC);

		board->clock =
			board->clock + (now - before < LONGEST_TICK ? now - before : LONGEST_TICK);
		before = now;
		if (board->clock > seconds) {
			condemn("still running after %.0f seconds", seconds);
			break;
		}
	}
}

static void report(void)
{
	printf("%s\n", board->reason);
	for (int index = 0; board->verdict == VERDICT_FAIL && index < job_size; index++) {
		const struct rank *rank = &board->ranks[index];
		char prefix[32];
		int length = snprintf(prefix, sizeof(prefix), "rank %d:", index);

		if (rank->file &&
		    (index < RANKS_REPORTED || !strncmp(board->reason, prefix, length)))
			printf("  rank %d %s %s:%d %s\n", index, rank->ended ? "ended after" : "at",
			       basename(rank->file), rank->line, rank->note);
	}
}

enum verdict job_run(int ranks, double seconds, void (*body)(const void *), const void *argument)
{
	enum verdict verdict;

	seconds *= (double)job_slowdown();
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	if (board == MAP_FAILED || ranks > JOB_MAX_RANKS)
		abort();
	job_size = ranks;
	fflush(NULL);
	for (int rank = 0; rank < ranks; rank++) {
		pid_t pid = job_fork();

		if (!pid) {
			job_rank = rank;
			body(argument);
			exit(0);
		}
		board->ranks[rank].pid = pid;
	}
	watch(seconds);
	verdict = board->claimed && !board->verdict ? VERDICT_FAIL : board->verdict;
	if (verdict != VERDICT_PASS)
		report();
	for (int rank = 0; rank < ranks; rank++)
		if (!job_ended(rank))
			kill(job_pid(rank), SIGKILL);
	for (int rank = 0; rank < ranks; rank++)
		if (!job_ended(rank))
			waitpid(job_pid(rank), NULL, 0);
	munmap(board, sizeof(*board));
	return verdict;
}
