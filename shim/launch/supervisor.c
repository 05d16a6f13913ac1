/*
 * Forks the ranks and waits for them. A rank asks the kernel for SIGQUIT when one pipe closes and
 * SIGKILL when another does, so that the job ends even behind a wrapper or if this process is
 * killed.
 */
#include "launch/supervisor.h"

#include "launch/grace.h"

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

#define REPEAT_NS 200000000

struct supervisor {
	struct gexi_board *board;
	pid_t *children; /* 0 once reaped */
	uint32_t running;
	uint32_t deaths;
	uint32_t gone_seen;
	int quit_pipe[2];
	int kill_pipe[2];
	int interruption; /* the signal that ended the job from outside */
	uint64_t interrupted_at;
	bool has_killed;
	uint64_t ended_at; /* when the ranks were told to quit */
	uint64_t deadline; /* 0 if there is none */
};

static void offer_status(struct gexi_board *board, int status)
{
	int none = 0;

	atomic_compare_exchange_strong(&board->status, &none, status);
}

void gexi_board_depart(struct gexi_board *board, uint32_t rank, enum gexi_rank_state state,
		       int status)
{
	enum gexi_rank_state old = board->ranks[rank].state;

	if (!board->ending || board->ranks[rank].began_in_time)
		offer_status(board, status);
	while (old < GEXI_RANK_LEFT)
		if (atomic_compare_exchange_weak(&board->ranks[rank].state, &old, state)) {
			atomic_fetch_add(&board->gone, 1);
			return;
		}
}

uint32_t gexi_parse_rank_count(const char *text, uint32_t limit)
{
	char *end;
	long long count = strtoll(text, &end, 10);

	return count > 0 && count <= limit && !end[strspn(end, " \t")] ? count : 0;
}

static _Noreturn void fail(const char *step)
{
	gexi_say("cannot start the job: %s: %s", step, strerror(errno));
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
	supervisor->ended_at = gasnett_ticks_now();
	supervisor->deadline = supervisor->ended_at + GEXI_GRACES_TO_QUIT * board->grace_ns;
}

/* Only the user, by interrupting the job, cuts short a rank that has begun to exit. */
static bool is_straggler(const struct supervisor *supervisor, uint32_t rank)
{
	enum gexi_rank_state state = supervisor->board->ranks[rank].state;

	return supervisor->children[rank] &&
	       (supervisor->interruption ||
		(state != GEXI_RANK_FINISHING && state != GEXI_RANK_LEFT));
}

static struct gexi_stragglers find_stragglers(const struct supervisor *supervisor)
{
	struct gexi_stragglers stragglers = { 0 };

	for (uint32_t rank = 0; rank < supervisor->board->size; rank++)
		if (is_straggler(supervisor, rank))
			gexi_add_straggler(&stragglers, rank);
	return stragglers;
}

static void kill_stragglers(struct supervisor *supervisor)
{
	gexi_announce_kill(find_stragglers(supervisor), gasnett_ticks_now() - supervisor->ended_at);
	for (uint32_t rank = 0; rank < supervisor->board->size; rank++)
		if (is_straggler(supervisor, rank)) {
			offer_status(supervisor->board, GEXI_KILLED_STATUS);
			kill(supervisor->children[rank], SIGKILL);
		}
	supervisor->has_killed = true;
	supervisor->deadline = 0;
}

/* `signal` is 0 if a wrapper has hidden it. */
static void note_death(struct supervisor *supervisor, uint32_t rank, int signal)
{
	struct gexi_board *board = supervisor->board;
	bool survive = board->survive && ++supervisor->deaths < board->size;
	bool is_news =
		!board->ending || (board->ranks[rank].began_in_time && !supervisor->interruption);
	const char *outcome = survive ? "; the others go on" : "";

	if (is_news && !signal)
		gexi_say("rank %u has died%s", rank, outcome);
	else if (is_news && signal != SIGINT && signal != SIGPIPE)
		gexi_say("rank %u was killed by signal %d (%s)%s", rank, signal, strsignal(signal),
			 outcome);
	gexi_board_depart(board, rank, GEXI_RANK_DEAD, survive ? 0 : signal ? 128 + signal : 1);
	if (!survive)
		end_job(supervisor);
}

static void note_exit(struct supervisor *supervisor, uint32_t rank, int status)
{
	struct gexi_board *board = supervisor->board;
	enum gexi_rank_state state = board->ranks[rank].state;
	bool announced = state == GEXI_RANK_FINISHING || state == GEXI_RANK_LEFT;

	gexi_board_depart(board, rank, GEXI_RANK_LEFT, status);
	if (!status || announced || board->ending)
		return;
	if (state != GEXI_RANK_ABSENT && supervisor->running)
		gexi_say("rank %u ended with status %d, so the others get SIGQUIT", rank, status);
	end_job(supervisor);
}

