/* The provider as a guest in a process: signals, forks, exits, unloading and other allocators. */
#include "../harness/harness.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define GUEST .node.caps = WORKOUT_CAPS, .weft_only = true

JOB(process, plain_workout, GUEST, .paths = ALL_PATHS)
{
	workout(node);
}

static volatile sig_atomic_t signals_caught;

static void count_signal(int number)
{
	(void)number;
	signals_caught++;
}

JOB(process, signals_are_left_alone, GUEST, .bare = true)
{
	struct sigaction before[NSIG] = { 0 }, after;
	sigset_t user, pending;

	for (int number = 1; number < NSIG; number++)
		sigaction(number, NULL, &before[number]);
	node_start(node);
	workout(node);
	for (int number = 1; number < NSIG; number++)
		CHECK_THAT(sigaction(number, NULL, &after) ||
				   after.sa_handler == before[number].sa_handler,
			   "%s has a new handler", strsignal(number));

	/* With this thread blocking it, only a thread of the provider could take the signal. */
	sigemptyset(&user);
	sigaddset(&user, SIGUSR1);
	CHECK(!sigprocmask(SIG_BLOCK, &user, &pending) && !sigismember(&pending, SIGINT));
	kill(getpid(), SIGUSR1);
	node_settle(node);
	CHECK(!sigpending(&pending) && sigismember(&pending, SIGUSR1));
}

JOB(process, a_storm_of_signals, GUEST, .bare = true, .node.wait = FI_WAIT_UNSPEC,
    .node.counters = true, .paths = ALL_PATHS)
{
	struct itimerval storm = { { 0, 200 }, { 0, 200 } };
	struct transfer *transfer;

	CHECK(!sigaction(SIGALRM, &(struct sigaction){ .sa_handler = count_signal }, NULL));
	CHECK(!setitimer(ITIMER_REAL, &storm, NULL));
	node_start(node);
	workout(node);
	CALL(fi_cntr_set(node->counters[COUNTER_RECV], 0));
	if (job_rank == 0)
		job_sleep(0.05);
	transfer = (job_rank ? start_receive : start_send)(node, node->peer, LARGE, 1);
	if (job_rank == 1)
		CALL(fi_cntr_wait(node->counters[COUNTER_RECV], 1, -1));
	AWAIT(node, &transfer->request);
	CHECK(signals_caught > 0);
}

static void check_child(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child);
	CHECK_EQ(status, 0);
}

JOB(process, forks_amid_transfers, GUEST, .paths = ALL_PATHS)
{
	struct transfer *receive, *send;
	pid_t child;

	workout(node);
	receive = start_receive(node, node->peer, 4 * MIB, 1);
	send = start_send(node, node->peer, 4 * MIB, 1);
	for (int closes = 0; closes < 2; closes++) {
		node_poll(node);
		child = job_fork();
		if (!child) {
			if (closes)
				node_close(node);
			/* Runs libfabric's destructor, which unloads the provider. */
			SANITIZED ? _exit(0) : exit(0);
		}
		check_child(child);
	}
	CHECK_EQ(system("exit 0"), 0);
	AWAIT(node, &send->request);
	FINISH(node, receive);
	workout(node);
}

JOB(process, a_child_opens_its_own_endpoint, GUEST, .ranks = 1)
{
	struct address parent = address_of(&node->ep->fid);
	struct node own;
	pid_t child;

	if (SANITIZED)
		job_skip("a sanitizer cannot follow new threads after a fork");
	EXCHANGE(node, node->peer);
	child = job_fork();
	if (!child) {
		node_open(&own, &node->options);
		SEND(&own, node_insert(&own, &parent), LARGE, 1);
		node_close(&own);
		exit(0);
	}
	RECEIVE(node, FI_ADDR_UNSPEC, LARGE, 1);
	check_child(child);
}

JOB(process, no_descriptor_outlives_an_exec, GUEST, .bare = true, .paths = PATH_MEMFD)
{
	bool open_before[256];

	for (int file = 0; file < 256; file++)
		open_before[file] = fcntl(file, F_GETFD) >= 0;
	node_start(node);
	workout(node);
	for (int file = 0; file < 256; file++)
		CHECK_THAT(open_before[file] || fcntl(file, F_GETFD),
			   "descriptor %d would be inherited", file);
}

/* The raw call skips the handlers that fork runs. */
JOB(process, a_child_does_not_hide_its_parents_death, GUEST, .launches = 4)
{
	atomic_bool *finished = job_shared();
	struct transfer *receive;
	double start;

	if (test_launch < 2)
		EXCHANGE(node, node->peer);
	if (job_rank == 1) {
		if (test_launch % 2 ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork())
			job_kill(1);
		for (int naps = 0; naps < 500 && !*finished; naps++)
			job_sleep(0.01);
		_exit(0);
	}
	POLL_UNTIL(node, job_ended(1));
	start = job_clock();
	receive = start_receive(node, node->peer, SMALL, 1);
	AWAIT_ERROR(node, &receive->request, ANY_ERROR);
	CHECK_PROMPT(start);
	*finished = true;
}

