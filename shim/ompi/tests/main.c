/* Runs the cases that its arguments name. MPI allows threads if the first is `threads`. */
#include "cases.h"
#include "check.h"

#include <stdio.h>

#define ENTRY(name) { #name, test_##name },

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = { CASES(ENTRY) };

int main(int argc, char **argv)
{
	int level =
		argc > 1 && !strcmp(argv[1], "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
	int provided;

	MPI_Init_thread(&argc, &argv, level, &provided);
	CHECK(provided == level);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &size);
	next = (rank + 1) % size;
	previous = (rank + size - 1) % size;
	for (int i = 1; i < argc; i++) {
		size_t found = 0;

		while (strcmp(cases[found].name, argv[i]) != 0)
			CHECK(++found < weft_array_size(cases));
		cases[found].run();
		MPI_Barrier(WORLD);
		if (!rank)
			printf("passed: %s\n", argv[i]);
		fflush(stdout);
	}
	return MPI_Finalize();
}
