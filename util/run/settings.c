/* What each stack needs. docs/clients.md gives the same settings for use by hand. */
#include "settings.h"

#include "text.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void settings_add(struct settings *settings, const char *name, const char *value)
{
	settings->list[settings->count++] = (struct setting){ name, value };
}

static void suggest(struct settings *settings, const char *name, const char *value)
{
	const char *own = getenv(name);

	if (!own || !*own)
		settings_add(settings, name, value);
	else if (strcmp(own, value) != 0 && !settings->obstacle)
		settings->obstacle = text_format("you have set %s=%s", name, own);
}

static bool has_provider(const char *folder)
{
	return !access(text_format("%s/libweft-fi.so", folder), R_OK);
}

/* Intel MPI needs its own folders on the path, but finds weft only in the first. Returns that. */
static const char *find_provider(struct settings *settings)
{
	const char *own = getenv("FI_PROVIDER_PATH");
	char *first = text_format("%s", own ? own : "");
	char *rest = first;
	const char *folder;

	while ((folder = strsep(&rest, ":")) && !(*folder && has_provider(folder)))
		continue;
	if (folder == first)
		return folder;
	if (!folder && !has_provider(folder = WEFT_PROVIDER_DIR))
		errx(EXIT_OWN_FAILURE, "libweft-fi.so is neither in %s nor on FI_PROVIDER_PATH",
		     folder);
	settings_add(settings, "FI_PROVIDER_PATH",
		     own && *own ? text_format("%s:%s", folder, own) : folder);
	return folder;
}

size_t settings_find_parameter(char *const *command, const char *name)
{
	for (size_t at = 1; command[at] && command[at + 1] && command[at + 2]; at++) {
		const char *option = command[at] + strspn(command[at], "-");

		if (option != command[at] && !strcmp(command[at + 1], name) &&
		    (!strcmp(option, "mca") || !strcmp(option, "gmca")))
			return at + 2;
	}
	return 0;
}

/* The user's own file counts as a choice. The system's does not: Debian's shuts libfabric out. */
static const char *parameter_in_file(const char *name)
{
	FILE *file =
		getenv("HOME")
			? fopen(text_format("%s/.openmpi/mca-params.conf", getenv("HOME")), "re")
			: NULL;
	char key[64], value[256];
	const char *found = NULL;
	char *line = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0)
		if (sscanf(line, " %63[^ \t=] = %255[^\n]", key, value) == 2 && !strcmp(key, name))
			found = text_format("%s", value);
	free(line);
	if (file)
		fclose(file);
	return found;
}

/* What the user has given one of Open MPI's parameters, or NULL. */
static const char *own_parameter(char *const *command, const char *name)
{
	const char *variable = getenv(text_format("OMPI_MCA_%s", name));
	size_t at = settings_find_parameter(command, name);

	return at ? command[at] : variable ? variable : parameter_in_file(name);
}

static void suggest_parameter(struct settings *settings, char *const *command, const char *name,
			      const char *value)
{
	if (!own_parameter(command, name))
		settings_add(settings, text_format("OMPI_MCA_%s", name), value);
}

/* A component refuses any release but the one that it was built for, whose name it holds. */
static const char *find_components(const struct stack *stack, const char *provider_folder)
{
	const char *dot = strchr(stack->release, '.');
	int series = dot ? (int)(dot + 1 + strcspn(dot + 1, ".") - stack->release) : 0;
	const char *folder = text_format("%s/weft/openmpi-%.*s", text_folder(provider_folder),
					 series, stack->release);
	const char *name = text_format("Open MPI v%s", stack->release);
	FILE *file = fopen(text_format("%s/mca_pml_weft.so", folder), "re");
	bool fits = false;
	char *string = NULL;
	size_t size = 0;

	while (file && !fits && getdelim(&string, &size, '\0', file) > 0)
		fits = strlen(string) >= strlen(name) &&
		       !strcmp(string + strlen(string) - strlen(name), name);
	free(string);
	if (file)
		fclose(file);
	return fits ? folder : NULL;
}

/* The path replaces Open MPI's own, so that must be on it too. */
static bool load_components(struct settings *settings, const struct stack *stack,
			    char *const *command, const char *folder)
{
	const char *path;

	if (!folder || settings_find_parameter(command, "mca_base_component_path"))
		return false;
	path = text_after(text_output_of((char *[]){ stack->info, "--parsable", "--param", "mca",
						     "base", "--level", "9", NULL }),
			  "mca_base_component_path:value:", "\n");
	if (!path)
		return false;
	path = text_after(path + (*path == '"'), "", "\"");
	if (!strstr(path, folder))
		settings_add(settings, "OMPI_MCA_mca_base_component_path",
			     text_format("%s:%s", folder, path));
	suggest_parameter(settings, command, "coll_weft_priority", "90");
	return true;
}

/* weft's own components are the fastest way, and pml cm with mtl ofi is the next. */
static void choose_for_open_mpi(struct settings *settings, const struct stack *stack,
				char *const *command, const char *provider_folder)
{
	const char *pml = own_parameter(command, "pml");
	const char *mtl = own_parameter(command, "mtl");

	if ((pml ? !strcmp(pml, "weft") : !mtl || *mtl == '^') &&
	    load_components(settings, stack, command, find_components(stack, provider_folder))) {
		suggest_parameter(settings, command, "pml", "weft");
		return;
	}
	suggest_parameter(settings, command, "mtl_ofi_provider_include", "weft");
	if (pml && strcmp(pml, "cm") != 0) {
		settings->obstacle = text_format("you have set Open MPI's pml to %s", pml);
	} else if (mtl && strcmp(mtl, "ofi") != 0) {
		settings->obstacle = text_format("you have set Open MPI's mtl to %s", mtl);
	} else {
		suggest_parameter(settings, command, "pml", "cm");
		suggest_parameter(settings, command, "mtl", "ofi");
	}
}

void settings_choose(struct settings *settings, const struct stack *stack, char *const *command)
{
	const char *provider = getenv("FI_PROVIDER");
	const char *folder = find_provider(settings);

	if (provider && *provider && !strcasestr(provider, "weft") != (*provider == '^')) {
		settings->obstacle = text_format("you have set FI_PROVIDER=%s", provider);
		return;
	}
	if (!provider || !*provider)
		settings_add(settings, "FI_PROVIDER", "weft");
	/* Sandia OpenSHMEM starts under any launcher. */
	suggest(settings, "SHMEM_OFI_PROVIDER", "weft");
	if (stack->lacks_libfabric) {
		settings->obstacle =
			"this MPICH was built without libfabric (--with-device=ch4:ofi)";
	} else if (stack->kind == STACK_OPEN_MPI) {
		choose_for_open_mpi(settings, stack, command, folder);
	} else if (stack->kind == STACK_MPICH) {
		suggest(settings, "MPIR_CVAR_CH4_NETMOD", "ofi");
		suggest(settings, "MPIR_CVAR_NOLOCAL", "1");
	} else if (stack->kind == STACK_INTEL_MPI) {
		suggest(settings, "I_MPI_FABRICS", "ofi");
	} else if (!settings->obstacle) {
		settings->obstacle = "no MPI library was recognised";
	}
}
