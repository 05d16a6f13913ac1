/* What the cases share: a failed check ends the job, and data is a function of a seed. */
#ifndef SHIM_OMPI_TESTS_CHECK_H
#define SHIM_OMPI_TESTS_CHECK_H

#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <weft/compiler.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

/* In MPI_COMM_WORLD, and the neighbours on a ring of its ranks. */
extern int rank, size, next, previous;

_Noreturn void fail(const char *file, int line, const char *condition);

int value_at(int seed, size_t index);
/* The caller frees them. One more than `count` is there, to show an overrun. */
int *values(int seed, size_t count);
bool are_values(const int *data, int seed, size_t count);
int count_of(const MPI_Status *status, MPI_Datatype type);
int class_of(int error);
/* Every other int, with the extent of twice as many. */
MPI_Datatype every_other(int count);

#endif
