/*
 * Leaving the job, by gasnet_exit, exit or a signal. A rank first waits briefly for the others to
 * exit too, still moving data, since they may need what it has sent. Any that do not get SIGQUIT.
 */
#include "core/internal.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

atomic_bool gexi_terminated;

static pid_t rank_process; /* a child that the client forks is not a rank */
static atomic_flag leaving = ATOMIC_FLAG_INIT;
static _Thread_local bool leaving_here;

/* The interrupted code may be inside the provider, or inside malloc. */
static bool in_signal_handler(void)
{
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	return sigismember(&blocked, SIGQUIT);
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

static void leave(int status, bool final)
{
	const struct gexi_launcher *launcher = gexi_client.launcher;
	bool may_use_fabric = !gexi_thread.lock_depth && !in_signal_handler();

	if (getpid() != rank_process || leaving_here || gexi_terminated)
		return;
	leaving_here = true;
	signal(SIGQUIT, SIG_IGN);
	while (atomic_flag_test_and_set(&leaving))
		pause();
	launcher->begin_exit(status & 0xff);
	fflush(stdout);
	/* As in a handler, polling now moves data and runs nothing. */
	gexi_thread.in_handler = true;
	for (unsigned int round = 0; !launcher->may_exit(); round++) {
		if (may_use_fabric && gexi_poll())
			continue;
		if (round < 100)
			sched_yield();
		else
			usleep(200);
	}
	/* The lock is kept, so that other threads stay out of the closed provider. */
	if (may_use_fabric && lock_soon())
		gexi_fabric_close();
	gexi_thread.exit_status = status;
	gexi_thread.has_left = true;
	launcher->finish_exit(status & 0xff, final);
}

void gasnet_exit(int status)
{
	leave(status, true);
	/* Unlike fflush(NULL), this does not wait for a thread that is blocked reading. */
	fcloseall();
	_exit(status);
}

static void on_process_exit(int status, void *unused)
{
	(void)unused;
	leave(status, false);
}

void gexi_catch_exit(void)
{
	rank_process = getpid();
	/* Clients that are unloaded before the process ends turn this off. */
	if (gasnett_getenv_yesno_withdefault("GASNET_CATCH_EXIT", 1))
		on_exit(on_process_exit, NULL);
}
