/* A domain: the lock, the devices and the queues of work that its endpoints share. */
#ifndef WEFT_CORE_DOMAIN_H
#define WEFT_CORE_DOMAIN_H

#include "base/hash.h"
#include "base/lock.h"
#include "base/pool.h"
#include "core/registry.h"

#include <sys/eventfd.h>

struct weft_domain {
	struct weft_lock lock;
	struct weft_device *devices[WEFT_TRANSPORT_LIMIT + 1]; /* ends with NULL */
	struct weft_list busy_peers; /* with something to send, or a failure to settle */
	struct weft_list fired_triggers;
	struct weft_pool operations;
	struct weft_pool receives;
	unsigned idle_streak;        /* polls since one found work, or since the last yield */
	unsigned patience;           /* the streak at which a poll yields the core */
	_Atomic bool core_is_shared; /* the last yield let another task run */
	bool crowded; /* and so did those before it: there is no core to spare for overlap */
	unsigned yields;
	unsigned throttling;  /* endpoints that are slowing their senders */
	bool stores_unfenced; /* a write to a mapping may not be visible to its target yet */

	/* The service thread reads these without the lock, to tell whether it is needed. */
	_Atomic uint64_t busy_polls;
	_Atomic uint64_t urgent_work;

	/* How the application steers the service thread. */
	int service_fd;    /* an eventfd */
	unsigned armed;    /* the packets that wake it, or 0 while it is awake or standing by */
	unsigned sleepers; /* wait objects on which someone may be asleep */
	bool about_to_sleep;
	bool automatic; /* FI_PROGRESS_AUTO */
	bool ticking;

	struct weft_list endpoints;
	struct weft_hash regions;
	struct weft_list grants;   /* oldest first */
	struct weft_list mappings; /* windows that were mapped unasked, oldest first */
	size_t mapping_count;
	uint64_t last_id;
	size_t links;

	uint32_t address_format;
	bool virtual_addresses;
	bool fixed_pages; /* FI_MR_ALLOCATED */
	unsigned users;   /* open objects */
	unsigned fork_generation;
	struct weft_service *service;
	struct weft_list entry;
};

/* Counters that one thread writes, under the lock, and others only read. */
weft_inline void weft_count(_Atomic uint64_t *counter)
{
	weft_store_relaxed(counter, weft_load_relaxed(counter) + 1);
}

/*
 * Completion means delivery, so no load that follows the news of a write may pass its stores.
 * This precedes the news, and so one fence serves a whole batch of writes.
 */
weft_inline void weft_domain_fence_stores(struct weft_domain *domain)
{
	if (!domain->stores_unfenced)
		return;
	domain->stores_unfenced = false;
	atomic_thread_fence(memory_order_seq_cst);
}

weft_inline void weft_domain_wake_service(struct weft_domain *domain)
{
	domain->armed = 0;
	eventfd_write(domain->service_fd, 1);
}

/* Work is pending that must go on even if the application makes no further call. */
weft_inline void weft_domain_nudge(struct weft_domain *domain)
{
	weft_count(&domain->urgent_work);
	if (weft_unlikely(domain->armed))
		weft_domain_wake_service(domain);
}

weft_inline void weft_domain_start_ticking(struct weft_domain *domain)
{
	if (!domain->ticking)
		weft_domain_wake_service(domain);
	domain->ticking = true;
}

#endif
