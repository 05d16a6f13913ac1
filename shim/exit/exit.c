/*
 * Leaving the job, by gasnet_exit, exit or a signal. A rank waits for the others to leave too,
 * still moving data, since they may need what it has sent. Any that take too long get SIGQUIT.
 */
#include "exit/exit.h"

#include "base/ending.h"
#include "job/job.h"
#include "launch/grace.h"
#include "progress/progress.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A rank that waits for the others sleeps for this part of the time so far, within these limits. */
#define SLEEP_DIVISOR 4
#define SHORTEST_SLEEP_US 50
#define LONGEST_SLEEP_US 5000
#define LONGEST_SERVING_SLEEP_US 200

/* A longer gap between two polls is work, not waiting. */
#define WAITING_GAP_NS 5000000

/* What C++ compilers call for thread_local objects. */
extern int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);
extern void *__dso_handle;

static const struct gexi_parting *parting;
static pid_t rank_process; /* a child that the client forks is not a rank */
static _Thread_local bool leaving_here;
static uint64_t grace_ns;
static atomic_bool goes_alone;

static bool is_rank(void)
{
	return getpid() == rank_process && !goes_alone;
}

static bool in_quit_handler(void)
{
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	return sigismember(&blocked, SIGQUIT);
}

bool gexi_is_quitting(void)
{
	return is_rank() && in_quit_handler() && parting->was_signalled() &&
	       !gexi_ending.is_leaving;
}

/* The interrupted code may be inside malloc, so only a rank with no other way takes that risk. */
static bool may_use_fabric(void)
{
	if (in_quit_handler() || gexi_ending.is_terminated)
		return !gexi_thread.lock_depth && !gexi_client.launcher->parting &&
		       !gexi_job.all_mapped;
	return !gexi_thread.lock_depth;
}

/* Its holder may be a thread that will never run again. */
static bool lock_soon(void)
{
	for (int tries = 0; gexi_job.threaded && !gexi_mutex_try(); tries++) {
		if (tries == 1000)
			return false;
		usleep(50);
	}
	gexi_thread.lock_depth++;
	return true;
}

static void await_others(bool may_poll)
{
	uint64_t longest = gexi_job.all_mapped ? LONGEST_SLEEP_US : LONGEST_SERVING_SLEEP_US;
	gasnett_tick_t start = gasnett_ticks_now();

	/* As in a handler, polling now moves data and runs nothing. */
	gexi_thread.in_handler = true;
	while (!parting->all_have_left()) {
		uint64_t share = gasnett_ticks_to_us(gasnett_ticks_now() - start) / SLEEP_DIVISOR;

		if (!may_poll || !gexi_poll())
			usleep(MIN(MAX(share, SHORTEST_SLEEP_US), longest));
	}
}

static void leave(int status)
{
	bool may_poll = may_use_fabric();

	if (!is_rank() || leaving_here)
		return;
	leaving_here = true;
	signal(SIGQUIT, SIG_IGN);
	if (atomic_exchange(&gexi_ending.is_leaving, true))
		for (;;)
			pause();
	parting->begin();
	/*
	 * A launcher may yet kill this rank for another's crash. Unlike fflush(NULL), this does not
	 * wait for a thread that is blocked reading; and glibc leaves the streams open.
	 */
	fcloseall();
	parting->leave(status & 0xff, may_poll);
	await_others(may_poll);
	/* The lock is kept, so that other threads stay out of the closed provider. */
	if (may_poll && lock_soon())
		gexi_fabric_close();
	gexi_thread.exit_status = status & 0xff;
	gexi_thread.has_left = true;
}

void gasnet_exit(int status)
{
	leave(status);
	if (gexi_thread.has_left)
		gexi_finish_exit();
	fcloseall();
	_exit(status);
}

/* A supervisor gives the others SIGQUIT once this rank has gone; other launchers would not. */
void gexi_note_termination(void)
{
	gexi_ending.is_terminated = true;
	goes_alone = !parting || gexi_client.launcher->parting || gexi_ending.is_leaving ||
		     gexi_deaths_are_allowed();
}

void gexi_leave_terminated(int status)
{
	leave(status);
	if (gexi_thread.has_left && is_rank())
		parting->finish(status);
}

static void on_process_exit(int status, void *unused)
{
	(void)unused;
	leave(status);
}

static void before_exit_handlers(void *unused)
{
	(void)unused;
	if (!is_rank())
		return;
	signal(SIGQUIT, SIG_IGN);
	parting->begin();
}

/* exit runs its thread's destructors first; the main thread's run at no other time. */
__attribute__((constructor)) static void notice_start_of_exit(void)
{
	if (gettid() == getpid())
		__cxa_thread_atexit_impl(before_exit_handlers, NULL, &__dso_handle);
}

static void after_exit_handlers(int status, void *unused)
{
	int final_status;

	(void)unused;
	fcloseall();
	final_status = parting->finish(status & 0xff);
	if (final_status != (status & 0xff))
		_exit(final_status);
}

/* A handler that is added now runs after every library's destructors. */
__attribute__((destructor)) static void notice_end_of_exit(void)
{
	if (gexi_thread.has_left && is_rank())
		on_exit(after_exit_handlers, NULL);
}

/* An exit handler, or a rank whose SIGQUIT handler returned, may wait for ranks that have left. */
static void end_futile_wait(bool may_interrupt)
{
	static uint64_t last_poll, waited;
	uint64_t now;

	if (gexi_ending.is_leaving || !parting->job_is_ending(may_interrupt))
		return;
	now = gasnett_ticks_now();
	waited += MIN(now - last_poll, WAITING_GAP_NS);
	last_poll = now;
	if (waited < grace_ns)
		return;
	gexi_say("ending rank %u, which waits for ranks that have left the job", gasneti_mynode);
	gasnet_exit(1);
}

static void fail(int status)
{
	if (is_rank())
		parting->fail(status);
}

void gexi_catch_exit(const struct gexi_parting *steps)
{
	parting = steps;
	rank_process = getpid();
	grace_ns = gexi_exit_grace_ns(gasneti_nodes, gexi_client.variant->maps_all);
	gexi_ending.fail = fail;
	gexi_ending.finish = parting->finish;
	gexi_watch_add(end_futile_wait);
	/* Clients that are unloaded before the process ends turn this off. */
	if (gasnett_getenv_yesno_withdefault("GASNET_CATCH_EXIT", 1))
		on_exit(on_process_exit, NULL);
}
