/*
 * Flow control. A rank may have a window of requests at each peer whose handlers have not run.
 * The peer gives credit back half a window at a time. Replies are never held up.
 */
#ifndef SHIM_CREDIT_H
#define SHIM_CREDIT_H

#include "base/base.h"

#define GEXI_CREDIT_WINDOW (512 * 1024)

struct gexi_credit {
	atomic_int spent;     /* by this rank, at the peer */
	uint32_t owed;        /* to the peer */
	uint32_t unannounced; /* requests of this epoch that went to the peer by the provider */
};

extern struct gexi_credit *gexi_credits;

/* A peer is at most two epochs ahead of the one whose requests this rank is still handling. */
#define GEXI_EPOCHS 4

/* The lock guards this. */
struct gexi_epochs {
	uint8_t current;
	bool any_unannounced;
	/* Messages that were announced or have left a lane, less those that were handled. */
	uint32_t unhandled[GEXI_EPOCHS];
};

extern struct gexi_epochs gexi_epochs;

static inline uint32_t gexi_message_cost(size_t size)
{
	return size + 256;
}

/* Needs the lock. Senders read the count without it. */
static inline void gexi_spend_credit(gex_Rank_t jobrank, int amount)
{
	atomic_int *spent = &gexi_credits[jobrank].spent;

	atomic_store_explicit(spent, atomic_load_explicit(spent, memory_order_relaxed) + amount,
			      memory_order_relaxed);
}

/* Sends what is owed. Delivery lies below sending, and so reaches it by this pointer. */
extern void (*gexi_repay)(gex_Rank_t jobrank);

void gexi_credits_init(void (*repay)(gex_Rank_t jobrank));

/* Called once the handler of a charged request has run. */
static inline void gexi_owe(gex_Rank_t jobrank, size_t size)
{
	gexi_credits[jobrank].owed += gexi_message_cost(size);
	if (gexi_unlikely(gexi_credits[jobrank].owed >= GEXI_CREDIT_WINDOW / 2))
		gexi_repay(jobrank);
}

static inline bool gexi_has_credit(gex_Rank_t jobrank)
{
	return gexi_likely(atomic_load_explicit(&gexi_credits[jobrank].spent,
						memory_order_relaxed) < GEXI_CREDIT_WINDOW) ||
	       gexi_is_lost(jobrank);
}

#endif
