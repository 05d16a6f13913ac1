/* Reads the list of a job's hosts, from the variables that GASNet's ssh spawner reads. */
#include "launch/hosts.h"

#include <gasnet_tools.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SEPARATORS ", \t\r\n"

static void add_host(struct gexi_hosts *hosts, const char *name)
{
	if (!gasnett_getenv_yesno_withdefault("GASNET_SSH_KEEPDUP", 0))
		for (uint32_t i = hosts->count; i--;)
			if (!strcmp(hosts->names[i], name))
				return;
	hosts->names = reallocarray(hosts->names, hosts->count + 1, sizeof(char *));
	if (!hosts->names || !(hosts->names[hosts->count++] = strdup(name)))
		gasnett_fatalerror_nopos("out of memory");
}

static bool read_list(struct gexi_hosts *hosts, const char *text)
{
	char *copy = strdup(text), *rest = copy, *name;

	while (copy && (name = strtok_r(rest, SEPARATORS, &rest)))
		add_host(hosts, name);
	free(copy);
	return true;
}

/* Grid Engine, and host files made for mpirun, have more columns after the name. */
static void read_lines(struct gexi_hosts *hosts, FILE *file)
{
	char *line = NULL, *name, *rest;
	size_t size = 0;

	while (getline(&line, &size, file) > 0) {
		line[strcspn(line, "#")] = '\0';
		if ((name = strtok_r(line, SEPARATORS, &rest)))
			add_host(hosts, name);
	}
	free(line);
}

static bool read_file(struct gexi_hosts *hosts, const char *path)
{
	FILE *file = fopen(path, "r");

	if (file)
		read_lines(hosts, file);
	return file && !fclose(file);
}

bool gexi_find_slurm_hosts(struct gexi_hosts *hosts)
{
	FILE *output = popen("scontrol show hostnames", "r");

	*hosts = (struct gexi_hosts){ .variable = "SLURM_JOB_NODELIST" };
	if (output)
		read_lines(hosts, output);
	return output && !pclose(output);
}

bool gexi_find_hosts(struct gexi_hosts *hosts)
{
	static const struct {
		const char *variable;
		bool (*read)(struct gexi_hosts *hosts, const char *value);
	} sources[] = {
		{ "GASNET_SSH_NODEFILE", read_file }, { "GASNET_SSH_SERVERS", read_list },
		{ "GASNET_NODEFILE", read_file },     { "PBS_NODEFILE", read_file },
		{ "LSB_HOSTS", read_list },           { "PE_HOSTFILE", read_file },
	};

	*hosts = (struct gexi_hosts){ 0 };
	for (size_t i = 0; i < sizeof(sources) / sizeof(*sources); i++) {
		const char *value = getenv(sources[i].variable);

		if (value && *value) {
			hosts->variable = sources[i].variable;
			return sources[i].read(hosts, value);
		}
	}
	return true;
}

/* Either name may lack the domain. */
bool gexi_is_this_host(const char *name)
{
	char own[HOST_NAME_MAX + 1] = "";
	size_t length;

	gethostname(own, sizeof(own) - 1);
	length = MIN(strlen(own), strlen(name));
	return !strcmp(name, "localhost") || !strcmp(name, "127.0.0.1") ||
	       (!strncasecmp(own, name, length) && strchr(".", own[length] | name[length]));
}
