/* A domain: the lock, the devices and the queues of work that its endpoints share. */
#ifndef WEFT_CORE_DOMAIN_H
#define WEFT_CORE_DOMAIN_H

#include "base/hash.h"
#include "base/lock.h"
#include "base/pool.h"
#include "base/system.h"
#include "core/transports.h"

#include <rdma/fi_errno.h>

/* What idle.c knows of the threads that poll a domain in vain. */
struct weft_idle {
	unsigned patience; /* polls between yields */
	unsigned yields;
	uint64_t probe_start; /* of the polls that are being timed, or 0 */
	uint64_t probe_work;  /* `busy_polls` then */
	int processor;        /* for which `wanted` holds, until `wanted_until` */
	bool wanted;
	uint64_t wanted_until;
	/* These two are written after a yield, without the lock. */
	_Atomic bool core_is_shared; /* the last yield let another task run */
	_Atomic uint64_t next_guess; /* until then, only a known peer gets the core */
};

struct weft_domain {
	struct weft_lock lock;
	/* The devices that have ever had a link, so that the others cost a poll nothing. */
	struct weft_device *used_devices[WEFT_TRANSPORT_LIMIT + 1];
	struct weft_list busy_connections; /* with something to send, or a failure to settle */
	struct weft_list fired_triggers;
	struct weft_pool operations;
	struct weft_pool receives;
	unsigned idle_streak;      /* polls since one found work, or since the last pause */
	unsigned pause_at;         /* the streak at which a poll calls weft_idle_pause */
	bool polled;               /* by the application, since the last tick */
	bool crowded;              /* yields keep letting other tasks run */
	unsigned oversized_queues; /* completion queues with more unread than they were made for */
	bool stores_unfenced;      /* a write to a mapping may not be visible to its target yet */

	/* The service thread reads these without the lock, to tell whether it is needed. */
	_Atomic uint64_t busy_polls;
	_Atomic uint64_t urgent_work;

	/* How the application steers the service thread. */
	int service_fd; /* an eventfd */
	unsigned armed; /* the packets that wake it, or 0 while it is awake or standing by */
	struct weft_list sleepers; /* wait objects on which someone may be asleep */
	bool about_to_sleep;
	bool automatic; /* FI_PROGRESS_AUTO */
	bool ticking;

	struct weft_idle idle;
	uint64_t next_inspection; /* of the service thread's work, by a thread that polls */
	unsigned neglect;         /* inspections in a row that found the same work waiting */

	struct weft_device *devices[WEFT_TRANSPORT_LIMIT + 1]; /* both end with NULL */
	struct weft_upcalls upcalls;
	struct weft_list endpoints;
	struct weft_list throttling; /* endpoints that have an account at its bound */
	uint64_t next_tick;
	struct weft_hash regions;
	struct weft_hash deferred; /* posts that wait for a trigger, by context */
	struct weft_list grants;   /* oldest first */
	struct weft_list mappings; /* imports that were mapped unasked, oldest first */
	size_t mapping_count;
	uint64_t last_id;
	size_t links;

	uint32_t address_format;
	bool virtual_addresses;
	bool fixed_pages; /* FI_MR_ALLOCATED */
	unsigned users;   /* open objects */
	bool inherited;   /* by a forked child, which has none of what stands behind it */
	struct weft_service *service;
	struct weft_list entry;
};

#define WEFT_INHERITED (-FI_EOPBADSTATE)

/* Takes the lock for the application. Returns false, without it, in a forked child. */
weft_inline bool weft_domain_enter(struct weft_domain *domain, struct weft_bias **bias)
{
	*bias = weft_lock_enter_biased(&domain->lock);
	if (weft_likely(*bias))
		return true;
	if (weft_unlikely(domain->inherited))
		return false;
	weft_lock_enter_slowly(&domain->lock);
	return true;
}

/* Counters that one thread writes, under the lock, and others only read. */
weft_inline uint64_t weft_count(_Atomic uint64_t *counter)
{
	uint64_t count = weft_load_relaxed(counter) + 1;

	weft_store_relaxed(counter, count);
	return count;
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
	weft_event_signal(domain->service_fd);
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
