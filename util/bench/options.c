/* Reads and checks the command line. */
#include "options.h"

#include "bare.h"
#include "catalogue.h"
#include "goals.h"
#include "sizes.h"

#include <ctype.h>
#include <fnmatch.h>
#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#define EXIT_USAGE 2
#define MAX_WORKS 32

/* A pattern is measured once for each combination of these. */
struct variants {
	const char *sizes; /* NULL for the pattern's own */
	double works[MAX_WORKS];
	size_t work_count;
};

static const char usage[] =
	"Usage: weft-bench [OPTION]... [PATTERN]...\n"
	"       weft-bench [OPTION]... goals|tcp-goals [ROW]...\n"
	"Times communication on libfabric providers and UCX, side by side, checking the data.\n"
	"The default patterns are latency and stream. A ROW is a name's beginning, or a glob.\n"
	"\n"
	"  -p, --providers LIST    libfabric providers, or ucx (weft,shm; across hosts "
	"weft,verbs\n"
	"                          or weft,tcp);\n"
	"                          NAME/VARIABLE=VALUE adds a setting, as weft-nocma does\n"
	"  -s, --sizes LIST        such as 8,200,6K or 0:1M, or 1K:64K:4 for 4 steps to double\n"
	"  -n, --ranks N           ranks to fork (2); mpirun or srun can start them instead\n"
	"  -t, --time SECONDS      for each size, over all passes (0.6)\n"
	"      --passes N          visits to each size, to meet more placements (2)\n"
	"      --timeout SECONDS   after which a silent provider is given up (60)\n"
	"  -w, --window N          operations in flight, up to 4 MiB of them (64)\n"
	"      --depth N           of the posted or unexpected queue (900)\n"
	"      --work LIST         computation to overlap, in transfer times, such as 0.5,1,2 (4)\n"
	"      --touch             write every byte before sending, and read it on arrival\n"
	"      --offset BYTES      misalign the buffers\n"
	"      --iovecs N          send and receive each message in N pieces\n"
	"      --memory KIND       the target of RMA and atomics: heap or shareable (heap)\n"
	"      --api KIND          tagged, untagged or multi-receive (tagged)\n"
	"      --completion KIND   poll, block or counter (poll)\n"
	"      --thread-safe       ask for FI_THREAD_SAFE\n"
	"      --transmit-complete do not ask for delivery completion of RMA\n"
	"      --csv FILE, --json FILE, --svg FILE    - is standard output; --svg needs gnuplot\n"
	"  -h, --help, --version\n"
	"\n"
	"Patterns:\n";

enum long_option {
	OPTION_CSV = 256, /* in the order of enum output */
	OPTION_JSON,
	OPTION_SVG,
	OPTION_PASSES,
	OPTION_TIMEOUT,
	OPTION_DEPTH,
	OPTION_WORK,
	OPTION_TOUCH,
	OPTION_OFFSET,
	OPTION_IOVECS,
	OPTION_MEMORY,
	OPTION_API,
	OPTION_COMPLETION,
	OPTION_THREAD_SAFE,
	OPTION_TRANSMIT_COMPLETE,
	OPTION_VERSION,
};

static const struct option long_options[] = {
	{ "providers", required_argument, NULL, 'p' },
	{ "sizes", required_argument, NULL, 's' },
	{ "ranks", required_argument, NULL, 'n' },
	{ "time", required_argument, NULL, 't' },
	{ "window", required_argument, NULL, 'w' },
	{ "help", no_argument, NULL, 'h' },
	{ "csv", required_argument, NULL, OPTION_CSV },
	{ "json", required_argument, NULL, OPTION_JSON },
	{ "svg", required_argument, NULL, OPTION_SVG },
	{ "passes", required_argument, NULL, OPTION_PASSES },
	{ "timeout", required_argument, NULL, OPTION_TIMEOUT },
	{ "depth", required_argument, NULL, OPTION_DEPTH },
	{ "work", required_argument, NULL, OPTION_WORK },
	{ "touch", no_argument, NULL, OPTION_TOUCH },
	{ "offset", required_argument, NULL, OPTION_OFFSET },
	{ "iovecs", required_argument, NULL, OPTION_IOVECS },
	{ "memory", required_argument, NULL, OPTION_MEMORY },
	{ "api", required_argument, NULL, OPTION_API },
	{ "completion", required_argument, NULL, OPTION_COMPLETION },
	{ "thread-safe", no_argument, NULL, OPTION_THREAD_SAFE },
	{ "transmit-complete", no_argument, NULL, OPTION_TRANSMIT_COMPLETE },
	{ "version", no_argument, NULL, OPTION_VERSION },
	{ 0 },
};

