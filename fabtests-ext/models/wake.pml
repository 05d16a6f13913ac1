/*
 * Sleeping and waking: service.c and waiter.c of prov/core, and the wake mask of prov/shm.
 * Two senders, which never fence, write to a process whose application polls, leaves, or sleeps.
 * No urgent packet may be stranded, nor any packet while the application sleeps.
 *
 * The model leaves out the periodic tick, which would hide a lost wake-up. It assumes of time
 * only that a store has reached memory when a timer set after it runs out.
 *
 * mutants: NO_RETRY NO_SECOND_LOOK SLEEPER_KEEPS_QUIET STANDBY_FOR_EVER
 */
#define THREADS 2
#define RING(sender) (sender) /* the number of packets written */
#define WORDS 2
#include "memory.pml"

#define PLAIN 1
#define URGENT 2
#define PACKETS(sender) (2 - (sender))
#define HAS_WORK (memory[RING(0)] > taken[0] || memory[RING(1)] > taken[1])
#define ACTIVE (urgent_work || ((flags & PLAIN) && busy_polls))

/* Shared with the senders, and changed only by fenced stores. */
byte wake_mask;
bool readable; /* the service thread's descriptors */

byte written[2], last_urgent[2], taken[2];

/* The domain, under its lock. The two counts of activity are kept as "changed since last read". */
bool locked, sleeping, about_to_sleep, urgent_work, busy_polls;
bool yielded = true; /* a crowded core, before the first packet */
byte armed;

proctype sender(byte self)
{
	byte flag, seen;

	do
	:: atomic {
		written[self] < PACKETS(self);
		written[self]++;
		if
		:: flag = PLAIN
		:: flag = URGENT; last_urgent[self] = written[self]
		fi;
		store_release(self, RING(self), written[self])
	}
		seen = wake_mask;
		do
		:: seen & flag ->
			if
			:: atomic { wake_mask == seen -> fence(self); wake_mask = 0 }
				readable = true;
				break
#ifdef NO_RETRY
			:: atomic { wake_mask != seen -> fence(self); break }
#else
			:: atomic { wake_mask != seen -> fence(self); seen = wake_mask }
#endif
			fi
		:: else -> break
		od;
		atomic { seen = 0; flag = 0 }
	:: written[self] == PACKETS(self) -> break
	od
}

/* Takes all that has arrived. Its completions wake a sleeper. */
inline take(worked)
{
	atomic {
		if
		:: HAS_WORK ->
			urgent_work = urgent_work ||
				(taken[0] < last_urgent[0] && last_urgent[0] <= memory[RING(0)]) ||
				(taken[1] < last_urgent[1] && last_urgent[1] <= memory[RING(1)]);
			taken[0] = memory[RING(0)];
			taken[1] = memory[RING(1)];
			sleeping = false;
			worked = true
		:: else
		fi
	}
}

proctype application()
{
	bool worked;

	do
	:: atomic { !locked && HAS_WORK -> take(busy_polls) }
	:: atomic { !locked && taken[0] + taken[1] < PACKETS(0) + PACKETS(1) -> locked = true }
		take(worked);
		atomic {
			if
			:: worked -> busy_polls = true; worked = false
			:: else ->
				/* weft_waiter_arm */
				sleeping = true;
#ifndef SLEEPER_KEEPS_QUIET
				if
				:: !(armed & PLAIN) -> about_to_sleep = true; armed = 0; readable = true
				:: else
				fi
#endif
			fi;
			locked = false
		}
		!sleeping
	:: break
	od
}

inline set_timer()
{
	timer = true;
	due[0] = written[0];
	due[1] = written[1]
}

inline stand_by()
{
	atomic {
		standing_by = true;
		urgent_work = false;
		busy_polls = false;
#ifdef STANDBY_FOR_EVER
		timer = false
#else
		set_timer()
#endif
	}
}

inline arm(wanted)
{
	atomic { wake_mask = wanted; armed = wanted }
}

/* After a turn with work, it stops short if the application wants the lock. */
inline serve()
{
	atomic {
		if
		:: HAS_WORK -> cut_short = true
		:: skip
		fi;
		take(worked)
	}
}

inline serve_and_arm()
{
	was_armed = armed > 0;
	serve();
	if
	:: !cut_short && (worked || !woken || about_to_sleep) ->
		flags = URGENT | (sleeping -> PLAIN : 0);
		arm(flags);
		serve()
	:: else -> cut_short = true
	fi;
	if
	:: !cut_short ->
		if
		:: worked -> arm(flags)
		:: else
		fi;
		atomic {
			standing_by = false;
			urgent_work = false;
			busy_polls = false;
			timer = false;
#ifndef NO_SECOND_LOOK
			if
			:: !was_armed || worked -> set_timer()
			:: else
			fi
#endif
		}
	:: else -> arm(0); stand_by()
	fi
}

proctype service()
{
	bool woken, standing_by, was_armed, worked, cut_short, timer = true;
	byte flags, due[2];

end:	do
	::
		if
		:: atomic { readable -> woken = true }
		:: atomic { timer && memory[RING(0)] >= due[0] && memory[RING(1)] >= due[1] }
		fi;
		if
		:: !woken && standing_by && ACTIVE -> stand_by()
		:: else ->
			atomic { !locked -> locked = true }
			if
			:: woken -> atomic { armed = 0; readable = false }
			:: else
			fi;
			if
			:: ACTIVE && !about_to_sleep && (woken || standing_by) ->
				take(worked);
				arm(0);
				stand_by()
			:: yielded && !sleeping && (woken || standing_by) -> arm(0); stand_by()
			:: !(ACTIVE && !about_to_sleep && (woken || standing_by)) -> serve_and_arm()
			fi;
			atomic {
				about_to_sleep = false;
				yielded = false;
				locked = false;
				woken = false;
				worked = false;
				cut_short = false;
				was_armed = false
			}
		fi
	od
}

init
{
	atomic {
		run drain();
		run sender(0);
		run sender(1);
		run application();
		run service()
	}
	timeout;
	assert(taken[0] >= last_urgent[0] && taken[1] >= last_urgent[1] && !sleeping)
}
