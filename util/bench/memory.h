/* The memory that is measured on, and how much of it a process holds. */
#ifndef BENCH_MEMORY_H
#define BENCH_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

struct memory {
	char *base;
	size_t size;
	int descriptor; /* of a shareable mapping; it stays open so that peers can be given it */
};

/* Page-aligned and touched: private like the heap, or shareable in a memfd. */
struct memory memory_map(size_t size, bool shareable);
void memory_unmap(struct memory *memory);

/* This process's proportional set size, in bytes. */
double memory_in_use(void);

#endif
