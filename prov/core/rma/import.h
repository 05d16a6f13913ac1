/* The initiator's side of windows: the parts of a peer's regions that it can reach by itself. */
#ifndef WEFT_RMA_IMPORT_H
#define WEFT_RMA_IMPORT_H

#include "core/connection/outbox.h"

enum weft_map_state {
	WEFT_MAP_UNTRIED,
	WEFT_MAP_ASKED,
	WEFT_MAP_SETTLED, /* mapped if `mapping.pointer` is set */
};

struct weft_window {
	struct weft_grant_packet grant; /* `name.id` is 0 until the target answers */
	struct weft_mapping mapping;
	enum weft_map_state map_state;
	unsigned silent_access; /* the rights, if it is mapped and the target need not hear of uses
				 */
	size_t uses;            /* while it is not mapped; a long one counts as several */
	unsigned copies; /* that are running, and keep a revoked window from being released */
	bool revoked;
	bool pointer_wanted;
	bool kept; /* the application has a pointer into the mapping */
	void (*unmap)(const struct weft_mapping *mapping);
	struct weft_peer *peer;
	struct weft_list entry;
	struct weft_list mapped_entry; /* on the domain's `mappings` */
	struct weft_hash_node node;
};

/* The window that covers `address`, granted or asked for, or NULL. */
struct weft_window *weft_window_find(struct weft_peer *peer, uint64_t key, uint64_t address);
/* Likewise, but asks for a missing one unless the peer has lately had none to give. */
struct weft_window *weft_window_need(struct weft_peer *peer, uint64_t key, uint64_t address);
/* Counts an operation, and asks for a mapping once that would pay. */
void weft_window_use(struct weft_window *window, size_t length);
void weft_window_mapped(struct weft_peer *peer, uint64_t key,
			const struct weft_descriptor *descriptor,
			const struct weft_mapping *mapping);
void weft_window_end_copy(struct weft_peer *peer, struct weft_window *window);

/* For a peer whose link is ending. */
void weft_window_drop_all(struct weft_peer *peer);
/* Unmaps the windows that were kept for the application. */
void weft_window_drop_kept(struct weft_peer *peer);

/* As fi_weft_ops.region_pointer, for a peer with a link. */
int weft_window_keep(struct weft_peer *peer, uint64_t key, void **pointer, size_t *length);

int weft_window_on_grant(struct weft_peer *peer, const void *packet, size_t length);
int weft_window_on_revoke(struct weft_peer *peer, uint16_t kind, const void *packet, size_t length);

/* Keys are small numbers or addresses. */
weft_inline struct weft_window **weft_window_recent(struct weft_peer *peer, uint64_t key)
{
	return &peer->imports.recent[(uint32_t)key * 0x9e3779b9U /
				     (UINT32_MAX / WEFT_RECENT_WINDOWS + 1)];
}

weft_inline bool weft_window_allows(const struct weft_window *window, uint64_t address,
				    size_t length, unsigned access)
{
	return weft_extent_holds(&window->grant.region, address, length) &&
	       !(access & ~window->grant.access);
}

/* A mapping that was made for `region_pointer` alone may show pages that the region has lost. */
weft_inline bool weft_window_is_direct(const struct weft_window *window)
{
	return window->mapping.pointer && (window->grant.access & WEFT_ACCESS_FIXED);
}

/* Whether no operation on the window need be counted any more. */
weft_inline bool weft_window_is_settled(const struct weft_window *window)
{
	return window->map_state == WEFT_MAP_SETTLED ||
	       (window->grant.name.id && !(window->grant.access & WEFT_ACCESS_FIXED));
}

/* A mapped window is a whole region. */
weft_inline char *weft_window_pointer(const struct weft_window *window, uint64_t address)
{
	return window->mapping.pointer + (address - window->grant.region.start);
}

#endif
