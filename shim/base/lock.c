/* The library lock of threaded jobs, and handler-safe locks. */
#include "base/base.h"

#include <sched.h>

#define SPINS 100
#define TAKES_BETWEEN_LOOKS 32
#define NAP_NS 5000

static struct {
	_Alignas(64) atomic_bool taken;
	atomic_uint waiters;
	atomic_int core; /* on which the holder took it */
} mutex;

/* Threads seldom move, and asking each time would show in a message's latency. */
static void note_core(void)
{
	static _Thread_local unsigned int takes;
	static _Thread_local int core;

	if (takes++ % TAKES_BETWEEN_LOOKS == 0)
		core = sched_getcpu();
	weft_store_relaxed(&mutex.core, core);
}

static bool take(void)
{
	if (weft_load_relaxed(&mutex.taken) ||
	    atomic_exchange_explicit(&mutex.taken, true, memory_order_acquire))
		return false;
	note_core();
	return true;
}

/* A thread that was preempted has had its share, so a yield would not bring it back. */
void gexi_mutex_make_way(void)
{
	if (weft_load_relaxed(&mutex.taken) && weft_load_relaxed(&mutex.core) == sched_getcpu())
		gasnett_nsleep(NAP_NS);
}

/*
 * Pollers give way, or one in a tight loop would starve a thread that has work to do. They do not
 * for long, since that thread may have lost its core.
 */
bool gexi_mutex_try(void)
{
	for (int spins = 0; spins < SPINS; spins++) {
		if (!weft_load_relaxed(&mutex.waiters))
			break;
		gasnett_spinloop_hint();
	}
	return take();
}

void gexi_mutex_acquire(void)
{
	if (weft_likely(take()))
		return;
	atomic_fetch_add_explicit(&mutex.waiters, 1, memory_order_relaxed);
	for (unsigned int spins = 1; !take(); spins++) {
		if (spins % SPINS)
			gasnett_spinloop_hint();
		else
			gexi_mutex_make_way();
	}
	atomic_fetch_sub_explicit(&mutex.waiters, 1, memory_order_relaxed);
}

void gexi_mutex_release(void)
{
	weft_store_release(&mutex.taken, false);
}

void gex_HSL_Init(gex_HSL_t *lock)
{
	pthread_mutex_init(&lock->mutex, NULL);
}

void gex_HSL_Destroy(gex_HSL_t *lock)
{
	pthread_mutex_destroy(&lock->mutex);
}

/* Without threads, a handler runs only inside a call that the holder of a lock may not make. */
void gex_HSL_Lock(gex_HSL_t *lock)
{
	if (gexi_job.threaded)
		pthread_mutex_lock(&lock->mutex);
}

void gex_HSL_Unlock(gex_HSL_t *lock)
{
	if (gexi_job.threaded)
		pthread_mutex_unlock(&lock->mutex);
}

int gex_HSL_Trylock(gex_HSL_t *lock)
{
	return gexi_job.threaded && pthread_mutex_trylock(&lock->mutex) ? GASNET_ERR_NOT_READY
									: GASNET_OK;
}
