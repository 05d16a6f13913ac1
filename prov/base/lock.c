/* Granting and revoking the bias of a lock. */
#include "base/lock.h"

#include "weft/clock.h"
#include "weft/tuning.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TRIES_BEFORE_NAP (WEFT_SPINS_BEFORE_YIELD + 2)

void weft_lock_init(struct weft_lock *lock)
{
	*lock = (struct weft_lock){ .bias = &lock->nobody };
	lock->can_bias = !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
	pthread_spin_init(&lock->latch, PTHREAD_PROCESS_PRIVATE);
}

void weft_lock_destroy(struct weft_lock *lock)
{
	pthread_spin_destroy(&lock->latch);
}

/*
 * The holder may be waiting for this very core. Naps grow, or on a crowded host the waiters'
 * wake-ups alone could keep the holders from running.
 */
static void back_off(unsigned tries)
{
	if (tries < WEFT_SPINS_BEFORE_YIELD)
		weft_cpu_relax();
	else if (tries < TRIES_BEFORE_NAP)
		sched_yield();
	else
		weft_nap_for(WEFT_NAP
			     << weft_min((tries - TRIES_BEFORE_NAP) / 2, WEFT_NAP_DOUBLINGS));
}

static void take_latch(struct weft_lock *lock)
{
	for (unsigned tries = 0; pthread_spin_trylock(&lock->latch); tries++)
		back_off(tries);
}

bool weft_lock_comes_free(struct weft_lock *lock, uint64_t deadline)
{
	struct weft_bias *bias = weft_load_acquire(&lock->bias);

	if (bias->thread == __builtin_thread_pointer() && weft_load_relaxed(&bias->inside))
		return false;
	while (pthread_spin_trylock(&lock->latch)) {
		if (weft_now() >= deadline)
			return false;
		weft_nap();
	}
	pthread_spin_unlock(&lock->latch);
	return true;
}

static void revoke_bias(struct weft_lock *lock)
{
	struct weft_bias *bias = weft_load_relaxed(&lock->bias);

	if (bias == &lock->nobody)
		return;
	atomic_store(&lock->bias, &lock->nobody);
	/* Partner: weft_lock_enter_biased. A filter installed since init may refuse the call. */
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0)) {
		lock->can_bias = false;
		weft_nap();
	}
	for (unsigned tries = 0; weft_load_acquire(&bias->inside); tries++)
		back_off(tries);
}

void weft_lock_enter_as_guest(struct weft_lock *lock)
{
	uint64_t now = weft_now();

	take_latch(lock);
	revoke_bias(lock);
	lock->streak = now - lock->last_visit < WEFT_RARE_VISIT
			       ? 0
			       : weft_min(lock->streak, WEFT_BIAS_STREAK - 1);
	lock->last_visit = now;
}

static void grant_bias(struct weft_lock *lock, const void *thread)
{
	for (struct weft_bias *bias = lock->biases; bias < lock->biases + WEFT_BIASED_THREADS;
	     bias++) {
		if (!bias->thread)
			bias->thread = thread;
		if (bias->thread == thread) {
			weft_store_release(&lock->bias, bias);
			return;
		}
	}
}

/* A bias granted here counts from the next entry; until then the latch keeps others out. */
void weft_lock_enter_slowly(struct weft_lock *lock)
{
	const void *thread = __builtin_thread_pointer();

	if (pthread_spin_trylock(&lock->latch)) {
		atomic_fetch_add_explicit(&lock->waiting, 1, memory_order_relaxed);
		take_latch(lock);
		atomic_fetch_sub_explicit(&lock->waiting, 1, memory_order_relaxed);
	}
	revoke_bias(lock);
	if (lock->last_thread != thread)
		lock->streak = 0;
	lock->last_thread = thread;
	if (++lock->streak == WEFT_BIAS_STREAK && lock->can_bias)
		grant_bias(lock, thread);
}
