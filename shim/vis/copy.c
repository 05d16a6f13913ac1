/* Copies a run whose two sides are both in reach of loads and stores. */
#include "vis/vis.h"

static inline __attribute__((always_inline)) void copy_pieces(const struct gexi_vis_run *run,
							      size_t size)
{
	const struct gexi_vis_side target = run->target, source = run->source;
	const ptrdiff_t count = run->count;

#pragma GCC unroll 4
	for (ptrdiff_t i = 0; i < count; i++)
		memcpy(target.address + i * target.stride, source.address + i * source.stride,
		       size);
}

/* A size that the compiler knows becomes loads and stores, not a call. */
void gexi_vis_copy(const struct gexi_vis_run *run)
{
#define FIXED_SIZES(X) X(1) X(2) X(4) X(8) X(12) X(16) X(24) X(32) X(48) X(64)
#define COPY_FIXED(size)                                                                           \
	case size:                                                                                 \
		copy_pieces(run, size);                                                            \
		return;

	switch (run->size) {
		FIXED_SIZES(COPY_FIXED)
	}
	copy_pieces(run, run->size);
}
