/* A message carries its round's number at both ends, and a touched one in every word. */
#include "rows.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define WINDOW 64
#define LARGE_WINDOW 4
#define BLOCKS 4000
#define STEPS 500
#define WORK 50000

static int rank, peer;
static double *out, *in, stamp;
static MPI_Datatype strided;

static void require(bool is_right)
{
	if (is_right)
		return;
	fprintf(stderr, "rank %d received wrong data\n", rank);
	MPI_Abort(WORLD, 1);
}

static int words_in(size_t size)
{
	return (int)(size / sizeof(double));
}

static void mark(double *buffer, size_t size)
{
	buffer[0] = buffer[words_in(size) - 1] = stamp;
}

static void check(const double *buffer, size_t size, double expected)
{
	require(buffer[0] == expected && buffer[words_in(size) - 1] == expected);
}

static void bounce(size_t size, bool is_synchronous, bool probes)
{
	MPI_Status status = { .MPI_SOURCE = peer };

	stamp++;
	for (int turn = 0; turn < 2; turn++) {
		if (turn == rank) {
			mark(out, size);
			(is_synchronous ? MPI_Ssend : MPI_Send)(out, (int)size, MPI_BYTE, peer, 0,
								WORLD);
			continue;
		}
		if (probes)
			MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
		MPI_Recv(in, (int)size, MPI_BYTE, status.MPI_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
		check(in, size, stamp);
	}
}

static void latency(size_t size)
{
	bounce(size, false, false);
}

static void synchronous(size_t size)
{
	bounce(size, true, false);
}

static void probe(size_t size)
{
	bounce(size, false, true);
}

static void stream(size_t size)
{
	int window = size > sizeof(double) ? LARGE_WINDOW : WINDOW;
	MPI_Request requests[WINDOW];

	stamp++;
	mark(out, size);
	for (int i = 0; i < window; i++)
		if (rank)
			MPI_Irecv((char *)in + i * size, (int)size, MPI_BYTE, peer, 0, WORLD,
				  &requests[i]);
		else
			MPI_Isend(out, (int)size, MPI_BYTE, peer, 0, WORLD, &requests[i]);
	MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
	if (rank) {
		MPI_Send(NULL, 0, MPI_BYTE, peer, 0, WORLD);
		check(in + words_in((window - 1) * size), size, stamp);
	} else {
		MPI_Recv(NULL, 0, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
	}
}

static void barrier(size_t size)
{
	(void)size;
	MPI_Barrier(WORLD);
}

static void allreduce(size_t size)
{
	stamp++;
	mark(out, size);
	MPI_Allreduce(out, in, words_in(size), MPI_DOUBLE, MPI_SUM, WORLD);
	check(in, size, 2 * stamp);
}

/* A round is long enough to span several time slices, for runs beside busy tasks. */
static void compute(size_t size)
{
	for (int step = 0; step < STEPS; step++) {
		for (volatile int work = 0; work < WORK; work++)
			;
		allreduce(size);
	}
}

static void alltoall(size_t size)
{
	int words = words_in(size);

	stamp++;
	mark(out + (size_t)peer * words, size);
	MPI_Alltoall(out, words, MPI_DOUBLE, in, words, MPI_DOUBLE, WORLD);
	check(in + (size_t)peer * words, size, stamp);
}

static void swap(int count, MPI_Datatype type)
{
	MPI_Request requests[2];

	MPI_Irecv(in, count, type, peer, 0, WORLD, &requests[0]);
	MPI_Isend(out, count, type, peer, 0, WORLD, &requests[1]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void halo(size_t size)
{
	int words = words_in(size), right = 0;
	double value = ++stamp;

	for (int i = 0; i < words; i++)
		out[i] = value;
	swap(words, MPI_DOUBLE);
	for (int i = 0; i < words; i++)
		right += in[i] == value;
	require(right == words);
}

static void swap_strided(size_t size)
{
	size_t span = 2 * size - size / BLOCKS;

	stamp++;
	mark(out, span);
	swap(1, strided);
	check(in, span, stamp);
}

const struct row rows[] = {
	{ "latency-8", latency, 8, 2 },
	{ "rate-8", stream, 8, WINDOW },
	{ "latency-1M", latency, 1 << 20, 2 },
	{ "bandwidth-1M", stream, 1 << 20, LARGE_WINDOW },
	{ "latency-16M", latency, LARGEST_ROW, 2 },
	{ "barrier", barrier, 0, 1 },
	{ "allreduce-8", allreduce, 8, 1 },
	{ "allreduce-8k", allreduce, 8000, 1 },
	{ "allreduce-1M", allreduce, 1 << 20, 1 },
	{ "alltoall-64K", alltoall, 64 << 10, 1 },
	{ "halo-2.4k", halo, 2400, 1 },
	{ "halo-240k", halo, 240000, 1 },
	{ "strided", swap_strided, 2 * sizeof(double) * BLOCKS, 1 },
	{ "probe", probe, 8, 2 },
	{ "ssend-8", synchronous, 8, 2 },
	{ "compute", compute, 8, STEPS },
	{ NULL },
};

void rows_prepare(void)
{
	MPI_Comm_rank(WORLD, &rank);
	peer = !rank;
	out = aligned_alloc(4096, LARGEST_ROW);
	in = aligned_alloc(4096, LARGEST_ROW);
	if (!out || !in)
		abort();
	memset(out, 0, LARGEST_ROW);
	memset(in, 0, LARGEST_ROW);
	MPI_Type_vector(BLOCKS, 2, 4, MPI_DOUBLE, &strided);
	MPI_Type_commit(&strided);
}
