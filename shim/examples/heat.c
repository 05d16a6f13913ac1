/*
 * Heat flows in a cube whose faces are cold. Each rank has a slab of planes, and gives its outer
 * planes to its neighbours with notified puts, so no step needs a barrier.
 */
#include "signal_put.h"

#include <math.h>

#define RATE 0.125

enum {
	BELOW,
	ABOVE
};

static int edge;     /* inner points along each axis */
static size_t row;   /* points, with the border */
static size_t plane; /* likewise */
static void **segments;

static int planes_of(int owner)
{
	return share_start(edge, owner + 1, ranks) - share_start(edge, owner, ranks);
}

/* A segment has two slabs, for even and odd steps. Plane 0 and the last are the neighbours'. */
static double *plane_at(int owner, int step, int z)
{
	return (double *)segments[owner] + (step % 2 * (planes_of(owner) + 2) + z) * plane;
}

/* The slowest mode, which keeps its shape as it decays. */
static double mode(int x, int y, int z)
{
	double angle = M_PI / (edge + 1);

	return sin(x * angle) * sin(y * angle) * sin((share_start(edge, rank, ranks) + z) * angle);
}

static void update_plane(int step, int z)
{
	const double *restrict old = plane_at(rank, step - 1, z);
	double *restrict new = plane_at(rank, step, z);

	for (size_t y = 1; y <= (size_t)edge; y++)
		for (size_t i = y * row + 1; i <= y * row + edge; i++)
			new[i] = old[i] +
				 RATE *(old[i - 1] + old[i + 1] + old[i - row] + old[i + row] +
					*(old + i - plane) + old[i + plane] - 6 * old[i]);
}

static void give_halos(int step)
{
	if (rank > 0)
		signal_put(rank - 1, plane_at(rank - 1, step, planes_of(rank - 1) + 1),
			   plane_at(rank, step, 1), plane * sizeof(double), step % 2 * 2 + ABOVE);
	if (rank < ranks - 1)
		signal_put(rank + 1, plane_at(rank + 1, step, 0),
			   plane_at(rank, step, planes_of(rank)), plane * sizeof(double),
			   step % 2 * 2 + BELOW);
}

static void await_halos(int step)
{
	if (rank > 0)
		await_signal(step % 2 * 2 + BELOW);
	if (rank < ranks - 1)
		await_signal(step % 2 * 2 + ABOVE);
}

int main(int argc, char **argv)
{
	start(&argc, &argv);
	edge = argument(argc, argv, 1, MAX(32, ranks));

	int steps = argument(argc, argv, 2, 2000);

	require(edge >= ranks && edge <= 2048 && steps >= 0,
		"heat [EDGE [STEPS]], with EDGE from the number of ranks to 2048");
	row = edge + 2;
	plane = row * row;
	prepare_signals(4);

	int planes = planes_of(rank);

	segments = attach(2 * (planes + 2) * plane * sizeof(double));
	for (int z = 1; z <= planes; z++)
		for (int y = 1; y <= edge; y++)
			for (int x = 1; x <= edge; x++)
				plane_at(rank, 0, z)[y * row + x] = mode(x, y, z);
	barrier();

	double begin = seconds();

	give_halos(0);
	for (int step = 1; step <= steps; step++) {
		/* The outer planes go first, and travel while the inner ones are computed. */
		await_halos(step - 1);
		update_plane(step, 1);
		if (planes > 1)
			update_plane(step, planes);
		give_halos(step);
		for (int z = 2; z < planes; z++)
			update_plane(step, z);
	}
	await_halos(steps);

	double elapsed = seconds() - begin;
	double decay = pow(1 - 6 * RATE * (1 - cos(M_PI / (edge + 1))), steps);
	bool correct = true;

	for (int z = 1; z <= planes; z++)
		for (int y = 1; y <= edge; y++)
			for (int x = 1; x <= edge; x++)
				correct &= fabs(plane_at(rank, steps, z)[y * row + x] -
						decay * mode(x, y, z)) <= 1e-8 * decay + 1e-300;
	finish("heat", elapsed, correct);
}