static _Noreturn void leave(int status)
{
	job_finish();
	exit(status);
}

static _Noreturn __attribute__((format(printf, 1, 2))) void reject(const char *format, ...)
{
	va_list arguments;

	if (!job.rank) {
		va_start(arguments, format);
		fputs("weft-bench: ", stderr);
		vfprintf(stderr, format, arguments);
		fputs("\nTry 'weft-bench --help'.\n", stderr);
		va_end(arguments);
	}
	leave(EXIT_USAGE);
}

static void print_rows(const char *title, const struct goal *table)
{
	fputs(title, stdout);
	for (const struct goal *goal = table; goal->name; goal++)
		printf("%s%s", (goal - table) % 4 ? " " : "\n  ", goal->name);
}

static _Noreturn void print_help(void)
{
	fputs(usage, stdout);
	for (const struct pattern *pattern = patterns; pattern->name; pattern++)
		printf("  %-16s%s\n", pattern->name, pattern->summary);
	print_rows("\nRows of the goals:", goals);
	print_rows("\nRows of tcp-goals:", tcp_goals);
	putchar('\n');
	leave(EXIT_SUCCESS);
}

static double number(const char *option, double least, double most)
{
	char *end;
	double value = strtod(optarg, &end);

	if (end == optarg || end[strspn(end, " \t\r")] || !(value >= least && value <= most))
		reject("--%s takes a number from %g to %g, not '%s'", option, least, most, optarg);
	return value;
}

/* A bare number is in seconds. */
static double seconds(const char *option, double least, double most)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "", 1 },   { "s", 1 },    { "ms", 1e-3 },
		      { "m", 60 }, { "min", 60 }, { "h", 3600 } };
	char *end, unit[8] = "";
	double value = strtod(optarg, &end);
	int words = sscanf(end, "%7s %c", unit, &(char){ 0 });

	for (size_t i = 0; end != optarg && words < 2 && i < sizeof(units) / sizeof(*units); i++) {
		double time = value * units[i].seconds;

		if (!strcasecmp(unit, units[i].name) && time >= least && time <= most)
			return time;
	}
	reject("--%s takes %g to %g seconds, such as 2, 1.5s or 1m, not '%s'", option, least, most,
	       optarg);
}

static unsigned whole_number(const char *option, unsigned least, unsigned most)
{
	double value = number(option, least, most);

	if (value != floor(value))
		reject("--%s takes a whole number, not '%s'", option, optarg);
	return (unsigned)value;
}

/* Returns the position of the argument among `choices`, which are separated by ", ". */
static unsigned choice(const char *option, const char *choices)
{
	const char *name = choices;

	for (unsigned position = 0; *name; position++) {
		size_t length = strcspn(name, ",");

		if (length == strlen(optarg) && !strncasecmp(name, optarg, length))
			return position;
		name += length + strspn(name + length, ", ");
	}
	reject("--%s takes one of %s, not '%s'", option, choices, optarg);
}

static void read_works(struct variants *variants)
{
	variants->work_count = 0;
	for (char *rest = optarg; rest;) {
		if (variants->work_count == MAX_WORKS)
			reject("--work takes at most %d factors", MAX_WORKS);
		optarg = strsep(&rest, ",");
		variants->works[variants->work_count++] = number("work", 0.01, 1000);
	}
}

static void add_backend(struct sampling *sampling, char *label)
{
	static char *const shorthands[][3] = {
		{ "shm-nocma", "shm", "FI_SHM_DISABLE_CMA=1" },
		{ "weft-nocma", "weft", "FI_WEFT_CMA=0" },
		{ "weft-tcp", "weft", "FI_WEFT_TRANSPORTS=tcp" },
	};
	static char names[MAX_BACKENDS][64];
	unsigned index = sampling->backend_count++;
	size_t length = strcspn(label, "/");

	if (index == MAX_BACKENDS)
		reject("at most %d providers can be compared", MAX_BACKENDS);
	if (!length || length >= sizeof(*names) || (label[length] && !strchr(label + length, '=')))
		reject("'%s' is neither PROVIDER nor PROVIDER/VARIABLE=VALUE", label);
	for (size_t i = 0; i < length; i++)
		names[index][i] = label[i] = (char)tolower((unsigned char)label[i]);
	sampling->backends[index] = label;
	sampling->providers[index] = names[index];
	sampling->settings[index] = label[length] ? label + length + 1 : NULL;
	for (size_t i = 0; i < sizeof(shorthands) / sizeof(*shorthands); i++) {
		if (strcmp(label, shorthands[i][0]) != 0)
			continue;
		sampling->providers[index] = shorthands[i][1];
		sampling->settings[index] = shorthands[i][2];
	}
	if (sampling->settings[index] && job.fixed_ranks)
		reject("'%s' needs ranks of its own; give the launcher its setting instead", label);
}

