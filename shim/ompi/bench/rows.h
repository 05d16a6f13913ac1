/* The patterns that the benchmark times between two ranks. */
#ifndef SHIM_OMPI_BENCH_ROWS_H
#define SHIM_OMPI_BENCH_ROWS_H

#include <stddef.h>

#define LARGEST_ROW (16 << 20)

struct row {
	const char *name;
	void (*run)(size_t size); /* one round, which checks what it has received */
	size_t size;
	int operations; /* in a round */
};

extern const struct row rows[]; /* ended by a null name */

void rows_prepare(void);

#endif
