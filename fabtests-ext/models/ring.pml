/*
 * The ring of include/weft/ring.h, run for ever: records of one and two lines, wrapping, growth,
 * a sequence that rolls over, and payload that looks like any stamp. The reader must get exactly
 * the records written, and the writer must never be stuck while the reader has nothing to read.
 *
 * mutants: STAMP_RELAXED NO_SCRUB WRAP_UNSUSPECTING GROW_UNSUSPECTING
 */
#define SMALL_SIZE 4
#define LINES 6
#define SEQUENCES 13

#define THREADS 2
#define WRITER 0
#define READER 1

/* Of each line the model keeps the first word, and one more word for a record's bytes. */
#define HEAD_OF(line) (line)
#define BODY_OF(line) (LINES + (line))
#define TAIL (2 * LINES)
#define WORDS (2 * LINES + 1)
#include "memory.pml"

/* A stamp is span * SEQUENCES + sequence. */
#define WRAP 3
#define PAYLOAD 100
#define STAMP(span, sequence) ((span) * SEQUENCES + (sequence))
#define NEXT(sequence) (((sequence) + 1) % SEQUENCES)
#define AGE(stamp) ((sequence + SEQUENCES - (stamp) % SEQUENCES) % SEQUENCES)
#define HAS_ROOM (head + span <= limit)
#define LINES_FROM(first, end) ((1 << (end)) - (1 << (first)))

proctype writer()
{
	byte head, limit, sequence = 1, suspect, size = SMALL_SIZE, span, tail;

	do
	:: atomic {
		size == SMALL_SIZE -> size = LINES;
#ifndef GROW_UNSUSPECTING
		suspect = suspect | LINES_FROM(SMALL_SIZE, LINES)
#endif
	}
	:: atomic {
		if
		:: span = 1
		:: size == LINES -> span = 2
		fi
	}

		/* weft_ring_find_room; a refused writer tries again once the tail has moved. */
		do
		:: HAS_ROOM -> break
		:: else ->
			atomic {
				tail = memory[TAIL];
				if
				:: tail <= head ->
					limit = size - 1;
					if
					:: !HAS_ROOM && tail > 0 ->
						store_release(WRITER, HEAD_OF(head), STAMP(WRAP, sequence));
						sequence = NEXT(sequence);
#ifndef WRAP_UNSUSPECTING
						suspect = suspect | LINES_FROM(head + 1, size);
#endif
						head = 0;
						limit = tail - 1
					:: else
					fi
				:: else -> limit = tail - 1
				fi
			}
			atomic { HAS_ROOM || memory[TAIL] != tail; tail = 0 }
		od;

		/* The caller's bytes, then weft_ring_publish. */
		atomic {
			store_relaxed(WRITER, BODY_OF(head), 1);
			if
			:: span == 2 ->
				store_relaxed(WRITER, HEAD_OF(head + 1), PAYLOAD);
				suspect = suspect | 1 << (head + 1)
			:: else
			fi;
#ifndef NO_SCRUB
			if
			:: suspect & 1 << (head + span) ->
				suspect = suspect & ~(1 << (head + span));
				store_relaxed(WRITER, HEAD_OF(head + span), sequence)
			:: else
			fi
#endif
		}
		atomic {
#ifdef STAMP_RELAXED
			store_relaxed(WRITER, HEAD_OF(head), STAMP(span, sequence));
#else
			store_release(WRITER, HEAD_OF(head), STAMP(span, sequence));
#endif
			head = head + span;
			sequence = NEXT(sequence);
			span = 0
		}
	od
}

proctype reader()
{
	byte tail, sequence = 1, span;

	do
	:: atomic {
		/* check_ring in prov/shm/device.c takes any other word for corruption. */
		memory[HEAD_OF(tail)] && AGE(memory[HEAD_OF(tail)]) > LINES ->
		assert(false)
	}
	:: atomic {
		memory[HEAD_OF(tail)] == PAYLOAD || memory[HEAD_OF(tail)] % SEQUENCES == sequence;
		span = memory[HEAD_OF(tail)] / SEQUENCES;
		assert(span >= 1 && span <= WRAP)
	}
		atomic {
			if
			:: span == WRAP -> tail = 0
			:: else ->
				assert(memory[BODY_OF(tail)]);
				assert(span == 1 || memory[HEAD_OF(tail + 1)] == PAYLOAD);
				/* Only the model clears it, to tell these bytes from the next lap's. */
				memory[BODY_OF(tail)] = 0;
				tail = tail + span
			fi;
			sequence = NEXT(sequence);
			span = 0
		}
		store_release(READER, TAIL, tail)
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
