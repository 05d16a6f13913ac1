/* Buffers and regions that last until their node closes, and seeded data to put in them. */
#ifndef WEFT_TEST_MEMORY_H
#define WEFT_TEST_MEMORY_H

#include "node.h"

#define REMOTE_ACCESS (FI_REMOTE_READ | FI_REMOTE_WRITE)
#define BLANK 0xa5

/* What an initiator needs to know of a region. */
struct window {
	uint64_t address;
	uint64_t key;
};

struct region {
	uint8_t *bytes;
	struct fid_mr *mr; /* NULL once closed */
	struct window window;
};

/* Whether node_buffer takes its memory from a memfd, and not from the heap. */
extern bool memory_is_shareable;

/* Filled with BLANK. */
uint8_t *node_buffer(struct node *node, size_t size);
/* Zeroed heap memory. */
void *node_array(struct node *node, size_t count, size_t size);
struct region *node_register(struct node *node, void *bytes, size_t size, uint64_t access);
void region_close(struct region *region);
/* Collective: returns the window of `rank`. */
struct window window_of(int rank, const struct region *mine);
void memory_release(struct node *node);

/* A seed names an endless stream of bytes, of which these take `size` from `offset` on. */
void pattern_fill_at(void *bytes, size_t size, uint64_t seed, size_t offset);
void pattern_check_at(const void *bytes, size_t size, uint64_t seed, size_t offset);
void blank_check(const void *bytes, size_t size);
#define FILL(bytes, size, seed) pattern_fill_at(bytes, size, seed, 0)
#define CHECK_DATA(bytes, size, seed) (HERE(), pattern_check_at(bytes, size, seed, 0))
#define CHECK_BLANK(bytes, size) (HERE(), blank_check(bytes, size))

/* WEFT_TEST_SEED, or 1. */
uint64_t random_seed(void);
uint64_t random_next(uint64_t *state);
size_t random_below(uint64_t *state, size_t limit);

#endif
