/*
 * Parking: prov/shm/reader.c stops polling a quiet ring, and the writer, which does not fence,
 * sets its ready bit. Every record must be read, without the tick's last resort. The model assumes
 * of time only that a store made before one sweep has reached memory by the poll before the next.
 *
 * mutants: NO_GRACE SUMMARY_FIRST
 */
#define THREADS 1
#define RING 0 /* the number of records written */
#define WORDS 1
#include "memory.pml"

#define RECORDS 4

mtype = { HEARD, QUIET, PARKING, PARKED };

/* Changed only by fenced stores. */
bool parked, ready, summary;

byte written, taken;

proctype writer()
{
	bool was_parked;

	do
	:: atomic { written < RECORDS -> written++; store_release(0, RING, written) }
		if
		:: parked -> atomic { fence(0); was_parked = parked; parked = false }
		:: else -> was_parked = false
		fi;
		if
#ifdef SUMMARY_FIRST
		:: was_parked -> summary = true; ready = true
#else
		:: was_parked -> ready = true; summary = true
#endif
		:: else
		fi
	:: written == RECORDS -> break
	od
}

proctype reader()
{
	mtype state = HEARD;
	byte due;
	bool may_sweep;

end:	do
	:: atomic { summary -> summary = false }
		atomic { state = (ready -> HEARD : state); ready = false }
	:: atomic {
		state != PARKED && memory[RING] > taken -> taken++; state = HEARD
	}
	:: atomic {
		state != PARKED && memory[RING] == taken && taken >= due && !may_sweep -> may_sweep = true
	}
	:: atomic {
		may_sweep && state != PARKED;
		may_sweep = false;
		if
		:: state == HEARD -> state = QUIET
#ifdef NO_GRACE
		:: state == QUIET -> state = PARKED; parked = true
#else
		:: state == QUIET -> state = PARKING; parked = true
#endif
		:: state == PARKING -> state = PARKED
		fi;
		due = written
	}
	od
}

init
{
	atomic {
		run drain();
		run writer();
		run reader()
	}
	timeout;
	assert(taken == RECORDS)
}
