/* Intrusive circular lists. A node that is on no list points at itself. */
#ifndef WEFT_BASE_LIST_H
#define WEFT_BASE_LIST_H

#include "weft/compiler.h"

struct weft_list {
	struct weft_list *next;
	struct weft_list *previous;
};

#define weft_list_first(list, type, member) weft_container_of((list)->next, type, member)

/* `item` is a pointer that the caller declares. */
#define weft_list_for_each(item, list, member)                                                     \
	for (struct weft_list *item##_node = (list)->next;                                         \
	     item##_node != (list) &&                                                              \
	     ((item) = weft_container_of(item##_node, __typeof__(*(item)), member), true);         \
	     item##_node = item##_node->next)

/* The body may remove `item`, and no other. */
#define weft_list_for_each_safe(item, list, member)                                                \
	for (struct weft_list *item##_node = (list)->next, *item##_next = item##_node->next;       \
	     item##_node != (list) &&                                                              \
	     ((item) = weft_container_of(item##_node, __typeof__(*(item)), member), true);         \
	     item##_node = item##_next, item##_next = item##_node->next)

weft_inline void weft_list_init(struct weft_list *list)
{
	list->next = list;
	list->previous = list;
}

weft_inline bool weft_list_empty(const struct weft_list *list)
{
	return list->next == list;
}

/* Puts `node` before `list`: at the tail if that is a list's head. */
weft_inline void weft_list_append(struct weft_list *list, struct weft_list *node)
{
	struct weft_list *last = list->previous;

	node->next = list;
	node->previous = last;
	last->next = node;
	list->previous = node;
}

/* Leaves the node's own pointers stale. */
weft_inline void weft_list_unlink(struct weft_list *node)
{
	struct weft_list *next = node->next;
	struct weft_list *previous = node->previous;

	previous->next = next;
	next->previous = previous;
}

weft_inline void weft_list_remove(struct weft_list *node)
{
	weft_list_unlink(node);
	weft_list_init(node);
}

/* Appends a node that is either on `list` already or on none. */
weft_inline void weft_list_enlist(struct weft_list *list, struct weft_list *node)
{
	if (weft_list_empty(node))
		weft_list_append(list, node);
}

/* Removes and returns the first node, or NULL. */
weft_inline struct weft_list *weft_list_pop(struct weft_list *list)
{
	struct weft_list *node = list->next;

	if (node == list)
		return NULL;
	list->next = node->next;
	node->next->previous = list;
	weft_list_init(node);
	return node;
}

/* Takes each item off the list in turn, until the list is empty. */
#define weft_list_drain(item, list, member)                                                        \
	for (struct weft_list * item##_node;                                                       \
	     (item##_node = weft_list_pop(list)) &&                                                \
	     ((item) = weft_container_of(item##_node, __typeof__(*(item)), member), true);)

/* Moves every node of `from` to the tail of `to`. */
weft_inline void weft_list_splice(struct weft_list *to, struct weft_list *from)
{
	if (weft_list_empty(from))
		return;
	from->next->previous = to->previous;
	to->previous->next = from->next;
	from->previous->next = to;
	to->previous = from->previous;
	weft_list_init(from);
}

#endif
