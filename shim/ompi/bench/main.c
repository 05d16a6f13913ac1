/*
 * Times the rows whose names start with an argument, or all, on two ranks of one host. Prints for
 * each sample its row, the nanoseconds of an operation, and the floor before and after it.
 */
#include "rows.h"

#include <mpi.h>
#include <stdio.h>
#include <weft/compiler.h>

#define SAMPLES 9
#define SAMPLE_SECONDS 0.004
#define FLOOR_ROUNDS 300
#define LINES_APART 256

static int rank;
static char *shared;

/* One hop of a bare cache line, which tells how the two cores lie just now. */
static double probe_floor(void)
{
	static long turn;
	_Atomic long *own = (void *)(shared + (size_t)rank * LINES_APART);
	_Atomic long *other = (void *)(shared + (size_t)!rank * LINES_APART);
	double start = 0;

	for (int round = -1; round < FLOOR_ROUNDS; round++) {
		if (!round)
			start = MPI_Wtime();
		turn++;
		if (!rank)
			weft_store_release(own, turn);
		while (weft_load_acquire(other) < turn)
			weft_cpu_relax();
		if (rank)
			weft_store_release(own, turn);
	}
	return (MPI_Wtime() - start) / (2 * FLOOR_ROUNDS) * 1e9;
}

static double seconds_for(const struct row *row, long rounds)
{
	double seconds = MPI_Wtime();

	for (long round = 0; round < rounds; round++)
		row->run(row->size);
	seconds = MPI_Wtime() - seconds;
	MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
	return seconds;
}

static void measure(const struct row *row)
{
	long rounds = 1;

	seconds_for(row, 2);
	while (seconds_for(row, rounds) < SAMPLE_SECONDS)
		rounds *= 2;
	for (int sample = 0; sample < SAMPLES; sample++) {
		double before = probe_floor(), seconds = seconds_for(row, rounds);
		double after = probe_floor();

		if (!rank)
			printf("%s %.1f %.1f %.1f\n", row->name,
			       seconds / (double)(rounds * row->operations) * 1e9, before, after);
	}
}

int main(int argc, char **argv)
{
	MPI_Aint window_size;
	MPI_Win window;
	int size, unit;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (size != 2) {
		fprintf(stderr, "%s needs two ranks\n", argv[0]);
		MPI_Abort(MPI_COMM_WORLD, 2);
	}
	MPI_Win_allocate_shared(rank ? 0 : 2 * LINES_APART, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
				&shared, &window);
	MPI_Win_shared_query(window, 0, &window_size, &unit, &shared);
	if (!rank)
		memset(shared, 0, window_size);
	rows_prepare();
	MPI_Barrier(MPI_COMM_WORLD);
	for (const struct row *row = rows; row->name; row++) {
		bool is_chosen = argc == 1;

		for (int i = 1; i < argc; i++)
			is_chosen |= !strncmp(row->name, argv[i], strlen(argv[i]));
		if (is_chosen)
			measure(row);
	}
	MPI_Win_free(&window);
	return MPI_Finalize();
}
