/*
 * Closing a region that a peer has mapped: weft_mapping_enter and weft_mapping_leave against
 * shm_bar. Once the owner has reused the memory, no store of the peer may reach it.
 *
 * mutants: NO_MEMBARRIER NO_WAIT LEAVE_RELAXED
 */
#define THREADS 2
#define PEER 0
#define OWNER 1
#define CONCEALED 0
#define IN_USE 1
#define DATA 2
#define WORDS 3
#include "memory.pml"

#define REUSED 2

proctype peer()
{
	byte accesses;

	do
	:: accesses < 3 ->
		atomic { accesses++; store_relaxed(PEER, IN_USE, 1) }
		if
		:: !LOAD(PEER, CONCEALED) -> store_relaxed(PEER, DATA, 1)
		:: else
		fi;
#ifdef LEAVE_RELAXED
		store_relaxed(PEER, IN_USE, 0)
#else
		store_release(PEER, IN_USE, 0)
#endif
	:: break
	od
}

proctype owner()
{
	store_release(OWNER, CONCEALED, 1);
#ifndef NO_MEMBARRIER
	membarrier();
#endif
	fence(OWNER);
#ifndef NO_WAIT
	!memory[IN_USE];
#endif
	store_relaxed(OWNER, DATA, REUSED)
}

init
{
	atomic {
		run drain();
		run peer();
		run owner()
	}
	timeout;
	assert(memory[DATA] == REUSED)
}
