/* The searches that go beyond the head of a match queue. */
#include "core/message/match.h"

#include "weft/tuning.h"

#include <stdlib.h>

struct weft_arrived_node {
	struct weft_hash_node node;
	struct weft_arrived *arrived;
	const struct weft_arrived_shape *shape;
	struct weft_arrived_node *next;
};

struct weft_posted_names {
	struct weft_name_node {
		struct weft_hash_node node;
		struct weft_posted *posted;
	} nodes[WEFT_POSTED_NAMES];
};

void weft_match_init(struct weft_match_queue *queue)
{
	*queue = (struct weft_match_queue){ 0 };
	weft_list_init(&queue->posted);
	weft_list_init(&queue->hashed);
	weft_list_init(&queue->arrived);
	weft_hash_init(&queue->posted_index);
	queue->last_named = &queue->hashed;
	for (int name = 0; name < WEFT_POSTED_NAMES; name++)
		weft_hash_init(&queue->name_indexes[name]);
	weft_hash_init(&queue->arrived_index);
}

void weft_match_destroy(struct weft_match_queue *queue)
{
	weft_hash_destroy(&queue->posted_index);
	for (int name = 0; name < WEFT_POSTED_NAMES; name++)
		weft_hash_destroy(&queue->name_indexes[name]);
	weft_hash_destroy(&queue->arrived_index);
}

static bool has_shape(const struct weft_pattern *pattern, const struct weft_shape *shape)
{
	return pattern->ignore == shape->ignore && !!pattern->source == shape->directed;
}

static struct weft_shape shape_of(const struct weft_pattern *pattern)
{
	return (struct weft_shape){ pattern->ignore, pattern->source };
}

static uint64_t hash_of(const struct weft_shape *shape, uint64_t tag, const void *source)
{
	uint64_t seed = shape->ignore + (shape->directed ? (uintptr_t)source : 0);

	return weft_hash_mix(weft_hash_mix(0, seed), tag & ~shape->ignore);
}

/* Returns the shape's count of users, or NULL if too many shapes are in use. */
static size_t *claim_posted_shape(struct weft_match_queue *queue,
				  const struct weft_pattern *pattern)
{
	size_t unused = queue->posted_shape_count;

	for (size_t i = 0; i < queue->posted_shape_count; i++) {
		if (has_shape(pattern, &queue->posted_shapes[i]))
			return &queue->posted_shape_users[i];
		if (!queue->posted_shape_users[i])
			unused = i;
	}
	if (unused == WEFT_POSTED_SHAPES)
		return NULL;
	queue->posted_shape_count = weft_max(queue->posted_shape_count, unused + 1);
	queue->posted_shapes[unused] = shape_of(pattern);
	return &queue->posted_shape_users[unused];
}

/* Hashes the receives ahead of `end`, which may be NULL. */
static void hash_receives(struct weft_match_queue *queue, const struct weft_posted *end)
{
	struct weft_posted *posted;

	weft_list_for_each_safe(posted, &queue->posted, entry) {
		struct weft_shape shape = shape_of(&posted->pattern);

		if (posted == end)
			return;
		posted->shape_users = claim_posted_shape(queue, &posted->pattern);
		if (!posted->shape_users)
			return;
		++*posted->shape_users;
		posted->names = NULL;
		posted->age = queue->clock++;
		weft_list_unlink(&posted->entry);
		weft_list_append(&queue->hashed, &posted->entry);
		weft_hash_insert(&queue->posted_index, &posted->node,
				 hash_of(&shape, posted->pattern.tag, posted->pattern.source));
	}
}

static struct weft_posted *search_hashed_receives(struct weft_match_queue *queue, uint64_t tag,
						  const void *source)
{
	struct weft_posted *oldest = NULL;
	struct weft_posted *posted;

	for (size_t i = 0; i < queue->posted_shape_count; i++) {
		if (!queue->posted_shape_users[i])
			continue;
		weft_hash_for_each(posted, &queue->posted_index,
				   hash_of(&queue->posted_shapes[i], tag, source), node) {
			if (!weft_pattern_matches(&posted->pattern, tag, source))
				continue;
			if (!oldest || posted->age < oldest->age)
				oldest = posted;
			break;
		}
	}
	return oldest;
}

struct weft_posted *weft_match_search_receives(struct weft_match_queue *queue, uint64_t tag,
					       const void *source)
{
	struct weft_posted *found = search_hashed_receives(queue, tag, source);
	struct weft_posted *posted;
	size_t passed = 0;

	if (found)
		return found;
	weft_list_for_each(posted, &queue->posted, entry) {
		if (weft_pattern_matches(&posted->pattern, tag, source)) {
			found = posted;
			break;
		}
		passed++;
	}
	if (passed > WEFT_SHORT_WALK)
		hash_receives(queue, found);
	return found;
}

void weft_match_unhash_receive(struct weft_match_queue *queue, struct weft_posted *posted)
{
	--*posted->shape_users;
	weft_hash_remove(&queue->posted_index, &posted->node);
	if (!posted->names)
		return;
	if (queue->last_named == &posted->entry)
		queue->last_named = posted->entry.previous;
	for (int name = 0; name < WEFT_POSTED_NAMES; name++)
		weft_hash_remove(&queue->name_indexes[name], &posted->names->nodes[name].node);
	free(posted->names);
}

static const void *name_of(const struct weft_posted *posted, enum weft_posted_name name)
{
	return name == WEFT_BY_CONTEXT ? posted->context : posted->pattern.source;
}

