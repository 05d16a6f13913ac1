/* A job: forked ranks, the memory and barriers they share, and how they report a verdict. */
#ifndef WEFT_TEST_JOB_H
#define WEFT_TEST_JOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define JOB_MAX_RANKS 512
#define JOB_GATHER_SIZE 256
#define JOB_SHARED_SIZE (16 << 20)
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The values are exit statuses, as automake reads them. */
enum verdict {
	VERDICT_PASS = 0,
	VERDICT_FAIL = 1,
	VERDICT_SKIP = 77,
};

extern int job_rank;
extern int job_size;

/* Runs `body` in `ranks` processes. Prints the reason for any verdict but a pass to stdout. */
enum verdict job_run(int ranks, double seconds, void (*body)(const void *), const void *argument);

/* Each ends the whole job, from any of its processes or threads. */
_Noreturn void job_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void job_skip(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Records how far this rank has come, for the report of a failure or a hang. */
void job_at(const char *file, int line);
void job_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define HERE() job_at(__FILE__, __LINE__)

#define CHECK(condition) ((condition) ? (void)0 : (HERE(), job_fail("false: %s", #condition)))
#define CHECK_THAT(condition, ...) ((condition) ? (void)0 : (HERE(), job_fail(__VA_ARGS__)))
#define CHECK_EQ(actual, expected)                                                                 \
	do {                                                                                       \
		HERE();                                                                            \
		long long actual_ = (long long)(actual), expected_ = (long long)(expected);        \
		if (actual_ != expected_)                                                          \
			job_fail("%s is %lld, not %lld", #actual, actual_, expected_);             \
	} while (0)

/* Takes the number of idle turns so far and returns the next: spins, then yields, then sleeps. */
unsigned job_relax(unsigned idle);
void job_sleep(double seconds);
double seconds_on(clockid_t clock);

/* Waits without a call to libfabric. */
#define QUIETLY_UNTIL(condition)                                                                   \
	for (unsigned idle_ = (HERE(), 0); !(condition); idle_ = job_relax(idle_))                 \
	continue

/* A barrier in two halves. It does not wait for ranks that have ended. */
void job_arrive(void);
bool job_all_arrived(void);
#define QUIET_BARRIER()                                                                            \
	do {                                                                                       \
		job_arrive();                                                                      \
		QUIETLY_UNTIL(job_all_arrived());                                                  \
	} while (0)

/* JOB_GATHER_SIZE bytes that `rank` fills before a barrier and others read after it. */
void *job_slot(int rank);
/* JOB_SHARED_SIZE zeroed bytes that all processes of the job see. */
void *job_shared(void);

pid_t job_pid(int rank);
bool job_ended(int rank);
/* Sends SIGKILL to a rank, this one included, and returns once it is gone. */
void job_kill(int rank);
/* As fork, but the child dies with its parent. */
pid_t job_fork(void);

/* Seconds since the start, less any time for which the job was stopped or starved. */
double job_clock(void);

/* Fails if more than the second that weft has to notice a death has passed since `start`. */
#define CHECK_PROMPT(start)                                                                        \
	CHECK_THAT(job_clock() - (start) <= (double)job_slowdown(), "that took %.1f seconds",      \
		   job_clock() - (start))

/* A number from the environment. */
long job_setting(const char *name, long fallback);
/* WEFT_TEST_SLOWDOWN: how many times slower than usual this machine is. */
long job_slowdown(void);
/* A count of repetitions, divided by the slowdown but at least 1. */
size_t job_scaled(size_t count);

#endif