/* A wrapper reports the death of its rank as shells do, in a way of its own, or not at all. */
static void note_end_of_wrapper(struct supervisor *supervisor, uint32_t rank, int status)
{
	const struct gexi_board *board = supervisor->board;
	enum gexi_rank_state state = board->ranks[rank].state;

	if (state != GEXI_RANK_LEFT && status > 128 && status < 128 + NSIG)
		note_death(supervisor, rank, status - 128);
	else if (board->survive && (state == GEXI_RANK_JOINED || state == GEXI_RANK_DEAD))
		note_death(supervisor, rank, 0);
	else
		note_exit(supervisor, rank, status);
}

static void note_end(struct supervisor *supervisor, uint32_t rank, int status)
{
	pid_t process = supervisor->board->ranks[rank].process;
	bool wrapped = process && process != supervisor->children[rank];
	siginfo_t unused;

	/* A rank that outlives its wrapper has become a child of this process. */
	if (wrapped && !waitid(P_PID, process, &unused, WEXITED | WNOHANG | WNOWAIT)) {
		supervisor->children[rank] = process;
		if (supervisor->has_killed && is_straggler(supervisor, rank))
			kill(process, SIGKILL);
		return;
	}
	supervisor->children[rank] = 0;
	supervisor->running--;
	if (WIFSIGNALED(status))
		note_death(supervisor, rank, WTERMSIG(status));
	else if (wrapped)
		note_end_of_wrapper(supervisor, rank, WEXITSTATUS(status));
	else
		note_exit(supervisor, rank, WEXITSTATUS(status));
}

static void reap(struct supervisor *supervisor)
{
	int status;
	pid_t child;

	if (supervisor->board->failed)
		end_job(supervisor);
	while ((child = waitpid(-1, &status, WNOHANG)) > 0)
		for (uint32_t rank = 0; rank < supervisor->board->size; rank++)
			if (supervisor->children[rank] == child)
				note_end(supervisor, rank, status);
}

/* Each further exit renews the grace, since a crowded host lets its ranks out one by one. */
static void set_deadline(struct supervisor *supervisor)
{
	const struct gexi_board *board = supervisor->board;
	uint32_t counts[GEXI_RANK_DEAD + 1] = { 0 };
	uint32_t gone;

	if (board->ending)
		return;
	for (uint32_t rank = 0; rank < board->size; rank++)
		counts[board->ranks[rank].state]++;
	gone = counts[GEXI_RANK_LEFT];
	if (!gone || !(counts[GEXI_RANK_JOINED] + counts[GEXI_RANK_FINISHING]))
		supervisor->deadline = 0;
	else if (gone != supervisor->gone_seen || !supervisor->deadline)
		supervisor->deadline = gasnett_ticks_now() + board->grace_ns;
	supervisor->gone_seen = gone;
}

static void interrupt(struct supervisor *supervisor, int signal)
{
	uint64_t now = gasnett_ticks_now();

	/* Programs such as timeout send one signal twice; a person takes longer to insist. */
	if (!supervisor->interruption) {
		supervisor->interruption = signal;
		supervisor->interrupted_at = now;
		end_job(supervisor);
		supervisor->deadline = now + GEXI_GRACES_TO_QUIT * supervisor->board->grace_ns;
	} else if (now - supervisor->interrupted_at > REPEAT_NS) {
		kill_stragglers(supervisor);
	}
}

static void await_signal(struct supervisor *supervisor, const sigset_t *signals)
{
	uint64_t now = gasnett_ticks_now();
	uint64_t left = supervisor->deadline > now ? supervisor->deadline - now : 0;
	struct timespec timeout = { left / GEXI_NS_PER_SECOND, left % GEXI_NS_PER_SECOND };
	int signal = sigtimedwait(signals, NULL, supervisor->deadline ? &timeout : NULL);

	if (signal > 0 && signal != SIGCHLD) {
		interrupt(supervisor, signal);
	} else if (signal < 0 && errno == EAGAIN && supervisor->board->ending) {
		kill_stragglers(supervisor);
	} else if (signal < 0 && errno == EAGAIN) {
		gexi_announce_quit(find_stragglers(supervisor), supervisor->board->grace_ns);
		end_job(supervisor);
	}
}

static _Noreturn void supervise(struct supervisor *supervisor, const sigset_t *signals)
{
	while (supervisor->running) {
		await_signal(supervisor, signals);
		reap(supervisor);
		set_deadline(supervisor);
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
	supervisor->board->grace_ns = gexi_exit_grace_ns(size, true);
	return file;
}

void gexi_fork_ranks(uint32_t size, bool bind)
{
	struct supervisor supervisor = { .children = calloc(size, sizeof(pid_t)) };
	int board_file = create_board(&supervisor, size);
	hwloc_topology_t topology = NULL;
	hwloc_cpuset_t *shares = NULL;
	sigset_t signals, previous;

	if (!supervisor.children || pipe(supervisor.quit_pipe) || pipe(supervisor.kill_pipe))
		fail("pipe");
	block_signals(&signals, &previous);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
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
	supervise(&supervisor, &signals);
}
