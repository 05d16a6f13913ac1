/* Ranks in namespaces, under system-call filters, and belonging to different users. */
#include "../harness/harness.h"
#include "../harness/network.h"

#include <errno.h>
#include <grp.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define CONFINED .node.caps = WORKOUT_CAPS, .bare = true, .preload = true, .weft_only = true
#define WITHOUT_TCP .setting = "FI_WEFT_TRANSPORTS=shm"
#define BOTH_MEMORIES .paths = (PATH_HEAP | PATH_MEMFD)

static void need(bool allowed, const char *what)
{
	if (!allowed)
		job_skip("this system does not allow %s (%s)", what, strerror(errno));
}

/* Anyone but root needs a user namespace for the right to make the others. */
static void enter_namespaces(int kinds)
{
	unsigned user = geteuid(), group = getegid();

	need(!unshare(kinds | CLONE_NEWNS | (user ? CLONE_NEWUSER : 0)), "new namespaces");
	if (user)
		need(network_map_user(user, group, false), "a user namespace");
	need(!mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), "private mounts");
}

/* Returns in a child that is process 1 of a namespace of its own. */
static void become_process_one(void)
{
	int status;

	enter_namespaces(CLONE_NEWPID);
	if (job_fork()) {
		CHECK(wait(&status) > 0 && status == 0);
		_exit(0);
	}
	need(!mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL),
	     "a new /proc");
	CHECK_EQ(getpid(), 1);
}

static void deny(const char *const *calls, int error)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	CHECK(filter && !seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1));
	for (; *calls; calls++)
		CHECK(!seccomp_rule_add(filter, SCMP_ACT_ERRNO(error),
					seccomp_syscall_resolve_name(*calls), 0));
	need(!seccomp_load(filter), "system-call filters");
	seccomp_release(filter);
}

static const char *const peer_access[] = { "process_vm_readv", "process_vm_writev", "pidfd_getfd",
					   NULL };

JOB(containers, cross_memory_attach_denied, CONFINED, BOTH_MEMORIES, .launches = 2)
{
	if (job_rank <= test_launch)
		deny(peer_access, test_launch ? ENOSYS : EPERM);
	node_start(node);
	workout(node);
	CHECK(job_rank > test_launch || !node_stats(node).copied_bytes);
}

JOB(containers, cross_memory_attach_denied_midway, CONFINED, BOTH_MEMORIES, .launches = 2)
{
	struct transfer *receive, *send;

	node_start(node);
	workout(node);
	receive = start_receive(node, node->peer, 16 * MIB, 1);
	send = start_send(node, node->peer, 16 * MIB, 1);
	QUIET_BARRIER();
	for (int polls = 0; polls < 3; polls++, job_relax(32))
		node_poll(node);
	if (job_rank <= test_launch)
		deny(peer_access, EPERM);
	AWAIT(node, &send->request);
	FINISH(node, receive);
	workout(node);
}

/* What an old container runtime's filter, which knows no recent calls, would refuse. */
JOB(containers, recent_system_calls_denied, CONFINED, BOTH_MEMORIES, .launches = 2)
{
	if (job_rank <= test_launch)
		deny((const char *const[]){ "pidfd_open", "pidfd_getfd", "pidfd_send_signal",
					    "membarrier", "epoll_pwait2", "close_range",
					    "set_robust_list", NULL },
		     ENOSYS);
	node_start(node);
	workout(node);
	if (job_rank == 1)
		job_kill(1);
	QUIETLY_UNTIL(job_ended(1));
	double start = job_clock();

	AWAIT_ERROR(node, &start_receive(node, node->peer, SMALL, 1)->request, ANY_ERROR);
	CHECK_PROMPT(start);
}

/* A token of zero would let anyone in, and ranks would take each other's names. */
JOB(containers, random_numbers_denied, CONFINED)
{
	deny((const char *const[]){ "getrandom", NULL }, ENOSYS);
	node_start(node);
	workout(node);
}

/* A sandbox without IP still has shared memory. */
JOB(containers, internet_sockets_denied, CONFINED)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	CHECK(filter && !seccomp_rule_add(filter, SCMP_ACT_ERRNO(EAFNOSUPPORT), SCMP_SYS(socket), 1,
					  SCMP_A0(SCMP_CMP_NE, AF_UNIX)));
	need(!seccomp_load(filter), "a system-call filter");
	seccomp_release(filter);
	node_start(node);
	workout(node);
}

static void become_nobody(void)
{
	need(!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY), "a change of user");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

JOB(containers, a_peer_that_is_not_dumpable, CONFINED, BOTH_MEMORIES, .launches = 2)
{
	/* Root could reach it regardless. */
	if (!geteuid())
		become_nobody();
	CHECK(!prctl(PR_SET_DUMPABLE, job_rank == 0 || test_launch));
	node_start(node);
	workout(node);
	CHECK(!prctl(PR_SET_DUMPABLE, 0));
	workout(node);
	CHECK(!prctl(PR_SET_DUMPABLE, 1));
}

JOB(containers, both_ranks_have_one_process_id, CONFINED, BOTH_MEMORIES)
{
	become_process_one();
	node_start(node);
	workout(node);
}

JOB(containers, one_rank_inside_and_one_outside, CONFINED, BOTH_MEMORIES)
{
	if (job_rank == 1)
		become_process_one();
	node_start(node);
	workout(node);
}