/* Without memory for its nodes, this receive and those behind it are merely walked. */
static void index_names(struct weft_match_queue *queue, struct weft_posted *posted)
{
	if (queue->last_named != posted->entry.previous)
		return;
	posted->names = malloc(sizeof(*posted->names));
	if (!posted->names)
		return;
	queue->last_named = &posted->entry;
	for (int name = 0; name < WEFT_POSTED_NAMES; name++) {
		const void *value = name_of(posted, name);

		posted->names->nodes[name].posted = posted;
		/* Nobody looks for NULL, and so many would make one long chain. */
		weft_hash_insert(&queue->name_indexes[name], &posted->names->nodes[name].node,
				 weft_hash_pointer(value ? value : posted));
	}
}

struct weft_posted *weft_match_find_named(struct weft_match_queue *queue,
					  enum weft_posted_name name, const void *value)
{
	struct weft_posted *found = NULL;
	struct weft_name_node *node;
	struct weft_posted *posted;
	size_t passed = 0;

	weft_hash_for_each(node, &queue->name_indexes[name], weft_hash_pointer(value), node)
		if (name_of(node->posted, name) == value)
			return node->posted;
	for (struct weft_list *at = queue->last_named->next; at != &queue->hashed; at = at->next) {
		posted = weft_container_of(at, struct weft_posted, entry);
		if (name_of(posted, name) == value)
			return posted;
		index_names(queue, posted);
	}
	weft_list_for_each(posted, &queue->posted, entry) {
		if (name_of(posted, name) == value) {
			found = posted;
			break;
		}
		passed++;
	}
	if (passed > WEFT_LONG_WALK)
		hash_receives(queue, found);
	return found;
}

/* Drops the message's node under `shape`, or all its nodes if that is NULL. */
static void unhash_message(struct weft_match_queue *queue, struct weft_arrived *arrived,
			   const struct weft_arrived_shape *shape)
{
	for (struct weft_arrived_node **link = &arrived->nodes; *link;) {
		struct weft_arrived_node *node = *link;

		if (shape && node->shape != shape) {
			link = &node->next;
			continue;
		}
		*link = node->next;
		weft_hash_remove(&queue->arrived_index, &node->node);
		free(node);
	}
}

/* Finds the pattern's shape, or puts it in the place of the one used longest ago. */
static struct weft_arrived_shape *claim_arrived_shape(struct weft_match_queue *queue,
						      const struct weft_pattern *pattern)
{
	struct weft_arrived_shape *stalest = queue->arrived_shapes;

	for (size_t i = 0; i < WEFT_ARRIVED_SHAPES; i++) {
		struct weft_arrived_shape *shape = &queue->arrived_shapes[i];

		if (shape->last_hashed && has_shape(pattern, &shape->shape))
			return shape;
		if (shape->last_use < stalest->last_use)
			stalest = shape;
	}
	for (struct weft_list *at = stalest->last_hashed; at && at != &queue->arrived;
	     at = at->previous)
		unhash_message(queue, weft_container_of(at, struct weft_arrived, entry), stalest);
	stalest->shape = shape_of(pattern);
	stalest->last_hashed = &queue->arrived;
	return stalest;
}

/* Without memory for a node, this message and those behind it are merely walked. */
static void hash_message(struct weft_match_queue *queue, struct weft_arrived_shape *shape,
			 struct weft_arrived *arrived)
{
	struct weft_arrived_node *node;

	if (shape->last_hashed != arrived->entry.previous)
		return;
	node = malloc(sizeof(*node));
	if (!node)
		return;
	*node = (struct weft_arrived_node){ .arrived = arrived,
					    .shape = shape,
					    .next = arrived->nodes };
	arrived->nodes = node;
	shape->last_hashed = &arrived->entry;
	weft_hash_insert(&queue->arrived_index, &node->node,
			 hash_of(&shape->shape, arrived->tag, arrived->source));
}

static struct weft_arrived *search_messages(struct weft_match_queue *queue,
					    const struct weft_pattern *pattern)
{
	struct weft_arrived_shape *shape = claim_arrived_shape(queue, pattern);
	struct weft_arrived_node *node;

	shape->last_use = ++queue->clock;
	weft_hash_for_each(node, &queue->arrived_index,
			   hash_of(&shape->shape, pattern->tag, pattern->source), node)
		if (node->shape == shape &&
		    weft_pattern_matches(pattern, node->arrived->tag, node->arrived->source))
			return node->arrived;
	for (struct weft_list *at = shape->last_hashed->next; at != &queue->arrived;
	     at = at->next) {
		struct weft_arrived *arrived = weft_container_of(at, struct weft_arrived, entry);

		if (weft_pattern_matches(pattern, arrived->tag, arrived->source))
			return arrived;
		hash_message(queue, shape, arrived);
	}
	return NULL;
}

struct weft_arrived *weft_match_find_message(struct weft_match_queue *queue,
					     const struct weft_pattern *pattern)
{
	struct weft_arrived *arrived;
	size_t passed = 0;

	weft_list_for_each(arrived, &queue->arrived, entry) {
		if (weft_pattern_matches(pattern, arrived->tag, arrived->source))
			return arrived;
		if (++passed > WEFT_SHORT_WALK || arrived->nodes)
			return search_messages(queue, pattern);
	}
	return NULL;
}

void weft_match_remove_message(struct weft_match_queue *queue, struct weft_arrived *arrived)
{
	if (arrived->nodes) {
		for (size_t i = 0; i < WEFT_ARRIVED_SHAPES; i++)
			if (queue->arrived_shapes[i].last_hashed == &arrived->entry)
				queue->arrived_shapes[i].last_hashed = arrived->entry.previous;
		unhash_message(queue, arrived, NULL);
	}
	weft_list_unlink(&arrived->entry);
}
