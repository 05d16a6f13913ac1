/* gasnetrun_smp and gasnetrun_ofi: start a GASNet job on this host, or hand it to mpirun. */
#include "launch/supervisor.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USAGE_STATUS 2

struct job {
	uint32_t ranks, hosts;
	bool bind, by_mpirun, verbose, dry_run;
	char *exported; /* names, separated by commas */
	char **program;
};

struct command {
	char **words;
	size_t count;
};

static const char help[] =
	"Usage: %s -n RANKS [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
	"Start a GASNet program.\n\n"
	"  -n, -np RANKS   how many processes to start\n"
	"  -N HOSTS        how many hosts to spread them over; more than 1 needs gasnetrun_ofi\n"
	"  -c CPUS         0 leaves ranks unbound; otherwise they share the cores equally\n"
	"  -E NAME,...     variables to pass to other hosts, besides GASNET_* and FI_*\n"
	"  -spawner=KIND   fork: start the ranks here; mpi or pmi: start them with mpirun\n"
	"  -v              print the command\n"
	"  -t              print the command and run nothing\n"
	"  -h, --help      print this help\n";

__attribute__((format(printf, 1, 2))) static _Noreturn void refuse(const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "%s: ", program_invocation_short_name);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fprintf(stderr, "\nTry '%s --help'.\n", program_invocation_short_name);
	exit(USAGE_STATUS);
}

__attribute__((format(printf, 1, 2))) static char *text(const char *format, ...)
{
	va_list arguments;
	char *result;

	va_start(arguments, format);
	if (vasprintf(&result, format, arguments) < 0)
		refuse("out of memory");
	va_end(arguments);
	return result;
}

static uint32_t count(const char *option, const char *value)
{
	uint32_t number = gexi_parse_rank_count(value, INT32_MAX);

	if (!number)
		refuse("%s needs a positive number, not '%s'", option, value);
	return number;
}

static bool spawner_is_mpirun(const char *spawner)
{
	if (!strcasecmp(spawner, "mpi") || !strcasecmp(spawner, "pmi"))
		return true;
	if (*spawner && strcasecmp(spawner, "fork") != 0 && strcasecmp(spawner, "ssh") != 0)
		refuse("the spawner must be fork, mpi or pmi, not '%s'", spawner);
	return false;
}

static void parse(struct job *job, int argc, char **argv)
{
	static const struct option options[] = {
		{ "np", required_argument, NULL, 'n' },
		{ "spawner", required_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;
	char *list;

	while ((option = getopt_long_only(argc, argv, "+:n:N:c:E:vtkh", options, NULL)) != -1)
		switch (option) {
		case 'n':
			job->ranks = count("-n", optarg);
			break;
		case 'N':
			job->hosts = count("-N", optarg);
			break;
		case 'c':
			job->bind = strcmp(optarg, "0") != 0 && count("-c", optarg);
			if (job->bind)
				setenv("GASNET_BIND", "yes", 0);
			break;
		case 'E':
			list = text("%s,%s", job->exported, optarg);
			free(job->exported);
			job->exported = list;
			break;
		case 's':
			job->by_mpirun = spawner_is_mpirun(optarg);
			break;
		case 't':
			job->dry_run = job->verbose = true;
			break;
		case 'v':
			job->verbose = true;
			break;
		case 'k': /* keep temporary files: there are none */
			break;
		case 'h':
			printf(help, program_invocation_short_name);
			exit(0);
		case ':':
			refuse("%s needs a value", argv[optind - 1]);
		default:
			refuse("unknown option '%s'", argv[optind - 1]);
		}
	job->program = argv + optind;
}

static void add(struct command *command, char *word)
{
	command->words = reallocarray(command->words, command->count + 2, sizeof(char *));
	if (!command->words)
		refuse("out of memory");
	command->words[command->count++] = word;
	command->words[command->count] = NULL;
}

static void export(struct command *command, char *name)
{
	add(command, "-x");
	add(command, name);
}

static void add_mpirun(struct command *command, const struct job *job)
{
	add(command, "mpirun");
	add(command, "-n");
	add(command, text("%u", job->ranks));
	if (job->hosts) {
		add(command, "--map-by");
		add(command, text("ppr:%u:node", (job->ranks + job->hosts - 1) / job->hosts));
	}
	if (!job->bind) {
		add(command, "--bind-to");
		add(command, "none");
	}
	for (char **variable = environ; *variable; variable++)
		if (!strncmp(*variable, "GASNET_", 7) || !strncmp(*variable, "FI_", 3))
			export(command, text("%.*s", (int)strcspn(*variable, "="), *variable));
	for (char *name = strtok(job->exported, ", "); name; name = strtok(NULL, ", "))
		if (getenv(name))
			export(command, name);
}

/* Quoted, so that a shell would read the same words back. */
static void print(const struct command *command)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+=:,./";

	for (char **word = command->words; *word; word++) {
		const char *quote = **word && !(*word)[strspn(*word, plain)] ? "" : "'";

		printf(" %s", quote);
		for (const char *letter = *word; *letter; letter++)
			printf(*letter == '\'' ? "'\\%c'" : "%c", *letter);
		printf("%s", quote);
	}
	printf("\n");
	fflush(stdout);
}

int main(int argc, char **argv)
{
	static struct command command;
	static struct job job = { .bind = true };
	const char *spawner = getenv(SPANS_HOSTS ? "GASNET_OFI_SPAWNER" : "GASNET_SMP_SPAWNER");

	job.exported = text("%s", "LD_LIBRARY_PATH");
	job.by_mpirun = spawner && spawner_is_mpirun(spawner);
	parse(&job, argc, argv);
	if (!job.ranks || !*job.program)
		refuse("give the number of ranks, with -n, and a program");
	if (job.hosts > 1 && !SPANS_HOSTS)
		refuse("the smp conduit runs on one host; use the ofi conduit for %u", job.hosts);
	job.by_mpirun |= job.hosts > 1;
	if (job.by_mpirun)
		add_mpirun(&command, &job);
	else if (job.ranks > GEXI_MAX_LOCAL_RANKS)
		refuse("one host takes up to %d ranks, not %u", GEXI_MAX_LOCAL_RANKS, job.ranks);
	for (char **word = job.program; *word; word++)
		add(&command, *word);

	if (job.verbose) {
		printf("%s: %u ranks:", program_invocation_short_name, job.ranks);
		print(&command);
	}
	if (job.dry_run)
		return 0;
	if (!job.by_mpirun)
		gexi_fork_ranks(job.ranks, job.bind);
	execvp(command.words[0], command.words);
	fprintf(stderr, "%s: cannot run %s: %m\n", program_invocation_short_name, command.words[0]);
	_exit(errno == ENOENT ? 127 : 126);
}
