/* A pairing heap. */
#include "base/heap.h"

static void put(struct weft_heap_node **place, struct weft_heap_node *node)
{
	*place = node;
	if (node)
		node->place = place;
}

/* Takes two roots, either of which may be NULL, and leaves the result's `next` unset. */
static struct weft_heap_node *meld(struct weft_heap_node *one, struct weft_heap_node *other)
{
	struct weft_heap_node *loser;

	if (!one || !other)
		return one ? one : other;
	loser = (one->key != other->key ? one->key < other->key : one->serial < other->serial)
			? other
			: one;
	one = loser == one ? other : one;
	put(&loser->next, one->child);
	put(&one->child, loser);
	return one;
}

/* Melds siblings in pairs from the left, and then the pairs from the right. */
static struct weft_heap_node *meld_siblings(struct weft_heap_node *first)
{
	struct weft_heap_node *pairs = NULL;
	struct weft_heap_node *root = NULL;

	while (first) {
		struct weft_heap_node *rest = first->next ? first->next->next : NULL;
		struct weft_heap_node *pair = meld(first, first->next);

		pair->next = pairs;
		pairs = pair;
		first = rest;
	}
	while (pairs) {
		struct weft_heap_node *rest = pairs->next;

		root = meld(root, pairs);
		pairs = rest;
	}
	return root;
}

static void add_tree(struct weft_heap *heap, struct weft_heap_node *tree)
{
	put(&heap->least, meld(heap->least, tree));
	if (heap->least)
		heap->least->next = NULL;
}

void weft_heap_insert(struct weft_heap *heap, struct weft_heap_node *node)
{
	node->serial = heap->insertions++;
	node->child = NULL;
	add_tree(heap, node);
}

void weft_heap_remove(struct weft_heap *heap, struct weft_heap_node *node)
{
	put(node->place, node->next);
	add_tree(heap, meld_siblings(node->child));
}
