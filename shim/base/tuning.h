/* The numbers that set the library's speed, each with its reason. The planner has its own. */
#ifndef SHIM_TUNING_H
#define SHIM_TUNING_H

/* Polling */

/* Reading an idle provider at every poll would delay each message between neighbours. */
#define GEXI_IDLE_PROVIDER_POLLS 64
/* One that has just had work is likely to have more. */
#define GEXI_BUSY_PROVIDER_POLLS 1000
/* Watches and sweeps read the clock. */
#define GEXI_POLLS_BETWEEN_WATCHES 256
/* Senders that never pause must not keep a poll from returning. */
#define GEXI_MESSAGES_PER_POLL 512
/* A client that only sends, or only runs collectives, must still serve its peers. */
#define GEXI_REQUESTS_BETWEEN_POLLS 32
#define GEXI_STARTS_BETWEEN_POLLS 16
/* Members that start together are a cache miss apart, which costs less than an event and polls. */
#define GEXI_STARTING_SPINS 2000

/* Waiting */

/* A look at the clock costs several empty polls. */
#define GEXI_POLLS_BETWEEN_CLOCKS 64
/* A wait spins for as long as a peer on another core takes to answer. */
#define GEXI_SPIN_NS 2000
/* And no longer than this, if ranks that it cannot see may need its core. */
#define GEXI_BLIND_SPIN_NS 100000
/* The scheduler may ignore yields for a few time slices, so a core counts as shared that long. */
#define GEXI_SHARED_CORE_NS 10000000
/* After this many idle calls of gasnet_AMPoll, the time until the next tells a wait from work. */
#define GEXI_POLLS_IN_A_LOOP 256
#define GEXI_CROWDED_POLLS_IN_A_LOOP 16
#define GEXI_LOOP_NS 250
/* A blocking wait sleeps for this part of the time that it has lasted, which bounds the delay. */
#define GEXI_SLEEP_DIVISOR 64
#define GEXI_SHORTEST_SLEEP_NS 50000
#define GEXI_LONGEST_SLEEP_NS 1000000

/* Channels */

/* A rank's rings share this space. The largest lets a writer run 500 short messages ahead. */
#define GEXI_RINGS_SPACE ((size_t)4 << 20)
#define GEXI_LARGEST_RING 32768
/* Long enough for a record whose writer still saw the ring as polled to have landed. */
#define GEXI_SWEEP_NS 200000
/* So few rings cost less to poll than their alerts would. */
#define GEXI_ALWAYS_ACTIVE 2
/* A writer claims the line this far ahead. A reader's prefetcher would take a further one back. */
#define GEXI_WRITE_AHEAD 192
/* With more rings to poll, fetching ahead in each would delay the others. */
#define GEXI_FEW_CHANNELS 8

/* Payloads */

/* The processor's own prefetcher takes over after this much of a bounce buffer. */
#define GEXI_PREFETCHED_BYTES 1024
/* From here on, a bounce buffer that is still cached is worth the look for it. */
#define GEXI_REUSED_SIZE 16384
/* The reader of less is waiting for it, and would wait longer for memory. */
#define GEXI_SMALLEST_NONTEMPORAL 8192
/* Non-temporal stores move cost to the reader, so they must be this many times as fast. */
#define GEXI_NONTEMPORAL_MARGIN 3
/* Up to these sizes, copying a Long's payload or a put's source costs less than waiting for it. */
#define GEXI_PACKED_LONG_LIMIT (16 * 1024)
#define GEXI_COPIED_PUT_LIMIT 8192
/* A longer piece of a non-contiguous transfer is worth a put or get of its own. */
#define GEXI_VIS_PACKED_LIMIT 1024
/* A plan with more scratch space gives it back when it has run. */
#define GEXI_SCRATCH_KEPT (4 << 20)

#endif
