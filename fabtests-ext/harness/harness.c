/*
 * The main of every test program. Criterion's workers have threads and so cannot safely fork
 * ranks: each runs the program again as `PROGRAM --job SUITE/NAME`, which also suits a debugger.
 */
#include "harness.h"

#include "network.h"

#include <criterion/options.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct {
	enum path path;
	const char *name;
} paths[] = { { PATH_HEAP, "heap" }, { PATH_NO_CMA, "no-cma" }, { PATH_MEMFD, "memfd" } };

static struct test *tests;
int test_launch;

void test_register(struct test *test)
{
	static struct test **last = &tests;

	*last = test;
	last = &test->next;
}

void test_spawn(const struct test *test)
{
	char *arguments[] = { "/proc/self/exe", "--job", (char *)test->name, NULL };
	posix_spawn_file_actions_t actions;
	char report[4096] = "";
	int ends[2], status;
	FILE *output;
	pid_t pid;

	/* Left in place, this would make the new process a Criterion worker too. */
	unsetenv("BXFI_MAP");
	cr_assert(!pipe2(ends, O_CLOEXEC));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	cr_assert(!posix_spawn(&pid, arguments[0], &actions, NULL, arguments, environ));
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	output = fdopen(ends[0], "r");
	cr_assert(output);
	report[fread(report, 1, sizeof(report) - 1, output)] = '\0';
	fclose(output);
	cr_assert(waitpid(pid, &status, 0) == pid);
	if (WIFEXITED(status) && WEXITSTATUS(status) == VERDICT_SKIP)
		cr_skip_test("%.*s", (int)strcspn(report, "\n"), report);
	cr_assert(status == 0, "%s", report);
}

static void run_rank(const void *argument)
{
	const struct test *test = argument;
	struct node node = { .options = test->node };

	if (test->weft_only && !provider_is_weft())
		job_skip("only weft promises this");
	if (!test->bare)
		node_start(&node);
	test->body(&node);
	if (node.cq && node.ep)
		BARRIER(&node);
	node_close(&node);
}

/*
 * Whatever may use TCP runs in a network of its own, but for the rig's guests, which are one. Where
 * that takes a user namespace, only the tests that ask for TCP get it, and the others do without.
 */
static bool confine(const struct test *test)
{
	const char *transports = getenv("FI_WEFT_TRANSPORTS");
	bool needs_tcp = test->networked || (transports && strcasestr(transports, "tcp"));

	if (getenv("RIG_NODE"))
		return !test->networked;
	unsetenv("FI_WEFT_TCP_INTERFACE");
	if (test->networked)
		unsetenv("FI_WEFT_TRANSPORTS");
	if ((needs_tcp || !geteuid()) && network_isolate())
		return true;
	setenv("FI_WEFT_TRANSPORTS", "shm", 0);
	return !needs_tcp;
}

static enum verdict run_path(const struct test *test, size_t index)
{
	long seconds = test->seconds ? test->seconds : 30;
	long launches =
		test->launches ? job_setting("WEFT_TEST_LAUNCHES", (long)job_scaled(test->launches))
			       : 1;
	enum verdict verdict = VERDICT_PASS;
	struct fi_info *unused;

	if (!confine(test)) {
		puts("this system does not allow a network namespace");
		return VERDICT_SKIP;
	}
	if (test->setting)
		putenv(test->setting);
	if (test->duration)
		seconds += job_setting(test->duration, 0);
	if (paths[index].path == PATH_NO_CMA)
		setenv("FI_WEFT_CMA", "0", 1);
	memory_is_shareable = paths[index].path == PATH_MEMFD;
	if ((test->preload || !test->bare) &&
	    !fi_getinfo(NODE_API, NULL, NULL, FI_PROV_ATTR_ONLY, NULL, &unused))
		fi_freeinfo(unused);
	for (test_launch = 0; !verdict && test_launch < launches; test_launch++)
		verdict = job_run(test->ranks ? test->ranks : 2, (double)seconds, run_rank, test);
	if (verdict == VERDICT_FAIL)
		printf("  on path %s, launch %d, seed %llu\n", paths[index].name, test_launch - 1,
		       (unsigned long long)random_seed());
	return verdict;
}

/* In a process of its own, since a run changes the environment and may load the provider. */
static enum verdict run_apart(const struct test *test, size_t path)
{
	pid_t pid = job_fork();
	int status;

	if (!pid)
		exit(run_path(test, path));
	if (waitpid(pid, &status, 0) != pid || !WIFEXITED(status))
		return VERDICT_FAIL;
	if (WEXITSTATUS(status) == VERDICT_SKIP)
		return VERDICT_SKIP;
	return WEXITSTATUS(status) ? VERDICT_FAIL : VERDICT_PASS;
}

static enum verdict run_test(const struct test *test)
{
	static const char *const words[] = { "PASS", "FAIL", [VERDICT_SKIP] = "SKIP" };
	const char *only = getenv("WEFT_TEST_PATH");
	unsigned wanted = test->paths ? test->paths : PATH_HEAP;
	enum verdict verdict = VERDICT_PASS;

	for (size_t index = 0; only && index < COUNT_OF(paths); index++)
		if (!strcmp(only, paths[index].name) && wanted & paths[index].path)
			wanted = paths[index].path;
	for (size_t index = 0; !verdict && index < COUNT_OF(paths); index++)
		if (wanted & paths[index].path)
			verdict = run_apart(test, index);
	printf("%s: %s\n", words[verdict], test->name);
	fflush(stdout);
	return verdict;
}

static enum verdict run_matching(const char *pattern)
{
	int counts[VERDICT_SKIP + 1] = { 0 };

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (const struct test *test = tests; test; test = test->next)
		if (!fnmatch(pattern, test->name, FNM_EXTMATCH))
			counts[run_test(test)]++;
	if (counts[VERDICT_FAIL])
		return VERDICT_FAIL;
	if (counts[VERDICT_PASS])
		return VERDICT_PASS;
	if (counts[VERDICT_SKIP])
		return VERDICT_SKIP;
	printf("no test matches %s\n", pattern);
	return VERDICT_FAIL;
}

int main(int argc, char **argv)
{
	struct criterion_test_set *set;
	int passed = 1;

	setenv("FI_PROVIDER", "weft", 0);
	/* Keeps libfabric's socket providers on loopback. */
	setenv("FI_TCP_IFACE", "lo", 0);
	setenv("FI_SOCKETS_IFACE", "lo", 0);
	/* Keeps a library that libfabric links from taking over signals and writing files. */
	setenv("IPATH_NO_BACKTRACE", "1", 0);
	if (argc == 3 && !strcmp(argv[1], "--job"))
		return run_matching(argv[2]);
	set = criterion_initialize();
	/* Most of a test's time is spent asleep, in the constructors of libfabric's libraries. */
	criterion_options.jobs = job_slowdown() > 1 ? 2 : 4;
	if (criterion_handle_args(argc, argv, true))
		passed = criterion_run_all_tests(set);
	criterion_finalize(set);
	return !passed;
}
