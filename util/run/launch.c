/* The job's output and terminal stay its own, so ranks report by removing an empty folder. */
#include "launch.h"

#include "text.h"

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_CANNOT_RUN 126

/* A home folder is the likeliest place for other hosts to see. */
static const char *make_witness(void)
{
	const char *folders[] = { getenv("HOME"), getenv("TMPDIR"), "/tmp" };

	for (size_t i = 0; i < sizeof(folders) / sizeof(*folders); i++) {
		char *path = folders[i] && *folders[i] == '/'
				     ? mkdtemp(text_format("%s/.weft-run-XXXXXX", folders[i]))
				     : NULL;

		if (path)
			return path;
	}
	return NULL;
}

/* The names of what ranks need besides Open MPI's own parameters, which it passes by itself. */
static void list_exports(char **names)
{
	for (char **variable = environ; *variable; variable++)
		if (!strncmp(*variable, "FI_", 3) || !strncmp(*variable, "SHMEM_OFI_", 10))
			*names++ = text_format("%.*s", (int)strcspn(*variable, "="), *variable);
}

static size_t length_of(char *const *list)
{
	size_t length = 0;

	while (list[length])
		length++;
	return length;
}

static void *allocate(size_t pointers)
{
	void *memory = calloc(pointers + 1, sizeof(char *));

	if (!memory)
		errx(EXIT_OWN_FAILURE, "out of memory");
	return memory;
}

/* Open MPI refuses -x beside mca_base_env_list. The user's own entries come last, and so win. */
static bool add_to_own_list(char **command, char *const *names)
{
	static const char variable[] = "OMPI_MCA_mca_base_env_list";
	size_t at = settings_find_parameter(command, "mca_base_env_list");
	char *list = at ? command[at] : getenv(variable);

	if (!list)
		return false;
	for (; *names; names++)
		list = text_format("%s;%s", *names, list);
	if (at)
		command[at] = list;
	else
		setenv(variable, list, true);
	return true;
}

static bool exports_itself(char *const *program, const char *name)
{
	size_t length = strlen(name);

	for (; *program && program[1] && strcmp(*program, ":") != 0; program++)
		if (!strcmp(*program, "-x") && !strncmp(program[1], name, length) &&
		    strchr("=", program[1][length]))
			return true;
	return false;
}

/* Each program of a command line has its own -x options. */
static char **with_options(char **command, char *const *names)
{
	size_t count = length_of(names);
	char **longer = allocate(length_of(command) * (2 * count + 1));
	size_t length = 0;

	for (size_t at = 0; command[at]; at++) {
		longer[length++] = command[at];
		for (size_t i = 0; i < count && (!at || !strcmp(command[at], ":")); i++) {
			if (exports_itself(command + at + 1, names[i]))
				continue;
			longer[length++] = "-x";
			longer[length++] = names[i];
		}
	}
	return longer;
}

static char **with_exports(char **command)
{
	char **names = allocate(length_of(environ));

	list_exports(names);
	if (!add_to_own_list(command, names))
		command = with_options(command, names);
	free(names);
	return command;
}

/* A signal from the terminal has reached the launcher too, and a second would make it give up. */
static int await(pid_t launcher, const sigset_t *signals)
{
	int status;

	for (;;) {
		siginfo_t signal;

		if (sigwaitinfo(signals, &signal) < 0)
			continue;
		if (signal.si_signo != SIGCHLD && signal.si_code != SI_KERNEL)
			kill(launcher, signal.si_signo);
		if (waitpid(launcher, &status, WNOHANG) == launcher)
			return status;
	}
}

/* Returns a status as waitpid gives it. */
static int run(char **command)
{
	static const int forwarded[] = {
		SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGCHLD
	};
	posix_spawnattr_t attributes;
	sigset_t signals, before;
	pid_t launcher;

	sigemptyset(&signals);
	for (size_t i = 0; i < sizeof(forwarded) / sizeof(*forwarded); i++)
		sigaddset(&signals, forwarded[i]);
	sigprocmask(SIG_BLOCK, &signals, &before);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &before);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	errno = posix_spawnp(&launcher, command[0], NULL, &attributes, command, environ);
	if (!errno)
		return await(launcher, &signals);
	warn("cannot run %s", command[0]);
	return W_EXITCODE(EXIT_CANNOT_RUN, 0);
}

static void die_of(int number)
{
	sigset_t only;

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
}

int launch(struct settings *settings, const struct stack *stack, char **command)
{
	const char *witness = make_witness();
	int status;

	if (witness)
		settings_add(settings, "FI_WEFT_WITNESS", witness);
	for (size_t i = 0; i < settings->count; i++)
		setenv(settings->list[i].name, settings->list[i].value, true);
	if (stack->needs_exports)
		command = with_exports(command);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the command lasts until weft-run exits. */
	status = run(command);
	if (witness && !rmdir(witness))
		warnx("no rank used weft: %s",
		      settings->obstacle ? settings->obstacle
		      : status
			      ? "the job failed before it sent anything; weft-info checks this host"
			      : "no two ranks exchanged anything through libfabric, or none ran "
				"where it sees your home folder");
	if (WIFSIGNALED(status))
		die_of(WTERMSIG(status));
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_OWN_FAILURE;
}
