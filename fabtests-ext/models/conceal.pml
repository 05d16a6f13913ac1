/*
 * Closing a region that a peer has mapped: weft_mapping_enter and weft_mapping_leave against
 * shm_conceal. Once the owner has reused the memory, no store of the peer may reach it.
 *
 * mutants: NO_MEMBARRIER NO_WAIT LEAVE_RELAXED
 */
#define THREADS 2
#define PEER 0
#define OWNER 1
#define CONCEALED 0
#define ACCESSES 1
#define DATA 2
#define WORDS 3
#include "memory.pml"

#define REUSED 2

proctype peer()
{
	byte accesses;

	do
	:: accesses < 6 ->
		atomic { accesses++; store_relaxed(PEER, ACCESSES, accesses) }
		if
		:: !LOAD(PEER, CONCEALED) -> store_relaxed(PEER, DATA, 1)
		:: else
		fi;
#ifdef LEAVE_RELAXED
		atomic { accesses++; store_relaxed(PEER, ACCESSES, accesses) }
#else
		atomic { accesses++; store_release(PEER, ACCESSES, accesses) }
#endif
	:: break
	od
}

proctype owner()
{
	byte access;

	store_release(OWNER, CONCEALED, 1);
#ifndef NO_MEMBARRIER
	membarrier();
#endif
	fence(OWNER);
	access = memory[ACCESSES];
#ifndef NO_WAIT
	access % 2 == 0 || memory[ACCESSES] != access;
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
