/* Keeps pthread_cancel from ending a thread that is inside the provider, and may hold its lock. */
#ifndef WEFT_CANCEL_H
#define WEFT_CANCEL_H

#include <pthread.h>

static inline int weft_hold_cancellation(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

static inline void weft_restore_cancellation(const int *state)
{
	pthread_setcancelstate(*state, NULL);
}

/* Holds to the end of the block. Stands between any API call and any cancellation point. */
#define WEFT_NO_CANCELLATION                                                                       \
	const int cancellation __attribute__((cleanup(weft_restore_cancellation), unused)) =       \
		weft_hold_cancellation()

#endif
