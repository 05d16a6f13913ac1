/* The cache of a peer's windows. */
#include "core/rma/import.h"

#include <rdma/fi_errno.h>
#include <stdlib.h>

static uint64_t hash_of(uint64_t key, uint64_t index)
{
	return weft_hash_mix(weft_hash_mix(0, key), index);
}

static uint64_t index_of(const struct weft_peer *peer, uint64_t address)
{
	unsigned shift = peer->link->transport->window_shift;

	return shift ? address >> shift : 0;
}

static struct weft_window *find(struct weft_peer *peer, uint64_t key, uint64_t index)
{
	struct weft_window *window;

	weft_hash_for_each(window, &peer->imports.index, hash_of(key, index), node)
		if (window->grant.name.key == key && window->grant.name.index == index)
			return window;
	return NULL;
}

struct weft_window *weft_window_find(struct weft_peer *peer, uint64_t key, uint64_t address)
{
	return find(peer, key, index_of(peer, address));
}

static struct weft_window *ask(struct weft_peer *peer, uint64_t key, uint64_t index)
{
	struct weft_window *window = calloc(1, sizeof(*window));

	if (!window)
		return NULL;
	window->grant.name = (struct weft_window_name){ .key = key, .index = index };
	window->peer = peer;
	weft_list_init(&window->mapped_entry);
	weft_list_append(&peer->imports.live, &window->entry);
	weft_hash_insert(&peer->imports.index, &window->node, hash_of(key, index));
	weft_outbox_send(peer, WEFT_ASK, &window->grant.name, sizeof(window->grant.name),
			 WEFT_PACKET_URGENT);
	return window;
}

struct weft_window *weft_window_need(struct weft_peer *peer, uint64_t key, uint64_t address)
{
	struct weft_window *window = weft_window_find(peer, key, address);

	if (window || !peer->link->transport->copy)
		return window;
	if (peer->imports.ask_pause) {
		peer->imports.ask_pause--;
		return NULL;
	}
	return ask(peer, key, index_of(peer, address));
}

static void map(struct weft_window *window)
{
	struct weft_link *link = window->peer->link;
	WEFT_NO_CANCELLATION;
	bool asked = !link->transport->map(link, &window->grant.descriptor,
					   window->grant.window.length, window->grant.name.key);

	window->peer->imports.maps_asked += asked;
	window->map_state = asked ? WEFT_MAP_ASKED : WEFT_MAP_SETTLED;
}

void weft_window_use(struct weft_window *window, size_t length)
{
	const struct weft_peer *peer = window->peer;
	bool spent = peer->endpoint->domain->mapping_count == WEFT_MAPPING_BUDGET;

	if (window->map_state != WEFT_MAP_UNTRIED || !peer->link->transport->map)
		return;
	window->uses += 1 + length / WEFT_BYTES_A_USE;
	if ((window->grant.access & WEFT_ACCESS_FIXED) &&
	    peer->imports.maps_asked < WEFT_MAPS_ASKED_LIMIT &&
	    window->uses >= (spent ? WEFT_USES_BEFORE_EVICTING : WEFT_USES_BEFORE_MAPPING))
		map(window);
}

static void forget_recent(struct weft_window *window)
{
	struct weft_window **recent = weft_window_recent(window->peer, window->grant.name.key);

	if (*recent == window)
		*recent = NULL;
}

static void release_from_budget(struct weft_window *window)
{
	window->peer->endpoint->domain->mapping_count -= !weft_list_empty(&window->mapped_entry);
	weft_list_remove(&window->mapped_entry);
}

static void unmap(struct weft_window *window)
{
	release_from_budget(window);
	forget_recent(window);
	if (window->mapping.pointer)
		window->unmap(&window->mapping);
	window->mapping.pointer = NULL;
	window->map_state = WEFT_MAP_UNTRIED;
	window->silent_access = 0;
	window->uses = 0;
}

static void charge_to_budget(struct weft_window *window)
{
	struct weft_domain *domain = window->peer->endpoint->domain;

	if (domain->mapping_count == WEFT_MAPPING_BUDGET)
		unmap(weft_list_first(&domain->mappings, struct weft_window, mapped_entry));
	domain->mapping_count++;
	weft_list_append(&domain->mappings, &window->mapped_entry);
}

void weft_window_mapped(struct weft_peer *peer, uint64_t key,
			const struct weft_descriptor *descriptor,
			const struct weft_mapping *mapping)
{
	struct weft_window *window = find(peer, key, 0);

	peer->imports.maps_asked -= !!peer->imports.maps_asked;
	if (mapping && window && mapping->length < window->grant.window.length) {
		peer->link->transport->unmap(mapping);
		mapping = NULL;
	}
	if (!window || window->map_state != WEFT_MAP_ASKED ||
	    memcmp(&window->grant.descriptor, descriptor, sizeof(*descriptor)) != 0) {
		if (mapping)
			peer->link->transport->unmap(mapping);
		return;
	}
	window->map_state = WEFT_MAP_SETTLED;
	if (!mapping)
		return;
	window->mapping = *mapping;
	window->unmap = peer->link->transport->unmap;
	if (weft_window_is_direct(window) && !window->grant.notify)
		window->silent_access = window->grant.access;
	if (!window->pointer_wanted)
		charge_to_budget(window);
}

