/*
 * Forks the ranks and waits for them. A rank asks the kernel for SIGQUIT when one pipe closes and
 * SIGKILL when another does, so that the job ends even behind a wrapper or if this process is
 * killed.
 */
#include "launch/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <gasnet_tools.h>
#include <hwloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define NS_PER_SECOND 1000000000

/* How long a rank has between SIGQUIT and SIGKILL. */
#define QUIT_GRACE_NS 250000000

struct supervisor {
	struct gexi_board *board;
	pid_t *children; /* 0 once reaped */
	uint32_t running;
	uint32_t deaths;
	uint32_t gone_seen;
	int quit_pipe[2];
	int kill_pipe[2];
	int interruption;  /* the signal that ended the job from outside */
	uint64_t deadline; /* 0 if there is none */
};

static void offer_status(struct gexi_board *board, int status)
{
	int none = 0;

	if (!atomic_load(&board->ending))
		atomic_compare_exchange_strong(&board->status, &none, status);
}

void gexi_board_depart(struct gexi_board *board, uint32_t rank, enum gexi_rank_state state,
		       int status)
{
	offer_status(board, status);
	if (atomic_exchange(&board->ranks[rank].state, state) < GEXI_RANK_EXITING)
		atomic_fetch_add(&board->gone, 1);
}

uint32_t gexi_parse_rank_count(const char *text, uint32_t limit)
{
	char *end;
	long long count = strtoll(text, &end, 10);

	return count > 0 && count <= limit && !end[strspn(end, " \t")] ? count : 0;
}

uint64_t gexi_exit_grace_ns(void)
{
	double seconds = gasnett_getenv_dbl_withdefault("GASNET_EXITTIMEOUT", 0.6);

	if (!(seconds >= 0 && seconds <= 1e9))
		gasnett_fatalerror_nopos("GASNET_EXITTIMEOUT=%g is not a time in seconds", seconds);
	return seconds * NS_PER_SECOND;
}

static _Noreturn void fail(const char *step)
{
	fprintf(stderr, "GASNet: cannot start the job: %s: %s\n", step, strerror(errno));
	_exit(1);
}

/* Gives each rank an equal share of the cores that this process may use; NULL if too few. */
static hwloc_cpuset_t *share_cores(hwloc_topology_t *topology, uint32_t size)
{
	hwloc_cpuset_t *shares;
	hwloc_obj_t root;

	if (hwloc_topology_init(topology) ||
	    hwloc_topology_set_flags(*topology,
				     HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
					     HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING) ||
	    hwloc_topology_load(*topology))
		return NULL;
	root = hwloc_get_root_obj(*topology);
	if (hwloc_bitmap_weight(root->cpuset) < (int)size)
		return NULL;
	shares = calloc(size, sizeof(*shares));
	if (!shares)
		fail("calloc");
	hwloc_distrib(*topology, &root, 1, shares, size, INT_MAX, 0);
	return shares;
}

static void free_shares(hwloc_topology_t topology, hwloc_cpuset_t *shares, uint32_t size)
{
	for (uint32_t rank = 0; shares && rank < size; rank++)
		hwloc_bitmap_free(shares[rank]);
	free(shares);
	if (topology)
		hwloc_topology_destroy(topology);
}

static void bind_rank(struct gexi_board *board, uint32_t rank, hwloc_topology_t topology,
		      hwloc_const_cpuset_t share)
{
	hwloc_set_cpubind(topology, share, HWLOC_CPUBIND_THREAD);
	if (!getenv("GASNET_BIND"))
		sched_getaffinity(0, sizeof(cpu_set_t), &board->ranks[rank].share);
}

