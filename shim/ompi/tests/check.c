/* The helpers of the cases. */
#include "check.h"

#include <stdio.h>
#include <unistd.h>

int rank, size, next, previous;

void fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "rank %d: %s:%d: failed: %s\n", rank, file, line, condition);
	_exit(1);
}

int value_at(int seed, size_t index)
{
	return (int)(((size_t)seed * 7919 + index * 31) % 1000003);
}

int *values(int seed, size_t count)
{
	int *data = malloc((count + 1) * sizeof(int));

	CHECK(data);
	for (size_t i = 0; i <= count; i++)
		data[i] = value_at(seed, i);
	return data;
}

bool are_values(const int *data, int seed, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (data[i] != value_at(seed, i))
			return false;
	return true;
}

int count_of(const MPI_Status *status, MPI_Datatype type)
{
	int count;

	MPI_Get_count(status, type, &count);
	return count;
}

int class_of(int error)
{
	MPI_Error_class(error, &error);
	return error;
}

MPI_Datatype every_other(int count)
{
	MPI_Datatype vector, resized;

	MPI_Type_vector(count, 1, 2, MPI_INT, &vector);
	MPI_Type_create_resized(vector, 0, (MPI_Aint)sizeof(int) * 2 * count, &resized);
	MPI_Type_commit(&resized);
	MPI_Type_free(&vector);
	return resized;
}