static void destroy(struct weft_window *window)
{
	weft_list_unlink(&window->entry);
	unmap(window);
	free(window);
}

/* Keeps new operations from finding the window. */
static void withdraw(struct weft_peer *peer, struct weft_window *window)
{
	if (!window->revoked)
		weft_hash_remove(&peer->imports.index, &window->node);
	window->revoked = true;
	forget_recent(window);
}

static void drop(struct weft_peer *peer, struct weft_window *window)
{
	withdraw(peer, window);
	if (!window->kept) {
		destroy(window);
		return;
	}
	weft_list_unlink(&window->entry);
	weft_list_append(&peer->imports.kept, &window->entry);
}

static void release(struct weft_peer *peer, struct weft_window *window)
{
	if (peer->link->transport->window_shift)
		weft_outbox_send(peer, WEFT_RELEASE, &window->grant.name,
				 sizeof(window->grant.name), WEFT_PACKET_URGENT);
	drop(peer, window);
}

void weft_window_end_copy(struct weft_peer *peer, struct weft_window *window)
{
	if (!--window->copies && window->revoked)
		release(peer, window);
}

void weft_window_drop_all(struct weft_peer *peer)
{
	struct weft_window *window;

	weft_list_for_each_safe(window, &peer->imports.live, entry)
		drop(peer, window);
	peer->imports.ask_pause = 0;
	peer->imports.maps_asked = 0;
	peer->imports.denied_error = 0;
}

void weft_window_drop_kept(struct weft_peer *peer)
{
	struct weft_window *window;

	weft_list_for_each_safe(window, &peer->imports.kept, entry)
		destroy(window);
	weft_list_for_each(window, &peer->imports.live, entry)
		window->kept = false;
}

int weft_window_keep(struct weft_peer *peer, uint64_t key, void **pointer, size_t *length)
{
	struct weft_window *window = find(peer, key, 0);
	int error = peer->imports.denied_key == key ? peer->imports.denied_error : 0;

	if (!peer->link->transport->map)
		return -FI_EOPNOTSUPP;
	if (!window && error) {
		peer->imports.denied_error = 0;
		return error;
	}
	if (!window)
		window = ask(peer, key, 0);
	if (!window)
		return -FI_ENOMEM;
	window->pointer_wanted = true;
	release_from_budget(window);
	if (window->grant.name.id && window->map_state == WEFT_MAP_UNTRIED)
		map(window);
	if (window->map_state != WEFT_MAP_SETTLED)
		return -FI_EAGAIN;
	if (!window->mapping.pointer)
		return -FI_EOPNOTSUPP;
	/* The key may have passed to another region, and the revocation still be on its way. */
	if (weft_load_acquire(window->mapping.live) != window->mapping.generation)
		return -FI_EAGAIN;
	window->kept = true;
	*pointer = window->mapping.pointer;
	*length = window->grant.window.length;
	return 0;
}

static bool is_sound(const struct weft_peer *peer, const struct weft_grant_packet *grant)
{
	if (!peer->link->transport->window_shift)
		return !memcmp(&grant->window, &grant->region, sizeof(grant->window));
	return weft_extent_holds(&grant->region, grant->window.start, grant->window.length);
}

int weft_window_on_grant(struct weft_peer *peer, const void *packet, size_t length)
{
	struct weft_grant_packet grant;
	struct weft_window *window;

	if (!weft_packet_read(&grant, sizeof(grant), packet, length))
		return WEFT_MALFORMED;
	window = find(peer, grant.name.key, grant.name.index);
	if (!window || window->grant.name.id || (grant.name.id && !is_sound(peer, &grant)))
		return WEFT_MALFORMED;
	if (grant.name.id) {
		window->grant = grant;
		return 0;
	}
	if (!grant.refusal)
		peer->imports.ask_pause = grant.final ? SIZE_MAX : WEFT_ASK_PAUSE;
	if (window->pointer_wanted) {
		peer->imports.denied_key = grant.name.key;
		peer->imports.denied_error = grant.refusal ? -FI_ENOKEY : -FI_EOPNOTSUPP;
	}
	drop(peer, window);
	return 0;
}

int weft_window_on_revoke(struct weft_peer *peer, weft_unused uint16_t kind, const void *packet,
			  size_t length)
{
	struct weft_window_name name;
	struct weft_window *window;

	if (!weft_packet_read(&name, sizeof(name), packet, length))
		return WEFT_MALFORMED;
	window = find(peer, name.key, name.index);
	if (!window || !name.id || window->grant.name.id != name.id)
		return WEFT_MALFORMED;
	withdraw(peer, window);
	if (!window->copies)
		release(peer, window);
	return 0;
}
