/* What the programs that the tests run as ranks have in common. Each argument names a scenario. */
#ifndef SHIM_TESTS_RANK_H
#define SHIM_TESTS_RANK_H

#include <gasnet.h>
#include <stdbool.h>

#define SEGMENT_SIZE (4 << 20)
#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define CHECK(condition) ((condition) ? (void)0 : gasnett_fatalerror("failed: %s", #condition))

struct scenario {
	const char *name;
	void (*run)(void);
};

extern gex_Client_t client;
extern gex_EP_t endpoint;
extern gex_TM_t world;
extern gex_Rank_t me, ranks, next_rank, previous_rank;

/* Joins the job, gives each argument to `run`, and prints "passed". */
void run_rank(int argc, char **argv, void (*run)(const char *name));

char *bound_segment_of(gex_TM_t tm, gex_Rank_t owner);
char *segment_of(gex_Rank_t jobrank);
void barrier(gex_TM_t tm);
void *allocate(size_t size);

/* The same sequence on every rank, as long as all draw alike. */
size_t random_below(size_t limit);

/* Bytes that depend on `seed` and on their position. */
void fill_pattern(void *bytes, size_t size, uint64_t seed);
bool has_pattern(const void *bytes, size_t size, uint64_t seed);

/* Registers a handler on every rank, and returns its index. */
gex_AM_Index_t add_handler(gex_EP_t ep, gex_AM_Fn_t handler, unsigned int count);

#endif
