/* A launcher that comes with an MPI says which. Under any other, the program's libraries do. */
#include "stack.h"

#include "text.h"

#include <stdlib.h>
#include <string.h>

static const char *const launchers[] = {
	"mpirun", "mpiexec", "orterun", "oshrun", "shmemrun", NULL
};

/* `folder` may hold its ompi_info. */
static struct stack describe_open_mpi(const char *folder, const char *release)
{
	char *info = text_find_program(text_format("%s/ompi_info", folder));

	if (!info)
		info = "ompi_info";
	if (!release)
		release = text_after(text_output_of((char *[]){ info, "--version", NULL }),
				     "Open MPI v", "\n");
	return (struct stack){ .kind = release ? STACK_OPEN_MPI : STACK_UNKNOWN,
			       .release = release,
			       .info = info };
}

static struct stack describe_mpich(const char *version)
{
	const char *device = text_after(version, "--with-device=", "' \n");

	return (struct stack){ .kind = STACK_MPICH,
			       .lacks_libfabric = device && strcmp(device, "ch4") != 0 &&
						  !strstr(device, "ofi") };
}

static struct stack ask_launcher(const char *name)
{
	char *launcher = text_find_program(name);
	const char *version =
		launcher ? text_output_of((char *[]){ launcher, "--version", NULL }) : "";
	const char *release = text_after(version, "(Open MPI) ", "\n");
	struct stack stack = { .kind = STACK_UNKNOWN };

	if (!release)
		release = text_after(version, "(OpenRTE) ", "\n");
	if (release) {
		stack = describe_open_mpi(text_folder(launcher), release);
		stack.needs_exports = true;
	} else if (strstr(version, "Intel(R) MPI")) {
		stack.kind = STACK_INTEL_MPI;
	} else if (strstr(version, "HYDRA build details")) {
		stack = describe_mpich(version);
	}
	return stack;
}

static struct stack ask_program(char *program)
{
	const char *libraries = text_output_of((char *[]){ "ldd", program, NULL });
	const char *opal = strstr(libraries, "libopen-pal.so");
	const char *path = opal ? text_after(opal, "=> ", "(\n") : NULL;

	if (path)
		return describe_open_mpi(text_format("%s/../bin", text_folder(path)), NULL);
	/* Intel MPI has MPICH's library name, and its set-up script sets I_MPI_ROOT. */
	if (strstr(libraries, "libmpi.so") || strstr(libraries, "libmpich.so"))
		return (struct stack){ .kind = getenv("I_MPI_ROOT") ? STACK_INTEL_MPI : STACK_MPICH,
				       .lacks_libfabric = strstr(libraries, "libucp.so") &&
							  !strstr(libraries, "libfabric.so") };
	return (struct stack){ .kind = STACK_UNKNOWN };
}

struct stack stack_recognise(char *const *command)
{
	const char *name = strrchr(command[0], '/') ? strrchr(command[0], '/') + 1 : command[0];
	struct stack stack = { .kind = STACK_UNKNOWN };

	/* Anything else might start a job when asked for its version. */
	for (const char *const *known = launchers; *known; known++)
		if (!strncmp(name, *known, strlen(*known)))
			stack = ask_launcher(command[0]);
	if (stack.kind != STACK_UNKNOWN)
		return stack;
	for (char *const *word = command; *word && stack.kind == STACK_UNKNOWN; word++) {
		char *program = **word == '-' ? NULL : text_find_program(*word);

		if (program)
			stack = ask_program(program);
	}
	/* An interpreter loads its MPI later, and most likely the one that is on PATH. */
	if (stack.kind == STACK_UNKNOWN)
		stack = ask_launcher("mpiexec");
	stack.needs_exports = false;
	return stack;
}
