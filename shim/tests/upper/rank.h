/* The scenarios that run as ranks of a job, for the layers above the core. */
#ifndef UPPER_RANK_H
#define UPPER_RANK_H

#include <gasnet.h>

#include <gasnet_vis.h>
#include <gasnet_weft.h>
#include <stdbool.h>

#define SEGMENT_SIZE (4 << 20)
#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define CHECK(condition) ((condition) ? (void)0 : gasnett_fatalerror("failed: %s", #condition))

struct scenario {
	const char *name;
	void (*run)(void);
};

/* Each list ends with an empty entry. */
extern const struct scenario collective_scenarios[], vis_scenarios[], extension_scenarios[],
	misuse_scenarios[];

extern gex_EP_t endpoint;
extern gex_TM_t world;
extern gex_Rank_t me, ranks, next_rank, previous_rank;

char *segment_of(gex_Rank_t jobrank);
void barrier(gex_TM_t tm);
void *allocate(size_t size);

/* The same sequence on every rank, as long as all draw alike. */
size_t random_below(size_t limit);

/* Bytes that depend on `seed` and on their position. */
void fill_pattern(void *bytes, size_t size, uint64_t seed);
bool has_pattern(const void *bytes, size_t size, uint64_t seed);

#endif
