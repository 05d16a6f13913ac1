/* The biased lock, with threads that keep earning the bias and losing it. */
#include "base/lock.h"

#include "weft/clock.h"

#include <criterion/criterion.h>

#define THREADS 3
#define BURSTS 100
#define BURST 2000

static struct weft_lock lock;
static volatile uint64_t entries;
static volatile uint64_t biased_entries;

static void *enter_in_bursts(weft_unused void *argument)
{
	for (int burst = 0; burst < BURSTS; burst++) {
		for (int i = 0; i < BURST; i++) {
			struct weft_bias *bias = weft_lock_enter(&lock);

			entries++;
			biased_entries += !!bias;
			weft_lock_leave(&lock, bias);
		}
		weft_lock_enter_as_guest(&lock);
		entries++;
		weft_lock_leave(&lock, NULL);
		weft_nap();
	}
	return NULL;
}

static void run_threads(void)
{
	pthread_t threads[THREADS];

	weft_lock_init(&lock);
	for (int i = 0; i < THREADS; i++)
		cr_assert_eq(pthread_create(&threads[i], NULL, enter_in_bursts, NULL), 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	cr_assert_eq(entries, (uint64_t)THREADS * BURSTS * (BURST + 1));
	weft_lock_destroy(&lock);
}

Test(lock, no_update_is_lost)
{
	run_threads();
}

Test(lock, a_thread_that_has_it_to_itself_earns_the_bias)
{
	run_threads();
	if (!lock.can_bias)
		cr_skip_test("membarrier is refused");
	cr_assert_gt(biased_entries, 0);
}