JOB(containers, death_is_seen_across_process_namespaces, CONFINED)
{
	struct transfer *receive;
	_Atomic double *died = job_shared();

	become_process_one();
	node_start(node);
	EXCHANGE(node, node->peer);
	receive = start_receive(node, node->peer, SMALL, 1);
	BARRIER(node);
	if (job_rank == 1) {
		*died = job_clock();
		_exit(0);
	}
	AWAIT_ERROR(node, &receive->request, ANY_ERROR);
	CHECK_PROMPT(*died);
}

/* No name appears even while the job runs, so a kill at any moment could leave none behind. */
JOB(containers, tiny_file_systems_stay_empty, CONFINED, BOTH_MEMORIES)
{
	static const char *const folders[] = { "/dev/shm", "/var/tmp", "/run", "/tmp" };
	char line[512];
	FILE *segments;

	enter_namespaces(CLONE_NEWIPC);
	for (size_t index = 0; index < COUNT_OF(folders); index++)
		need(!mount("tmpfs", folders[index], "tmpfs", 0, "size=1m"), "a new tmpfs");
	CHECK(!chdir("/tmp"));
	unsetenv("TMPDIR");
	node_start(node);
	workout(node);
	for (size_t index = 0; index < COUNT_OF(folders); index++)
		CHECK_THAT(!folder_entries(folders[index]), "%s is not empty", folders[index]);
	segments = fopen("/proc/sysvipc/shm", "r");
	if (segments) {
		CHECK(fgets(line, sizeof(line), segments) && !fgets(line, sizeof(line), segments));
		fclose(segments);
	}
}

static void expect_unreachable(struct node *node, const char *word)
{
	struct transfer *receive = start_receive(node, FI_ADDR_UNSPEC, SMALL, 1);
	struct transfer *send = start_send(node, node->peer, SMALL, 1);

	AWAIT_ERROR(node, &send->request, ANY_ERROR);
	CHECK_THAT(strstr(send->request.completion.text, word), "\"%s\" does not mention \"%s\"",
		   send->request.completion.text, word);
	BARRIER(node);
	node_settle(node);
	CHECK(!receive->request.done);
	EXCHANGE(node, node->peers[job_rank]);
}

JOB(containers, separate_networks_are_told_what_to_share, CONFINED, WITHOUT_TCP)
{
	if (job_rank == 1)
		enter_namespaces(CLONE_NEWNET);
	node_start(node);
	expect_unreachable(node, "network namespace");
}

JOB(containers, another_user_can_neither_send_nor_read, CONFINED, BOTH_MEMORIES, WITHOUT_TCP)
{
	struct request request = { 0 };
	struct window to;
	uint8_t *bytes;

	if (job_rank == 1) {
		become_nobody();
		CHECK(!prctl(PR_SET_DUMPABLE, 1));
	}
	node_start(node);
	bytes = node_buffer(node, LARGE);
	FILL(bytes, LARGE, job_rank);
	to = window_of(!job_rank, node_register(node, bytes, LARGE, REMOTE_ACCESS));
	expect_unreachable(node, "user");
	POST(node, post_read(node, node->peer, bytes, LARGE, to, 0, &request));
	AWAIT_ERROR(node, &request, ANY_ERROR);
	CHECK_DATA(bytes, LARGE, job_rank);
}

struct succession {
	struct address address;
	struct window window;
	atomic_int step;
};

/* All three are forks of one process, so this has the same address in each. */
static uint8_t contested[MIB];

static _Noreturn void play_victim(const struct node_options *options, struct succession *shared)
{
	struct node node;

	node_open(&node, options);
	shared->window = node_register(&node, contested, MIB, REMOTE_ACCESS)->window;
	shared->address = address_of(&node.ep->fid);
	shared->step = 1;
	for (;;)
		pause();
}

static _Noreturn void play_initiator(const struct node_options *options, struct succession *shared)
{
	struct request request;
	struct node node;
	fi_addr_t peer;

	node_open(&node, options);
	QUIETLY_UNTIL(shared->step == 1);
	peer = node_insert(&node, &shared->address);
	warm_window(&node, peer, shared->window, MIB);
	shared->step = 2;
	QUIETLY_UNTIL(shared->step == 3);
	FILL(contested, MIB, 1);
	for (int writes = test_launch % 2, turn = 0; turn < 2; turn++, writes = !writes) {
		request = (struct request){ 0 };
		POST(&node, (writes ? post_write : post_read)(&node, peer, contested, MIB,
							      shared->window, 0, &request));
		AWAIT_ERROR(&node, &request, ANY_ERROR);
		CHECK_DATA(contested, MIB, 1);
	}
	shared->step = 4;
	_exit(0);
}

JOB(containers, a_reused_process_id_is_never_reached, CONFINED, .ranks = 1, .launches = 4)
{
	struct succession *shared = job_shared();
	pid_t victim, heir;
	int status;

	become_process_one();
	memset(contested, BLANK, MIB);
	if (!job_fork())
		play_initiator(&node->options, shared);
	victim = job_fork();
	if (!victim)
		play_victim(&node->options, shared);
	QUIETLY_UNTIL(shared->step == 2);
	kill(victim, SIGKILL);
	waitpid(victim, NULL, 0);
	need(write_kernel_file("/proc/sys/kernel/ns_last_pid", "%u", victim - 1, 0),
	     "choosing a process id");
	heir = job_fork();
	if (!heir) {
		shared->step = 3;
		QUIETLY_UNTIL(shared->step == 4);
		CHECK_BLANK(contested, MIB);
		_exit(0);
	}
	CHECK_EQ(heir, victim);
	while (wait(&status) > 0)
		CHECK_EQ(status, 0);
}
