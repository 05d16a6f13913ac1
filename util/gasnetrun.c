/* gasnetrun_smp and gasnetrun_ofi: start a GASNet job on this host, or hand it to a launcher. */
#include "launch/hosts.h"
#include "launch/supervisor.h"

#include <errno.h>
#include <gasnet_tools.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wordexp.h>

#define USAGE_STATUS 2

enum spawner {
	UNCHOSEN,
	FORK,
	SSH,
	MPI,
	PMI,
	SPAWNERS
};

struct job {
	uint32_t ranks, hosts; /* 0 hosts leaves their number to the list or the allocation */
	enum spawner spawner;
	struct gexi_hosts listed;
	bool bind, verbose, dry_run;
	char *exported; /* names, separated by commas */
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
	"  -spawner=KIND   fork: start the ranks here; ssh: on the hosts of GASNET_SSH_SERVERS;\n"
	"                  mpi: with mpirun; pmi: with srun under Slurm, else with mpirun\n"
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

static enum spawner spawner_named(const char *name)
{
	static const char *const names[SPAWNERS] = { "", "fork", "ssh", "mpi", "pmi" };

	for (enum spawner spawner = UNCHOSEN; spawner < SPAWNERS; spawner++)
		if (!strcasecmp(name, names[spawner]))
			return spawner;
	refuse("the spawner must be fork, ssh, mpi or pmi, not '%s'", name);
}

static const char *setting(const char *variable)
{
	const char *value = getenv(variable);

	return value && *value ? value : NULL;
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
			job->spawner = spawner_named(optarg);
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
	if (!job->ranks || optind == argc)
		refuse("give the number of ranks, with -n, and a program");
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

static void add_pair(struct command *command, char *option, const char *value)
{
	add(command, option);
	add(command, text("%s", value));
}

static void add_parameter(struct command *command, char *name, const char *value)
{
	add(command, "--mca");
	add_pair(command, name, value);
}

static void append(char **list, char separator, const char *part)
{
	size_t length = *list ? strlen(*list) : 0;

	*list = realloc(*list, length + strlen(part) + 2);
	if (!*list)
		refuse("out of memory");
	if (length)
		(*list)[length++] = separator;
	memcpy(*list + length, part, strlen(part) + 1);
}

/* mpirun splits them at every space, but ssh takes "Name=value" for "Name value". */
static void add_ssh_options(struct command *command, const char *options)
{
	char *joined = NULL;
	wordexp_t words;

	if (wordexp(options, &words, WRDE_NOCMD))
		refuse("GASNET_SSH_OPTIONS='%s' is not a list of words", options);
	for (size_t i = 0; i < words.we_wordc; i++) {
		char *word = words.we_wordv[i], *space = strchr(word, ' ');

		if (space && i && !strcmp(words.we_wordv[i - 1], "-o") && !strchr(word, '='))
			*space = '=';
		if (strchr(word, ' '))
			refuse("mpirun cannot pass '%s' of GASNET_SSH_OPTIONS on as one word; put "
			       "it in ~/.ssh/config",
			       word);
		append(&joined, ' ', word);
	}
	if (joined)
		add_parameter(command, "plm_rsh_args", joined);
	free(joined);
	wordfree(&words);
}

/* Consecutive ranks share a host, and the first hosts take one more if they do not come out even.
 */
static void add_listed_hosts(struct command *command, const struct job *job)
{
	char *sequence = NULL;

	for (uint32_t host = 0; host < job->hosts; host++)
		for (uint32_t rank = host; rank < job->ranks; rank += job->hosts)
			append(&sequence, ',', job->listed.names[host]);
	add(command, "--host");
	add(command, sequence);
	add_pair(command, "--map-by", "seq");
	if (setting("GASNET_SSH_CMD"))
		add_parameter(command, "plm_rsh_agent", setting("GASNET_SSH_CMD"));
	if (setting("GASNET_SSH_OPTIONS"))
		add_ssh_options(command, setting("GASNET_SSH_OPTIONS"));
	if (setting("GASNET_SSH_REMOTE_PATH"))
		add_pair(command, "--wdir", setting("GASNET_SSH_REMOTE_PATH"));
}

/* The same, on the first of the hosts that mpirun has from its own host file. */
static void add_first_hosts(struct command *command, const struct job *job)
{
	char *sequence = NULL, name[16];

	for (uint32_t host = 0; host < job->hosts; host++) {
		snprintf(name, sizeof(name), "+n%u", host);
		append(&sequence, ',', name);
	}
	add(command, "--host");
	add(command, sequence);
	add_pair(command, "--map-by", "node");
	add_pair(command, "--rank-by", "slot");
}

static void add_srun(struct command *command, const struct job *job)
{
	add(command, "srun");
	if (!setting("SLURM_MPI_TYPE"))
		add(command, "--mpi=pmi2");
	add(command, text("--ntasks=%u", job->ranks));
	if (job->hosts) {
		add(command, text("--nodes=%u", job->hosts));
		add(command, "--distribution=block,NoPack");
	}
	if (!job->bind)
		add(command, "--cpu-bind=none");
}

static void add_mpirun(struct command *command, const struct job *job)
{
	add(command, "mpirun");
	add(command, "-n");
	add(command, text("%u", job->ranks));
	if (job->listed.count)
		add_listed_hosts(command, job);
	else if (job->hosts)
		add_first_hosts(command, job);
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

/* The hosts of Slurm's allocation; 0 outside one. */
static uint32_t allocated_hosts(void)
{
	if (!setting("SLURM_JOB_ID"))
		return 0;
	return count("SLURM_JOB_NUM_NODES", setting("SLURM_JOB_NUM_NODES") ?: "1");
}

static void choose_hosts(struct job *job)
{
	struct gexi_hosts *listed = &job->listed;
	uint32_t available;

	if (!gexi_find_hosts(listed))
		refuse("cannot read %s=%s: %m", listed->variable, getenv(listed->variable));
	if (listed->variable && !listed->count)
		refuse("%s names no host", listed->variable);
	available = listed->count ?: allocated_hosts();
	if (available && job->hosts > available)
		refuse("-N asks for %u hosts, but %s has %u", job->hosts,
		       listed->variable ?: "the allocation", available);
	if (!available && job->spawner == SSH && SPANS_HOSTS)
		refuse("the ssh spawner needs hosts: list them in GASNET_SSH_SERVERS, or use "
		       "-spawner=fork for this one");
	if (available && !SPANS_HOSTS)
		job->hosts = 1;
	if (listed->count && !job->hosts)
		job->hosts = MIN(listed->count, job->ranks);
}

/* A batch script runs on its allocation's first host, but salloc's shell on the login host. */
static bool belongs_here(const struct job *job)
{
	if (job->listed.count) {
		for (uint32_t host = 0; host < job->hosts; host++)
			if (!gexi_is_this_host(job->listed.names[host]))
				return false;
		return true;
	}
	if (!allocated_hosts())
		return job->hosts <= 1;
	return setting("SLURMD_NODENAME") && (job->hosts ?: allocated_hosts()) == 1;
}

static void choose_spawner(struct job *job)
{
	if (job->hosts > 1 && !SPANS_HOSTS)
		refuse("the smp conduit runs on one host; use the ofi conduit for %u", job->hosts);
	if (job->hosts > job->ranks)
		refuse("-N asks for %u hosts, but there are only %u ranks", job->hosts, job->ranks);
	if (job->spawner == FORK && job->hosts > 1)
		refuse("the fork spawner runs on one host, not %u", job->hosts);
	if (job->spawner == FORK || (job->spawner == UNCHOSEN && !SPANS_HOSTS)) {
		job->spawner = FORK;
		return;
	}
	choose_hosts(job);
	if (job->spawner < MPI)
		job->spawner = belongs_here(job) ? FORK : MPI;
	if (job->spawner == PMI && (!allocated_hosts() || job->listed.count))
		job->spawner = MPI;
	if (job->spawner == MPI && job->hosts && !job->listed.count && allocated_hosts() &&
	    (!gexi_find_slurm_hosts(&job->listed) || job->listed.count < job->hosts))
		refuse("'scontrol show hostnames' did not name %u hosts", job->hosts);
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
	job.spawner = spawner_named(spawner ?: "");
	parse(&job, argc, argv);
	choose_spawner(&job);
	if (job.spawner == MPI)
		add_mpirun(&command, &job);
	else if (job.spawner == PMI)
		add_srun(&command, &job);
	else if (job.ranks > GEXI_MAX_LOCAL_RANKS)
		refuse("one host takes up to %d ranks, not %u", GEXI_MAX_LOCAL_RANKS, job.ranks);
	for (int i = optind; i < argc; i++)
		add(&command, argv[i]);

	if (job.verbose) {
		printf("%s: %u ranks:", program_invocation_short_name, job.ranks);
		print(&command);
	}
	if (job.dry_run)
		return 0;
	if (job.spawner == FORK)
		gexi_fork_ranks(job.ranks, job.bind);
	execvp(command.words[0], command.words);
	fprintf(stderr, "%s: cannot run %s: %m\n", program_invocation_short_name, command.words[0]);
	_exit(errno == ENOENT ? 127 : 126);
}
