/*
 * Memory that reorders stores. Each thread's stores wait in a buffer and reach memory at any
 * time and in any order, so a store may pass an earlier store, and a load an earlier store.
 * A model defines THREADS and WORDS, and runs `drain`.
 */
#define NOTHING 255
#define WAITING(thread, word) buffer[(thread) * WORDS + (word)]
#define LOAD(thread, word) (WAITING(thread, word) != NOTHING -> WAITING(thread, word) : memory[word])

byte memory[WORDS];
byte buffer[THREADS * WORDS] = NOTHING;
byte buffered;
hidden byte scan;

inline commit(slot)
{
	if
	:: buffer[slot] != NOTHING ->
		memory[(slot) % WORDS] = buffer[slot];
		buffer[slot] = NOTHING;
		buffered--
	:: else
	fi
}

inline commit_range(first, count)
{
	d_step {
		for (scan : first .. first + count - 1) {
			commit(scan)
		}
		skip
	}
}

inline fence(thread)
{
	commit_range((thread) * WORDS, WORDS)
}

/* membarrier(2): a fence in every thread. */
inline membarrier()
{
	commit_range(0, THREADS * WORDS)
}

/* Stores to one word stay in order. */
inline store_relaxed(thread, word, value)
{
	d_step {
		commit((thread) * WORDS + (word));
		WAITING(thread, word) = value;
		buffered++
	}
}

/* Follows all earlier stores, but later loads and stores may still pass it. */
inline store_release(thread, word, value)
{
	atomic {
		fence(thread);
		store_relaxed(thread, word, value)
	}
}

/* A sequentially consistent store, or the store of a locked instruction. */
inline store_fenced(thread, word, value)
{
	atomic {
		fence(thread);
		memory[word] = value
	}
}

/* Commits any one waiting store in each step. */
proctype drain()
{
	byte slot, passed;

end:	do
	:: atomic {
		buffered > 0;
		do
		:: buffer[slot] == NOTHING -> slot++
		:: buffer[slot] != NOTHING && passed + 1 < buffered -> passed++; slot++
		:: buffer[slot] != NOTHING -> commit(slot); break
		od;
		slot = 0;
		passed = 0
	}
	od
}
