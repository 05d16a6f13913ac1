/*
 * Pairs messages with receives, oldest first, in time that is flat in the depth of either queue.
 *
 * Both queues are lists, and traffic that arrives in order never leaves their heads. Entries that
 * a search has to pass over are hashed, once, by the bits that a receive does not ignore.
 */
#ifndef WEFT_MESSAGE_MATCH_H
#define WEFT_MESSAGE_MATCH_H

#include "base/hash.h"

#define WEFT_POSTED_SHAPES 16
#define WEFT_ARRIVED_SHAPES 4

struct weft_pattern {
	uint64_t tag;
	uint64_t ignore;
	const void *source; /* NULL: any */
};

/* What patterns that hash alike have in common. */
struct weft_shape {
	uint64_t ignore;
	bool directed;
};

/* What a receive can be looked up by, other than a message. */
enum weft_posted_name {
	WEFT_BY_CONTEXT,
	WEFT_BY_SOURCE,
	WEFT_POSTED_NAMES,
};

struct weft_posted {
	struct weft_list entry;
	struct weft_pattern pattern;
	size_t *shape_users; /* NULL until it is hashed, and what follows `context` is unset */
	void *context;
	uint64_t age;
	struct weft_hash_node node;
	struct weft_posted_names *names; /* NULL until a search by name has passed it */
};

struct weft_arrived {
	struct weft_list entry;
	struct weft_arrived_node *nodes; /* one for each shape under which it is hashed */
	uint64_t tag;
	void *source;
};

struct weft_arrived_shape {
	struct weft_shape shape;
	struct weft_list *last_hashed; /* all messages up to this one are; NULL: shape unused */
	uint64_t last_use;
};

struct weft_match_queue {
	struct weft_list posted; /* not hashed, and all younger than `hashed` */
	struct weft_list hashed;
	struct weft_list arrived;

	uint64_t clock;
	size_t posted_shape_count;
	struct weft_shape posted_shapes[WEFT_POSTED_SHAPES];
	size_t posted_shape_users[WEFT_POSTED_SHAPES];
	struct weft_hash posted_index;
	struct weft_list *last_named; /* all of `hashed` up to this one are in `name_indexes` */
	struct weft_hash name_indexes[WEFT_POSTED_NAMES];
	struct weft_arrived_shape arrived_shapes[WEFT_ARRIVED_SHAPES];
	struct weft_hash arrived_index;
};

void weft_match_init(struct weft_match_queue *queue);
/* The queue is empty. */
void weft_match_destroy(struct weft_match_queue *queue);

weft_inline bool weft_pattern_matches(const struct weft_pattern *pattern, uint64_t tag,
				      const void *source)
{
	return !((pattern->tag ^ tag) & ~pattern->ignore) &&
	       (!pattern->source || pattern->source == source);
}

weft_inline void weft_match_post_receive(struct weft_match_queue *queue, struct weft_posted *posted)
{
	posted->shape_users = NULL;
	weft_list_append(&queue->posted, &posted->entry);
}

void weft_match_unhash_receive(struct weft_match_queue *queue, struct weft_posted *posted);

weft_inline void weft_match_remove_receive(struct weft_match_queue *queue,
					   struct weft_posted *posted)
{
	if (weft_unlikely(posted->shape_users))
		weft_match_unhash_receive(queue, posted);
	weft_list_unlink(&posted->entry);
}

/* The oldest receive whose context, or whose source, is `value`, which is not NULL. */
struct weft_posted *weft_match_find_named(struct weft_match_queue *queue,
					  enum weft_posted_name name, const void *value);

struct weft_posted *weft_match_search_receives(struct weft_match_queue *queue, uint64_t tag,
					       const void *source);

/* Whether the oldest receive of all heads the `posted` list, and takes the message. */
weft_inline bool weft_match_first_takes(const struct weft_match_queue *queue, uint64_t tag,
					const void *source)
{
	return weft_list_empty(&queue->hashed) && !weft_list_empty(&queue->posted) &&
	       weft_pattern_matches(
		       &weft_list_first(&queue->posted, struct weft_posted, entry)->pattern, tag,
		       source);
}

/* The oldest receive that takes the message, or NULL. */
weft_inline struct weft_posted *weft_match_find_receive(struct weft_match_queue *queue,
							uint64_t tag, const void *source)
{
	if (weft_likely(weft_match_first_takes(queue, tag, source)))
		return weft_list_first(&queue->posted, struct weft_posted, entry);
	return weft_match_search_receives(queue, tag, source);
}

weft_inline void weft_match_add_message(struct weft_match_queue *queue,
					struct weft_arrived *arrived)
{
	arrived->nodes = NULL;
	weft_list_append(&queue->arrived, &arrived->entry);
}

/* The oldest message that the pattern takes, or NULL. */
struct weft_arrived *weft_match_find_message(struct weft_match_queue *queue,
					     const struct weft_pattern *pattern);
void weft_match_remove_message(struct weft_match_queue *queue, struct weft_arrived *arrived);

#endif
