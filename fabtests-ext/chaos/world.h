/* What the workers of the chaos test and their keepers share, outside the provider. */
#ifndef WEFT_TEST_WORLD_H
#define WEFT_TEST_WORLD_H

#include "../harness/memory.h"

#define WORKERS 4
#define MEMORIES 2 /* a heap region and a memfd one */
#define AHEAD 256  /* how far a sender may run ahead of its receiver */

enum life {
	UNBORN,
	ALIVE,
	CONDEMNED, /* about to be killed: from now on its peers may see errors */
	LEAVING,   /* asked to close its endpoint, with the same effect */
};

struct seat {
	_Atomic enum life life;
	atomic_bool gone;
	_Atomic double gone_at;
	uint64_t seed;
	struct address address;
	struct window windows[MEMORIES];
	_Atomic uint64_t doomed_key; /* of the region that it closes without warning */
	struct window shifting;      /* the region whose pages it replaces */
	_Atomic uint64_t shifts;     /* odd while it does, and otherwise the seed of their data */
};

/* One worker's dealings with another. Its keeper clears it between lives. */
struct channel {
	atomic_bool attached;              /* the next life of the other waits for this to clear */
	atomic_bool reading;               /* the other's shifting region, which must wait */
	atomic_bool ready;                 /* the other may start */
	_Atomic uint64_t consumed;         /* of the other's messages */
	_Atomic uint64_t completed[AHEAD]; /* serial + 1 of each own send that has completed */
};

struct world {
	struct seat seats[WORKERS];
	struct channel channels[WORKERS][WORKERS];
	_Atomic uint64_t operations, errors, bytes, kills, closes, flooded, remaps, region_closes;
};

#endif
