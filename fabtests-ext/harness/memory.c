/* Allocates and registers the memory of a node, and fills and checks it. */
#include "memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct memory {
	struct memory *next;
	void *heap;
	void *mapping;
	size_t mapped;
	int memfd;
	struct region region;
};

bool memory_is_shareable;

void memory_release(struct node *node)
{
	while (node->memory) {
		struct memory *memory = node->memory;

		node->memory = memory->next;
		region_close(&memory->region);
		if (memory->mapping) {
			munmap(memory->mapping, memory->mapped);
			close(memory->memfd);
		}
		free(memory->heap);
		free(memory);
	}
}

static struct memory *add_memory(struct node *node)
{
	struct memory *memory = calloc(1, sizeof(*memory));

	CHECK(memory);
	memory->next = node->memory;
	node->memory = memory;
	node->release_memory = memory_release;
	return memory;
}

void *node_array(struct node *node, size_t count, size_t size)
{
	struct memory *memory = add_memory(node);

	memory->heap = calloc(count, size);
	CHECK(memory->heap);
	return memory->heap;
}

uint8_t *node_buffer(struct node *node, size_t size)
{
	struct memory *memory;

	if (!memory_is_shareable)
		return memset(node_array(node, size, 1), BLANK, size);
	memory = add_memory(node);
	memory->mapped = size;
	memory->memfd = memfd_create("buffer", MFD_CLOEXEC);
	CHECK(memory->memfd >= 0 && !ftruncate(memory->memfd, (off_t)size));
	memory->mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory->memfd, 0);
	CHECK(memory->mapping != MAP_FAILED);
	return memset(memory->mapping, BLANK, size);
}

struct region *node_register(struct node *node, void *bytes, size_t size, uint64_t access)
{
	static _Atomic uint64_t keys = 100;
	struct region *region = &add_memory(node)->region;

	node_check(fi_mr_reg(node->domain, bytes, size, access, 0, keys++, 0, &region->mr, NULL),
		   "fi_mr_reg");
	region->bytes = bytes;
	region->window.key = fi_mr_key(region->mr);
	if (node->info->domain_attr->mr_mode & FI_MR_VIRT_ADDR)
		region->window.address = (uintptr_t)bytes;
	return region;
}

void region_close(struct region *region)
{
	if (region->mr)
		node_check(fi_close(&region->mr->fid), "fi_close(mr)");
	region->mr = NULL;
}

struct window window_of(int rank, const struct region *mine)
{
	struct window all[job_size];

	node_gather(&mine->window, sizeof(mine->window), all);
	return all[rank];
}

static uint64_t pattern_word(uint64_t seed, size_t index)
{
	uint64_t word = ((seed + 1) * 0xd1342543de82ef95 + index) * 0x9e3779b97f4a7c15;

	return word ^ word >> 32;
}

static uint8_t pattern_byte(uint64_t seed, size_t position)
{
	uint64_t word = pattern_word(seed, position / 8);

	return ((const uint8_t *)&word)[position % 8];
}

void pattern_fill_at(void *bytes, size_t size, uint64_t seed, size_t offset)
{
	uint8_t *next = bytes;

	for (; size && offset % 8; size--)
		*next++ = pattern_byte(seed, offset++);
	for (; size >= 8; size -= 8, next += 8, offset += 8) {
		uint64_t word = pattern_word(seed, offset / 8);

		memcpy(next, &word, 8);
	}
	for (; size; size--)
		*next++ = pattern_byte(seed, offset++);
}

static void compare(const uint8_t *actual, const uint8_t *expected, size_t from, size_t size)
{
	if (!memcmp(actual + from, expected, size))
		return;
	for (size_t index = 0; index < size; index++)
		if (actual[from + index] != expected[index])
			job_fail("byte %zu is %#x, not %#x", from + index, actual[from + index],
				 expected[index]);
	job_fail("bytes after %zu changed while they were being checked", from);
}

void pattern_check_at(const void *bytes, size_t size, uint64_t seed, size_t offset)
{
	uint8_t expected[4096];

	for (size_t done = 0; done < size; done += sizeof(expected)) {
		size_t piece = size - done < sizeof(expected) ? size - done : sizeof(expected);

		pattern_fill_at(expected, piece, seed, offset + done);
		compare(bytes, expected, done, piece);
	}
}

void blank_check(const void *bytes, size_t size)
{
	uint8_t expected[4096];

	memset(expected, BLANK, sizeof(expected));
	for (size_t done = 0; done < size; done += sizeof(expected))
		compare(bytes, expected, done,
			size - done < sizeof(expected) ? size - done : sizeof(expected));
}

uint64_t random_seed(void)
{
	return job_setting("WEFT_TEST_SEED", 1);
}

uint64_t random_next(uint64_t *state)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return pattern_word(*state >> 32, *state);
}

size_t random_below(uint64_t *state, size_t limit)
{
	return random_next(state) % limit;
}