static void split_providers(char *list, struct sampling *sampling)
{
	char *rest;

	for (char *label = strtok_r(list, ", ", &rest); label; label = strtok_r(NULL, ", ", &rest))
		add_backend(sampling, label);
	if (!sampling->backend_count)
		reject("--providers names none");
}

static void read_workload_option(int option, struct workload *workload)
{
	switch (option) {
	case 'n':
		workload->ranks = whole_number("ranks", 2, JOB_MAX_RANKS);
		break;
	case 'w':
		workload->window = whole_number("window", 1, 65536);
		break;
	case OPTION_DEPTH:
		workload->depth = whole_number("depth", 0, 1000000);
		break;
	case OPTION_TOUCH:
		workload->touched = true;
		break;
	case OPTION_OFFSET:
		workload->offset = whole_number("offset", 0, 4095);
		break;
	case OPTION_IOVECS:
		workload->route.iovecs = whole_number("iovecs", 1, CHANNEL_MAX_IOVECS);
		break;
	case OPTION_MEMORY:
		workload->route.shareable = choice("memory", "heap, shareable");
		break;
	case OPTION_API:
		workload->route.api = choice("api", "tagged, untagged, multi-receive");
		break;
	case OPTION_COMPLETION:
		workload->route.completion = choice("completion", "poll, block, counter");
		break;
	case OPTION_THREAD_SAFE:
		workload->route.thread_safe = true;
		break;
	case OPTION_TRANSMIT_COMPLETE:
		workload->route.transmit_complete = true;
		break;
	default:
		fputs("Try 'weft-bench --help'.\n", stderr);
		leave(EXIT_USAGE);
	}
}

static void check_route(const struct workload *workload)
{
	const struct pattern *pattern = workload->pattern;
	const struct route *route = &workload->route;

	if (route->api != API_TAGGED &&
	    (!(pattern->traits & TRAIT_ANY_API) || workload->ranks != 2 || route->iovecs))
		reject("--api applies to latency and stream, on 2 ranks without --iovecs");
	if (route->completion != COMPLETION_POLL &&
	    (route->api == API_MULTI_RECEIVE || pattern->traits & TRAIT_THREADED))
		reject("--completion applies neither to multi-receive nor to threads");
	if (route->iovecs && pattern->access != ACCESS_NONE)
		reject("--iovecs applies to messages, not to %s", pattern->name);
}

static void add_workload(struct options *options, const struct workload *workload)
{
	double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
	double needed =
		(double)sampler_footprint(workload) * (job.fixed_ranks ? 1 : workload->ranks);
	const struct pattern *pattern = workload->pattern;
	struct results *results = &options->results;

	check_route(workload);
	if (pattern->access == ACCESS_ATOMIC &&
	    (!workload->size || workload->size % 8 || workload->offset))
		reject("%s takes multiples of 8 bytes, and no --offset", pattern->name);
	if (pattern->access != ACCESS_NONE)
		needed *= 1 + options->sampling.backend_count / 2.0;
	if (needed > installed * 0.8)
		reject("%s at %zu bytes needs %.0f GiB, and this host has %.0f", pattern->name,
		       workload->size, ldexp(needed, -30), ldexp(installed, -30));

	results->measurements = reallocarray(results->measurements, results->count + 1,
					     sizeof(*results->measurements));
	if (!results->measurements)
		job_fail("out of memory");
	results->measurements[results->count++] = (struct measurement){ .workload = *workload };
}

static void add_pattern(struct options *options, struct workload workload, const char *name,
			const struct variants *variants)
{
	const char *size_list = variants->sizes, *problem;
	struct sizes sizes;
	size_t work_count;

	workload.pattern = pattern_find(name);
	if (!workload.pattern)
		reject("there is no pattern '%s'", name);
	if (!size_list || workload.pattern->traits & TRAIT_ONE_WORD)
		size_list = workload.pattern->sizes;
	problem = sizes_parse(size_list, &sizes);
	if (problem)
		reject("--sizes '%s': %s", size_list, problem);
	work_count = workload.pattern->traits & TRAIT_COMPUTES ? variants->work_count : 1;
	for (size_t i = 0; i < work_count * sizes.count; i++) {
		workload.work = variants->works[i / sizes.count];
		workload.size = sizes.values[i % sizes.count];
		add_workload(options, &workload);
	}
}

