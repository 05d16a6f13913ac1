/*
 * A two-dimensional FFT. Each rank transforms its rows a band at a time, and starts the puts that
 * transpose one band before it computes the next.
 */
#include "example.h"

#include <complex.h>
#include <gasnet_vis.h>
#include <math.h>

#define BAND 16

typedef double complex value;

static int edge;
static value *twiddles;
static void **segments; /* each holds its rank's rows of the transposed matrix */

static int first_row(int owner)
{
	return share_start(edge, owner, ranks);
}

static value turn(double fraction)
{
	return cexp(2 * M_PI * I * fraction);
}

static void transform(value *row)
{
	for (int i = 0, reversed = 0; i < edge; i++) {
		if (i < reversed) {
			value kept = row[i];

			row[i] = row[reversed];
			row[reversed] = kept;
		}
		for (int bit = edge / 2; bit && !((reversed ^= bit) & bit);)
			bit /= 2;
	}
	for (int half = 1; half < edge; half *= 2) {
		for (int i = 0; i < edge; i = (i + 1 + half) & ~half) {
			value odd = row[i + half] * twiddles[(i & (half - 1)) * (edge / 2 / half)];

			row[i + half] = row[i] - odd;
			row[i] += odd;
		}
	}
}

/* Gives every rank its columns of `height` rows, the first of which is row `top` of the matrix. */
static void scatter_band(value *band, int top, int height)
{
	const ptrdiff_t element = sizeof(value), line = edge * element;
	const ptrdiff_t target_strides[] = { element, line }, source_strides[] = { line, element };

	for (int i = 1; i <= ranks; i++) {
		int peer = (rank + i) % ranks;
		const size_t counts[] = { height, first_row(peer + 1) - first_row(peer) };

		gex_VIS_StridedPutNBI(team, peer, (value *)segments[peer] + top, target_strides,
				      band + first_row(peer), source_strides, element, counts, 2,
				      0);
	}
}

/* Leaves the transform of `rows` in the segment, transposed. */
static void transform_matrix(value *rows, int height)
{
	for (int top = 0; top < height; top += BAND) {
		int count = MIN(BAND, height - top);

		for (int y = top; y < top + count; y++)
			transform(rows + (size_t)y * edge);
		scatter_band(rows + (size_t)top * edge, first_row(rank) + top, count);
	}
	gex_NBI_Wait(GEX_EC_PUT, 0);
	barrier();
	for (int y = 0; y < height; y++)
		transform((value *)segments[rank] + (size_t)y * edge);
}

int main(int argc, char **argv)
{
	start(&argc, &argv);
	edge = argument(argc, argv, 1, 256);

	int repeats = argument(argc, argv, 2, 50);

	require(edge >= ranks && edge <= 32768 && !(edge & (edge - 1)) && repeats > 0,
		"transpose [EDGE [REPEATS]], with EDGE a power of two from the ranks to 32768");

	int height = first_row(rank + 1) - first_row(rank);
	size_t size = (size_t)height * edge;
	value *rows = allocate(size, sizeof(value));
	double elapsed = 0;
	bool correct = true;

	segments = attach(size * sizeof(value));
	twiddles = allocate(edge, sizeof(value));
	for (int i = 0; i < edge; i++)
		twiddles[i] = turn(-(double)i / edge);

	/* A plane wave transforms into one peak, which moves with each repeat. */
	for (int64_t repeat = 0; repeat < repeats; repeat++) {
		int64_t across = (7 * repeat + 3) % edge, down = (5 * repeat + 1) % edge;

		for (size_t i = 0; i < size; i++)
			rows[i] = conj(twiddles[(across * (i % edge) +
						 down * (first_row(rank) + i / edge)) %
						edge]);
		barrier();

		double begin = seconds();

		transform_matrix(rows, height);
		elapsed += seconds() - begin;
		for (size_t i = 0; i < size; i++) {
			bool peak = (int64_t)i == (across - first_row(rank)) * edge + down;

			correct &= cabs(((value *)segments[rank])[i] / edge / edge - peak) < 1e-9;
		}
	}
	free(rows);
	finish("transpose", elapsed, correct);
}
