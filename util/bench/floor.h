/* The floor: what one hop of a bare cache line costs between ranks 0 and 1 just now. */
#ifndef BENCH_FLOOR_H
#define BENCH_FLOOR_H

enum placement {
	PLACEMENT_CORE, /* two threads of one core */
	PLACEMENT_NEAR, /* cores that share a cache */
	PLACEMENT_FAR,
	PLACEMENT_ANY, /* not probed */
	PLACEMENT_COUNT,
};

struct floor;

/* Made before the ranks are forked. */
struct floor *floor_create(void);
void floor_destroy(struct floor *floor);

/* Called by ranks 0 and 1 together. Returns nanoseconds. */
double floor_probe(struct floor *floor);

enum placement floor_placement(double hop);
const char *placement_name(enum placement placement);

#endif