static void add_goals(struct options *options, const struct workload *settings, const char *row)
{
	size_t before = options->results.count;
	bool exact = false;

	for (const struct goal *goal = options->table; goal->name; goal++)
		exact |= !fnmatch(row, goal->name, FNM_CASEFOLD);
	for (const struct goal *goal = options->table; goal->name; goal++) {
		struct workload workload = *settings;

		if (exact ? fnmatch(row, goal->name, FNM_CASEFOLD) != 0
			  : strncasecmp(row, goal->name, strlen(row)) != 0)
			continue;
		goal_workload(goal, &workload);
		add_workload(options, &workload);
	}
	if (options->results.count == before)
		reject("no row of the goals matches '%s'", row);
}

static void add_words(struct options *options, const struct workload *settings,
		      const struct variants *variants, char **words)
{
	options->goals =
		options->table == tcp_goals || (words[0] && !strcasecmp(words[0], "goals"));
	if (options->goals && variants->sizes)
		reject("the goals have their own sizes");
	if (options->goals && !*++words)
		add_goals(options, settings, "*");
	if (!options->goals && !*words) {
		add_pattern(options, *settings, "latency", variants);
		add_pattern(options, *settings, "stream", variants);
	}
	for (; *words; words++) {
		if (options->goals)
			add_goals(options, settings, *words);
		else
			add_pattern(options, *settings, *words, variants);
	}
}

static char *usual_providers(bool over_tcp)
{
	static char within_host[] = "weft,shm", by_rdma[] = "weft,verbs", by_tcp[] = "weft,tcp";
	static char for_tcp_goals[] = "weft,tcp,tcp;ofi_rxm," BARE_BACKEND;
	bool has_device = !access("/dev/infiniband/rdma_cm", F_OK);

	if (job.hosts <= 1)
		return over_tcp ? for_tcp_goals : within_host;
	job_broadcast(&has_device, sizeof(has_device));
	return has_device && !over_tcp ? by_rdma : by_tcp;
}

void options_parse(int argc, char **argv, struct options *options)
{
	struct workload settings = { .window = 64, .depth = 900 };
	struct sampling *sampling = &options->sampling;
	char *providers = NULL;
	struct variants variants = { .works = { 4 }, .work_count = 1 };
	bool over_tcp;
	int option;

	*options = (struct options){ .sampling = { .seconds = 0.6, .patience = 60 },
				     .results.sampling = sampling,
				     .passes = 2 };
	while ((option = getopt_long(argc, argv, "p:s:n:t:w:h", long_options, NULL)) != -1) {
		switch (option) {
		case 'p':
			providers = optarg;
			break;
		case 's':
			variants.sizes = optarg;
			break;
		case 't':
			sampling->seconds = seconds("time", 0, 3600);
			break;
		case OPTION_WORK:
			read_works(&variants);
			break;
		case OPTION_PASSES:
			options->passes = whole_number("passes", 1, 1000);
			break;
		case OPTION_TIMEOUT:
			sampling->patience = (unsigned)ceil(seconds("timeout", 1, 86400));
			break;
		case OPTION_CSV:
		case OPTION_JSON:
		case OPTION_SVG:
			options->paths[option - OPTION_CSV] = optarg;
			break;
		case OPTION_VERSION:
			puts("weft-bench " PACKAGE_VERSION);
			leave(EXIT_SUCCESS);
		case 'h':
			print_help();
		default:
			read_workload_option(option, &settings);
		}
	}
	over_tcp = argv[optind] && !strcasecmp(argv[optind], "tcp-goals");
	options->table = over_tcp ? tcp_goals : goals;
	/* In the same processes as its peers, weft meets the same placements. */
	if (over_tcp)
		setenv("FI_WEFT_TRANSPORTS", "tcp", 1);
	split_providers(providers ? providers : usual_providers(over_tcp), sampling);
	for (unsigned backend = 1; backend < sampling->backend_count; backend++)
		if (!strcmp(sampling->providers[backend], BARE_BACKEND))
			settings.bare = backend;
	sampling->seconds /= options->passes;
	if (job.fixed_ranks == 1 ||
	    (job.fixed_ranks && settings.ranks && settings.ranks != job.fixed_ranks))
		reject("the launcher must start at least 2 ranks, and as many as --ranks says");
	if (!settings.ranks)
		settings.ranks = job.fixed_ranks ? job.fixed_ranks : 2;
	add_words(options, &settings, &variants, argv + optind);
}
