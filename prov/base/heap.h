/* An intrusive priority queue. Nodes of equal key leave in the order of their insertion. */
#ifndef WEFT_BASE_HEAP_H
#define WEFT_BASE_HEAP_H

#include "weft/compiler.h"

struct weft_heap_node {
	uint64_t key;
	uint64_t serial;
	struct weft_heap_node *child;
	struct weft_heap_node *next;   /* sibling */
	struct weft_heap_node **place; /* the pointer that leads here */
};

/* Starts as zeroes. */
struct weft_heap {
	struct weft_heap_node *least;
	uint64_t insertions;
};

/* The caller has set the node's `key`. */
void weft_heap_insert(struct weft_heap *heap, struct weft_heap_node *node);
void weft_heap_remove(struct weft_heap *heap, struct weft_heap_node *node);

#endif
