/*
 * The biased lock of prov/base/lock.[ch], between two threads that may each earn the bias and
 * may each enter as a guest. One is inside at a time, and sees what the last one wrote.
 *
 * mutants: NO_MEMBARRIER NO_SECOND_LOOK LEAVE_RELAXED
 */
#define THREADS 2
#define BIAS 0 /* 0 for nobody, or a thread's number + 1 */
#define INSIDE(thread) (1 + (thread))
#define GUARDED 3
#define WORDS 4
#include "memory.pml"

bool latch;
byte occupants, last_writer;

inline critical_section()
{
	atomic { occupants++; assert(occupants == 1 && LOAD(self, GUARDED) == last_writer) }
	atomic { store_relaxed(self, GUARDED, self); last_writer = self; occupants-- }
}

inline enter_slowly_and_leave()
{
	atomic { !latch -> latch = true; fence(self); holder = LOAD(self, BIAS) }
	if
	:: holder ->
		store_fenced(self, BIAS, 0);
#ifndef NO_MEMBARRIER
		membarrier();
#endif
		atomic { !LOAD(self, INSIDE(holder - 1)); holder = 0 }
	:: else
	fi;
	if
	:: store_release(self, BIAS, self + 1)
	:: skip
	fi;
	critical_section();
	atomic { fence(self); latch = false }
}

proctype thread(byte self)
{
	byte holder;

	do
	:: LOAD(self, BIAS) == self + 1 ->
		store_relaxed(self, INSIDE(self), 1);
		if
#ifdef NO_SECOND_LOOK
		:: true ->
#else
		:: LOAD(self, BIAS) == self + 1 ->
#endif
			critical_section()
		:: else
		fi;
#ifdef LEAVE_RELAXED
		store_relaxed(self, INSIDE(self), 0)
#else
		store_release(self, INSIDE(self), 0)
#endif
	:: enter_slowly_and_leave()
	od
}

init
{
	atomic {
		run drain();
		run thread(0);
		run thread(1)
	}
}
