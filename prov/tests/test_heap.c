/* The heap against a walk of the list. */
#include "base/heap.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#define NODES 200

static struct weft_heap_node nodes[NODES];
static unsigned ages[NODES]; /* 0 if the node is out */

static struct weft_heap_node *search_by_walking(void)
{
	int least = -1;

	for (int index = 0; index < NODES; index++)
		if (ages[index] &&
		    (least < 0 || nodes[index].key < nodes[least].key ||
		     (nodes[index].key == nodes[least].key && ages[index] < ages[least])))
			least = index;
	return least < 0 ? NULL : &nodes[least];
}

Test(heap, gives_the_oldest_of_the_least)
{
	struct weft_heap heap = { 0 };
	unsigned seed = 1;

	for (unsigned step = 1; step < 100000; step++) {
		long index = heap.least && rand_r(&seed) % 8 == 0 ? heap.least - nodes
								  : rand_r(&seed) % NODES;

		if (ages[index]) {
			weft_heap_remove(&heap, &nodes[index]);
		} else {
			nodes[index].key = rand_r(&seed) % 30;
			weft_heap_insert(&heap, &nodes[index]);
		}
		ages[index] = ages[index] ? 0 : step;
		if (heap.least != search_by_walking())
			cr_assert_fail("wrong at step %u", step);
	}
	cr_assert(heap.least);
}
