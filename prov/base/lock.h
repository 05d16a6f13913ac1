/*
 * A biased lock. The thread that uses it most enters and leaves with ordinary stores. Any other
 * thread takes the latch and revokes the bias, paying for both sides' barrier with membarrier(2).
 */
#ifndef WEFT_BASE_LOCK_H
#define WEFT_BASE_LOCK_H

#include "weft/compiler.h"

#include <pthread.h>

#define WEFT_BIASED_THREADS 16

/* Each thread that earns the bias has its own for good, so one that has lost it disturbs no other.
 */
struct weft_bias {
	const void *thread;
	_Atomic bool inside;
};

struct weft_lock {
	_Atomic(struct weft_bias *) bias; /* `nobody` while the latch rules */
	struct weft_bias biases[WEFT_BIASED_THREADS];
	struct weft_bias nobody;
	const void *last_thread;
	unsigned streak;
	uint64_t last_visit; /* of a guest */
	bool can_bias;
	_Atomic unsigned waiting; /* threads other than guests that are waiting for the latch */
	pthread_spinlock_t
		latch; /* unlike a mutex, it is left without waiting for earlier stores */
};

void weft_lock_init(struct weft_lock *lock);
void weft_lock_destroy(struct weft_lock *lock);
/* Enters by the latch, and never earns the bias. Leave with a NULL bias. */
void weft_lock_enter_as_guest(struct weft_lock *lock);
void weft_lock_enter_slowly(struct weft_lock *lock);
/* Whether the lock could be had by `deadline`, as it cannot if the calling thread is inside. */
bool weft_lock_comes_free(struct weft_lock *lock, uint64_t deadline);

/* Enters only if the calling thread has the bias; returns NULL otherwise. */
weft_inline struct weft_bias *weft_lock_enter_biased(struct weft_lock *lock)
{
	struct weft_bias *bias = weft_load_acquire(&lock->bias);

	if (weft_unlikely(bias->thread != __builtin_thread_pointer()))
		return NULL;
	weft_store_relaxed(&bias->inside, true);
	/* Partner: the membarrier in revoke_bias, which makes this a full fence when it matters. */
	atomic_signal_fence(memory_order_seq_cst);
	if (weft_likely(weft_load_acquire(&lock->bias) == bias))
		return bias;
	weft_store_release(&bias->inside, false);
	return NULL;
}

weft_inline void weft_lock_leave_biased(struct weft_bias *bias)
{
	weft_store_release(&bias->inside, false);
}

/* Returns what weft_lock_leave needs. Not recursive. */
weft_inline struct weft_bias *weft_lock_enter(struct weft_lock *lock)
{
	struct weft_bias *bias = weft_lock_enter_biased(lock);

	if (weft_unlikely(!bias))
		weft_lock_enter_slowly(lock);
	return bias;
}

weft_inline void weft_lock_leave(struct weft_lock *lock, struct weft_bias *bias)
{
	if (weft_likely(bias))
		weft_lock_leave_biased(bias);
	else
		pthread_spin_unlock(&lock->latch);
}

#endif