static void become_rank(const struct supervisor *supervisor, uint32_t rank, int board_file)
{
	char description[64];

	/* This covers the time until the rank joins, and programs that never do. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != supervisor->board->supervisor)
		_exit(1);
	close(supervisor->quit_pipe[1]);
	close(supervisor->kill_pipe[1]);
	if (rank && !freopen("/dev/null", "r", stdin))
		fail("/dev/null");
	snprintf(description, sizeof(description), "%u,%d,%d,%d", rank, board_file,
		 supervisor->quit_pipe[0], supervisor->kill_pipe[0]);
	gasnett_setenv(GEXI_RANK_VARIABLE, description);
	munmap(supervisor->board, gexi_board_size(supervisor->board->size));
	free(supervisor->children);
}

static void end_job(struct supervisor *supervisor)
{
	struct gexi_board *board = supervisor->board;

	if (atomic_exchange(&board->ending, true))
		return;
	close(supervisor->quit_pipe[1]);
	for (uint32_t rank = 0; rank < board->size; rank++)
		if (supervisor->children[rank] && board->ranks[rank].state == GEXI_RANK_ABSENT)
			kill(supervisor->children[rank], SIGTERM);
	supervisor->deadline = gasnett_ticks_now() + QUIT_GRACE_NS;
}

static void kill_ranks(struct supervisor *supervisor)
{
	for (uint32_t rank = 0; rank < supervisor->board->size; rank++)
		if (supervisor->children[rank])
			kill(supervisor->children[rank], SIGKILL);
	supervisor->deadline = 0;
}

static void note_death(struct supervisor *supervisor, uint32_t rank, int signal)
{
	struct gexi_board *board = supervisor->board;
	bool survive = board->survive && ++supervisor->deaths < board->size;

	if (!board->ending && signal != SIGINT && signal != SIGPIPE)
		fprintf(stderr, "GASNet: rank %u was killed by signal %d (%s)%s\n", rank, signal,
			strsignal(signal), survive ? "; the others go on" : "");
	gexi_board_depart(board, rank, GEXI_RANK_DEAD, survive ? 0 : 128 + signal);
	if (!survive)
		end_job(supervisor);
}

static void note_exit(struct supervisor *supervisor, uint32_t rank, int status)
{
	bool announced = supervisor->board->ranks[rank].state == GEXI_RANK_EXITING;

	gexi_board_depart(supervisor->board, rank, GEXI_RANK_EXITING, status);
	if (status && !announced)
		end_job(supervisor);
}

static void reap(struct supervisor *supervisor)
{
	int status;
	pid_t child;

	while ((child = waitpid(-1, &status, WNOHANG)) > 0)
		for (uint32_t rank = 0; rank < supervisor->board->size; rank++) {
			if (supervisor->children[rank] != child)
				continue;
			supervisor->children[rank] = 0;
			supervisor->running--;
			if (WIFSIGNALED(status))
				note_death(supervisor, rank, WTERMSIG(status));
			else
				note_exit(supervisor, rank, WEXITSTATUS(status));
		}
}

/* Each further exit renews the grace, since a crowded host lets its ranks out one by one. */
static void set_deadline(struct supervisor *supervisor, uint64_t grace)
{
	const struct gexi_board *board = supervisor->board;
	uint32_t counts[GEXI_RANK_DEAD + 1] = { 0 };
	uint32_t gone;

	if (board->ending)
		return;
	for (uint32_t rank = 0; rank < board->size; rank++)
		counts[board->ranks[rank].state]++;
	gone = counts[GEXI_RANK_EXITING];
	if (!gone || !counts[GEXI_RANK_JOINED])
		supervisor->deadline = 0;
	else if (gone != supervisor->gone_seen || !supervisor->deadline)
		supervisor->deadline = gasnett_ticks_now() + grace;
	supervisor->gone_seen = gone;
}

static void await_signal(struct supervisor *supervisor, const sigset_t *signals)
{
	uint64_t now = gasnett_ticks_now();
	uint64_t left = supervisor->deadline > now ? supervisor->deadline - now : 0;
	struct timespec timeout = { left / NS_PER_SECOND, left % NS_PER_SECOND };
	int signal = sigtimedwait(signals, NULL, supervisor->deadline ? &timeout : NULL);

	if (signal > 0 && signal != SIGCHLD) {
		supervisor->interruption = signal;
		end_job(supervisor);
	} else if (signal < 0 && errno == EAGAIN) {
		if (supervisor->board->ending)
			kill_ranks(supervisor);
		else
			end_job(supervisor);
	}
}

static _Noreturn void supervise(struct supervisor *supervisor, const sigset_t *signals,
				uint64_t grace)
{
	while (supervisor->running) {
		await_signal(supervisor, signals);
		reap(supervisor);
		set_deadline(supervisor, grace);
	}
	/* A shell stops a loop only if the command died of the interrupt. */
	if (supervisor->interruption == SIGINT) {
		signal(SIGINT, SIG_DFL);
		raise(SIGINT);
		sigprocmask(SIG_UNBLOCK, signals, NULL);
	}
	_exit(supervisor->interruption ? 128 + supervisor->interruption
				       : supervisor->board->status);
}

static void block_signals(sigset_t *signals, sigset_t *previous)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGQUIT, SIGHUP };
	struct sigaction action;

	sigemptyset(signals);
	sigaddset(signals, SIGCHLD);
	for (size_t i = 0; i < sizeof(endings) / sizeof(endings[0]); i++)
		if (!sigaction(endings[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(signals, endings[i]);
	/* Were it ignored, the kernel would discard the ranks' statuses. */
	if (!sigaction(SIGCHLD, NULL, &action) && action.sa_handler == SIG_IGN)
		signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, signals, previous);
}

static int create_board(struct supervisor *supervisor, uint32_t size)
{
	int file = memfd_create("gasnet-board", 0);

	if (file < 0 || ftruncate(file, gexi_board_size(size)))
		fail("memfd_create");
	supervisor->board =
		mmap(NULL, gexi_board_size(size), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (supervisor->board == MAP_FAILED)
		fail("mmap");
	supervisor->board->size = size;
	supervisor->board->supervisor = getpid();
	return file;
}

void gexi_fork_ranks(uint32_t size, bool bind)
{
	struct supervisor supervisor = { .children = calloc(size, sizeof(pid_t)) };
	int board_file = create_board(&supervisor, size);
	uint64_t grace = gexi_exit_grace_ns();
	hwloc_topology_t topology = NULL;
	hwloc_cpuset_t *shares = NULL;
	sigset_t signals, previous;

	if (!supervisor.children || pipe(supervisor.quit_pipe) || pipe(supervisor.kill_pipe))
		fail("pipe");
	block_signals(&signals, &previous);
	if (bind && size > 1 && gasnett_getenv_yesno_withdefault("GASNET_BIND", 1))
		shares = share_cores(&topology, size);
	fflush(NULL);
	for (uint32_t rank = 0; rank < size; rank++) {
		pid_t child = fork();

		if (child < 0)
			fail("fork");
		if (!child) {
			if (shares)
				bind_rank(supervisor.board, rank, topology, shares[rank]);
			free_shares(topology, shares, size);
			become_rank(&supervisor, rank, board_file);
			sigprocmask(SIG_SETMASK, &previous, NULL);
			return;
		}
		supervisor.children[rank] = child;
		supervisor.running++;
	}
	supervise(&supervisor, &signals, grace);
}
