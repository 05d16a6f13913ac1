/* The match queues against a walk of the list, with more kinds of wildcard than they can hash. */
#include "core/message/match.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#define DEPTH 300

struct entry {
	struct weft_posted posted;
	struct weft_arrived arrived;
	unsigned age; /* 0 if the entry is free */
	bool is_receive;
};

static struct entry entries[DEPTH];
static char sources[3];

/* The oldest entry of the other kind that goes with `entry`. */
static struct entry *search_by_walking(const struct entry *entry)
{
	struct entry *oldest = NULL;

	for (struct entry *other = entries; other < entries + DEPTH; other++) {
		const struct weft_pattern *pattern =
			&(entry->is_receive ? entry : other)->posted.pattern;
		const struct weft_arrived *message = &(entry->is_receive ? other : entry)->arrived;

		if (other->age && other->is_receive != entry->is_receive &&
		    (pattern->tag | pattern->ignore) == (message->tag | pattern->ignore) &&
		    (!pattern->source || pattern->source == message->source) &&
		    (!oldest || other->age < oldest->age))
			oldest = other;
	}
	return oldest;
}

static void withdraw(struct weft_match_queue *queue, struct entry *entry)
{
	if (entry->is_receive)
		weft_match_remove_receive(queue, &entry->posted);
	else
		weft_match_remove_message(queue, &entry->arrived);
	entry->age = 0;
}

static bool agrees(struct weft_match_queue *queue, const struct entry *entry,
		   struct entry *expected)
{
	if (entry->is_receive)
		return weft_match_find_message(queue, &entry->posted.pattern) ==
		       (expected ? &expected->arrived : NULL);
	return weft_match_find_receive(queue, entry->arrived.tag, entry->arrived.source) ==
	       (expected ? &expected->posted : NULL);
}

static void exercise(unsigned masks)
{
	struct weft_match_queue queue;
	unsigned seed = masks;
	unsigned matches = 0;

	weft_match_init(&queue);
	for (unsigned step = 1; step <= 40000; step++) {
		struct entry *entry = &entries[rand_r(&seed) % DEPTH];
		void *source = &sources[rand_r(&seed) % sizeof(sources)];
		uint64_t tag = rand_r(&seed) % 1024;
		struct entry *expected;

		if (entry->age)
			withdraw(&queue, entry);
		entry->is_receive = rand_r(&seed) % 2;
		entry->arrived = (struct weft_arrived){ .tag = tag, .source = source };
		entry->posted.pattern = (struct weft_pattern){ tag, rand_r(&seed) % masks,
							       rand_r(&seed) % 2 ? source : NULL };
		expected = search_by_walking(entry);
		if (!agrees(&queue, entry, expected))
			cr_assert_fail("step %u found another entry than the oldest", step);
		matches += !!expected;
		entry->age = expected ? 0 : step;
		if (expected)
			withdraw(&queue, expected);
		else if (entry->is_receive)
			weft_match_post_receive(&queue, &entry->posted);
		else
			weft_match_add_message(&queue, &entry->arrived);
	}
	for (struct entry *entry = entries; entry < entries + DEPTH; entry++)
		if (entry->age)
			withdraw(&queue, entry);
	cr_assert_gt(matches, 1000);
	cr_assert_eq(queue.posted_index.count + queue.arrived_index.count, 0);
	weft_match_destroy(&queue);
}

Test(match, few_wildcards)
{
	exercise(2);
}

Test(match, many_wildcards)
{
	exercise(40);
}
