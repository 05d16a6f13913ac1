/* Pins memory on demand, within a budget, and keeps it pinned while that is safe. Thread-safe. */
#ifndef WEFT_VERBS_PIN_H
#define WEFT_VERBS_PIN_H

#include "base/list.h"
#include "verbs/unmaps.h"

#include <infiniband/verbs.h>
#include <pthread.h>

struct verbs_pin {
	struct ibv_mr *mr;
	struct verbs_range range;
	unsigned access; /* IBV_ACCESS_* */
	unsigned users;
	unsigned registrations; /* users who know that the range stays mapped */
	bool indexed;           /* later users may find it */
	bool revoked;           /* a peer that has no right to it may still know its key */
	struct weft_list idle;  /* in the cache while it has no user */
};

struct verbs_pin_cache {
	pthread_mutex_t mutex;
	struct ibv_pd *pd;
	size_t budget;
	size_t pinned; /* bytes, as the kernel counts them */
	size_t idle_bytes;
	size_t largest; /* that the device takes */
	size_t most_pins;
	size_t pin_count;
	_Atomic unsigned revoked_count;
	bool fork_safe;
	bool watching; /* `unmaps` has been started */
	struct verbs_unmaps unmaps;
	struct weft_list idle; /* least recently used first */

	struct verbs_pin **index; /* by start; ranges may overlap */
	size_t indexed_count;
	size_t longest; /* no indexed range is longer */
};

enum verbs_pin_flags {
	VERBS_PIN_REGISTERED = 1 << 0, /* the application has promised to keep the pages */
	VERBS_PIN_REVOKE = 1 << 1,     /* on release: deregister as soon as no one else uses it */
};

int weft_verbs_pins_init(struct verbs_pin_cache *cache, struct ibv_pd *pd,
			 const struct ibv_device_attr *limits);
void weft_verbs_pins_destroy(struct verbs_pin_cache *cache);

/* -FI_ENOMEM means that the pins in use leave no room. After any error, copy the data instead. */
int weft_verbs_pin(struct verbs_pin_cache *cache, void *address, size_t length, unsigned access,
		   unsigned flags, struct verbs_pin **pin);
/* Returns whether the key has ceased to work. */
bool weft_verbs_unpin(struct verbs_pin_cache *cache, struct verbs_pin *pin, unsigned flags);

/* Lets the kernel have the pages that the application has unmapped. */
void weft_verbs_drop_unmapped_pins(struct verbs_pin_cache *cache);
/* Gives up every idle pin, and returns whether there was one. */
bool weft_verbs_drop_idle_pins(struct verbs_pin_cache *cache);

/* Pinned memory for the transport's own buffers, charged to the budget. NULL sets errno. */
struct ibv_mr *weft_verbs_allocate_pinned(struct verbs_pin_cache *cache, size_t size);
void weft_verbs_free_pinned(struct verbs_pin_cache *cache, struct ibv_mr *mr);

#endif
