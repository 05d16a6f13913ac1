/* The rows of gasnet-bench. Each runs on all ranks, and checks its data. */
#ifndef BENCH_ROWS_H
#define BENCH_ROWS_H

#include <gasnetex.h>

#include <gasnet_coll.h>
#include <gasnet_tools.h>
#include <stdbool.h>

#define MEBIBYTE ((size_t)1 << 20)
#define FLOOR_LINES 64

struct segment {
	uint64_t data[MEBIBYTE / 8];
	uint64_t source[MEBIBYTE / 8];
	struct {
		uint64_t stamp, padding[7];
	} floor[FLOOR_LINES];
	uint64_t counter;
};

struct row {
	const char *name;
	void (*run)(size_t size, long iterations);
	size_t size;
};

extern const struct row rows[];
extern const size_t row_count;

extern gex_TM_t team;
extern gex_Rank_t rank;
extern struct segment *mine;
extern struct segment *theirs_mapped; /* NULL unless there are two ranks that share memory */

void set_up(int *argc, char ***argv);
void fill_buffers(void);
void barrier(void);

#endif