JOB(process, an_exec_counts_as_a_death, GUEST)
{
	struct transfer *receive;
	double start;

	EXCHANGE(node, node->peer);
	receive = start_receive(node, node->peer, SMALL, 1);
	BARRIER(node);
	if (job_rank == 1)
		execlp("sleep", "sleep", "1000", NULL);
	start = job_clock();
	AWAIT_ERROR(node, &receive->request, ANY_ERROR);
	CHECK_PROMPT(start);
	job_kill(1);
}

/* Exit unloads the provider while its thread is busy serving rank 0. */
JOB(process, exit_with_everything_open, GUEST, .launches = 10)
{
	uint8_t *bytes = node_buffer(node, SMALL);
	struct window to = window_of(1, node_register(node, bytes, SMALL, REMOTE_ACCESS));
	struct request request = { 0 };
	atomic_int *uses = job_shared();

	if (job_rank == 1) {
		QUIETLY_UNTIL(*uses > 5);
		exit(0);
	}
	for (; !request.completion.entry.err; ++*uses) {
		request = (struct request){ 0 };
		POST(node, post_write(node, node->peer, bytes, SMALL, to, 0, &request));
		POLL_UNTIL(node, request.done);
	}
}

JOB(process, nothing_is_printed, GUEST, .bare = true, .setting = "FI_WEFT_STATS=0")
{
	FILE *output = tmpfile();

	unsetenv("FI_LOG_LEVEL");
	CHECK(output && dup2(fileno(output), STDOUT_FILENO) >= 0 &&
	      dup2(fileno(output), STDERR_FILENO) >= 0);
	node_start(node);
	workout(node);
	node_close(node);
	fflush(NULL);
	CHECK_EQ(lseek(fileno(output), 0, SEEK_END), 0);
	fclose(output);
}

static void run_program(char *const *arguments)
{
	pid_t child = job_fork();

	if (!child) {
		execv(arguments[0], arguments);
		job_fail("cannot run %s", arguments[0]);
	}
	check_child(child);
}

JOB(process, a_preloaded_allocator, GUEST, .bare = true, .ranks = 1)
{
	setenv("LD_PRELOAD", "libjemalloc.so.2", 1);
	if (SANITIZED || system("grep -q jemalloc /proc/self/maps"))
		job_skip("this test needs jemalloc, and no sanitizer");
	run_program((char *[]){ "/proc/self/exe", "--job",
				"process/@(plain_workout|forks_amid_transfers)", NULL });
}

JOB(process, unloading_libfabric, GUEST, .bare = true, .ranks = 1)
{
	char own[4096] = "", *program;

	CHECK(readlink("/proc/self/exe", own, sizeof(own) - 1) > 0);
	*strrchr(own, '/') = '\0';
	CHECK(asprintf(&program, "%s/unload", own) > 0);
	run_program((char *[]){ program, NULL });
	free(program);
}

/* Ranks 1 and 2 hold one well-known address in turn. */
JOB(process, a_restarted_service_is_reachable_again, GUEST, .bare = true, .ranks = 3,
    .setting = "FI_WEFT_TRANSPORTS=shm")
{
	struct fi_info *hints = node_hints(&node->options), *info;
	char service[16];
	fi_addr_t server;

	snprintf(service, sizeof(service), "%d", 20000 + job_pid(0) % 10000);
	node_open_domain(node, &node->options);
	CALL(fi_getinfo(NODE_API, "127.0.0.1", service, job_rank ? FI_SOURCE : 0, hints, &info));
	fi_freeinfo(hints);
	fi_freeinfo(node->info);
	node->info = info;
	for (int life = 1; life <= 2; life++) {
		if (job_rank == life || (job_rank == 0 && life == 1))
			node->ep = node_open_endpoint(node);
		QUIET_BARRIER();
		if (job_rank == life) {
			RECEIVE(node, FI_ADDR_UNSPEC, LARGE, life);
			POLL_UNTIL(node, false);
		}
		if (job_rank) {
			QUIETLY_UNTIL(job_ended(life));
			continue;
		}
		CHECK_EQ(fi_av_insert(node->av, info->dest_addr, 1, &server, 0, NULL), 1);
		AWAIT(node,
		      &start_send_with(node, server, LARGE, life, FI_MATCH_COMPLETE)->request);
		job_kill(life);
		AWAIT_ERROR(node, &start_send(node, server, LARGE, 0)->request, ANY_ERROR);
	}
}
