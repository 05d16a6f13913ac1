/* Reader-writer locks. Linux's C libraries all take zeros for a new one. */
#include <gasnet_tools.h>

_Static_assert(sizeof(pthread_rwlock_t) <= sizeof(gasnett_rwlock_t), "the lock must fit");

#define FORWARD(call)                                                                              \
	int gasneti_rwlock_##call(gasnett_rwlock_t *lock)                                          \
	{                                                                                          \
		return pthread_rwlock_##call((pthread_rwlock_t *)lock);                            \
	}

FORWARD(destroy)
FORWARD(rdlock)
FORWARD(wrlock)
FORWARD(tryrdlock)
FORWARD(trywrlock)
FORWARD(unlock)
