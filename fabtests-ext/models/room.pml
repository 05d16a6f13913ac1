/*
 * A writer asleep on a full ring: shm_writer_await_room against the reader's unfenced report of
 * its tail in prov/shm/reader.c. All records must get through. Time is treated as in wake.pml.
 *
 * mutants: FLAG_RELAXED NO_SECOND_LOOK NO_STALLED_FLAG
 */
#define THREADS 1
#define READER 0
#define TAIL 0
#define STALLED 1
#define WORDS 2
#include "memory.pml"

#define RECORDS 6
#define CAPACITY 2

byte written, taken;
bool wake_mask, readable;

inline write_what_fits()
{
	do
	:: atomic { written < RECORDS && written < memory[TAIL] + CAPACITY -> written++; worked = true }
	:: else -> break
	od
}

inline arm()
{
	wake_mask = true;
#ifndef NO_STALLED_FLAG
	memory[STALLED] = true
#endif
}

proctype writer()
{
	bool worked, was_armed, timer;
	byte due;

	do
	:: write_what_fits();
		arm();
		write_what_fits();
		if
		:: written == RECORDS -> break
		:: else
		fi;
#ifndef NO_SECOND_LOOK
		atomic { timer = !was_armed || worked; due = taken }
#endif
		if
		:: atomic { readable -> readable = false; was_armed = false }
		:: atomic { timer && memory[TAIL] >= due && WAITING(READER, STALLED) == NOTHING -> was_armed = true }
		fi;
		worked = false
	od
}

proctype reader()
{
	do
	:: atomic {
		taken < written;
		if
		:: taken++
		:: taken = written
		fi;
		store_release(READER, TAIL, taken)
	}
		if
		:: LOAD(READER, STALLED) ->
#ifdef FLAG_RELAXED
			store_relaxed(READER, STALLED, 0);
#else
			store_fenced(READER, STALLED, 0);
#endif
			if
			:: atomic { wake_mask -> fence(READER); wake_mask = false }
				readable = true
			:: else
			fi
		:: else
		fi
	:: taken == RECORDS -> break
	od
}

init
{
	atomic {
		run drain();
		run writer();
		run reader()
	}
}
