/* An MPI program that checks every byte that it moves. It needs at least two ranks. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST (4 << 20)
#define WINDOW 32

static const int sizes[] = {
	0, 1, 8, 40, 41, 256, 257, 4096, 8193, 16385, 65537, 1 << 20, LARGEST
};
static int rank, ranks, next, previous;
static uint8_t outgoing[LARGEST], incoming[LARGEST];
static long long checked_bytes;

#define REQUIRE(condition) require(condition, #condition, __LINE__)

static void require(int holds, const char *condition, int line)
{
	if (holds)
		return;
	fprintf(stderr, "mpi-check: rank %d, line %d: false: %s\n", rank, line, condition);
	MPI_Abort(MPI_COMM_WORLD, 1);
}

static uint8_t byte_at(int index, int seed)
{
	return ((uint32_t)index + (uint32_t)seed * 0x51ed27) * 0x9e3779b1U >> 24;
}

static void fill(uint8_t *bytes, int size, int seed)
{
	for (int index = 0; index < size; index++)
		bytes[index] = byte_at(index, seed);
}

static void verify(const uint8_t *bytes, int size, int seed)
{
	int wrong = 0;

	for (int index = 0; index < size; index++)
		wrong += bytes[index] != byte_at(index, seed);
	REQUIRE(wrong == 0);
	checked_bytes += size;
}

static int count_of(const MPI_Status *status)
{
	int count;

	MPI_Get_count(status, MPI_BYTE, &count);
	return count;
}

/* Passes a message round the ring, to a posted receive, a probe, or a matched probe. */
static void pass_round(int size, int tag)
{
	MPI_Request request;
	MPI_Message message;
	MPI_Status status;

	fill(outgoing, size, tag + rank);
	if (tag % 3 == 0)
		MPI_Issend(outgoing, size, MPI_BYTE, next, tag, MPI_COMM_WORLD, &request);
	else
		MPI_Isend(outgoing, size, MPI_BYTE, next, tag, MPI_COMM_WORLD, &request);
	if (tag % 3 == 1) {
		MPI_Probe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &status);
		REQUIRE(count_of(&status) == size);
	}
	if (tag % 3 == 2) {
		MPI_Mprobe(previous, MPI_ANY_TAG, MPI_COMM_WORLD, &message, &status);
		MPI_Mrecv(incoming, LARGEST, MPI_BYTE, &message, &status);
	} else {
		MPI_Recv(incoming, LARGEST, MPI_BYTE, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &status);
	}
	REQUIRE(status.MPI_SOURCE == previous && status.MPI_TAG == tag &&
		count_of(&status) == size);
	verify(incoming, size, tag + previous);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Small and large messages under one tag must arrive in the order sent. */
static void keep_order(void)
{
	const int room = LARGEST / WINDOW;
	MPI_Request requests[WINDOW];
	MPI_Status status;

	for (int index = 0; index < WINDOW; index++) {
		fill(outgoing + index * room, room, index);
		MPI_Isend(outgoing + index * room, index % 2 ? room : index, MPI_BYTE, next, 0,
			  MPI_COMM_WORLD, &requests[index]);
	}
	for (int index = 0; index < WINDOW; index++) {
		MPI_Recv(incoming, room, MPI_BYTE, previous, 0, MPI_COMM_WORLD, &status);
		REQUIRE(count_of(&status) == (index % 2 ? room : index));
		verify(incoming, count_of(&status), index);
	}
	MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
}

static void cancel_and_truncate(void)
{
	MPI_Request request;
	MPI_Status status;
	int cancelled, class;

	MPI_Irecv(incoming, 8, MPI_BYTE, previous, 999, MPI_COMM_WORLD, &request);
	MPI_Cancel(&request);
	MPI_Wait(&request, &status);
	MPI_Test_cancelled(&status, &cancelled);
	REQUIRE(cancelled);

	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	MPI_Isend(outgoing, 100, MPI_BYTE, next, 998, MPI_COMM_WORLD, &request);
	MPI_Error_class(MPI_Recv(incoming, 10, MPI_BYTE, previous, 998, MPI_COMM_WORLD, &status),
			&class);
	REQUIRE(class == MPI_ERR_TRUNCATE);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

static void collectives(int size)
{
	int share = size / ranks, root = size % ranks;

	fill(incoming, size, rank);
	MPI_Bcast(incoming, size, MPI_BYTE, root, MPI_COMM_WORLD);
	verify(incoming, size, root);
	for (int peer = 0; peer < ranks; peer++)
		fill(outgoing + peer * share, share, rank * ranks + peer);
	MPI_Alltoall(outgoing, share, MPI_BYTE, incoming, share, MPI_BYTE, MPI_COMM_WORLD);
	for (int peer = 0; peer < ranks; peer++)
		verify(incoming + peer * share, share, peer * ranks + rank);
}

int main(int argc, char **argv)
{
	const int size_count = sizeof(sizes) / sizeof(sizes[0]);
	long long total;
	int sum;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	REQUIRE(ranks >= 2);
	next = (rank + 1) % ranks;
	previous = (rank + ranks - 1) % ranks;
	for (int tag = 0; tag < 3 * size_count; tag++)
		pass_round(sizes[tag / 3], tag);
	keep_order();
	cancel_and_truncate();
	for (int index = 0; index < size_count; index++)
		collectives(sizes[index]);
	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	REQUIRE(sum == ranks * (ranks - 1) / 2);
	MPI_Reduce(&checked_bytes, &total, 1, MPI_LONG_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
	if (rank == 0)
		printf("mpi-check: %d ranks, %lld bytes checked, ok\n", ranks, total);
	MPI_Finalize();
	return 0;
}
