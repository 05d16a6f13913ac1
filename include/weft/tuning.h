/*
 * Every number that was chosen by measurement or judgement, with its reason. The sizes of formats
 * and the limits of devices stand with their code. "PARTS" divides; times are nanoseconds.
 */
#ifndef WEFT_TUNING_H
#define WEFT_TUNING_H

#include "weft/clock.h"

#define WEFT_KIB ((size_t)1 << 10)
#define WEFT_MIB ((size_t)1 << 20)

/* Messages and matching */

/* A piece of a long payload stays in the first-level cache beside its source and its target. */
#define WEFT_PIECE_L1_PARTS 3
/* Shorter ones would not hide the cost of a packet. */
#define WEFT_LEAST_PIECE_SIZE (8 * WEFT_KIB)
/* In ping-pong, a longer message gains more by the overlap of its pieces than they cost. */
#define WEFT_PIECES_THRESHOLD (24 * WEFT_KIB)
/* A payload this small takes the receiver less memory than an RTS would. */
#define WEFT_COMPACT_LENGTH 128
/* Walking this many entries of a queue costs less than hashing them. */
#define WEFT_SHORT_WALK 8
/* A cancel hashes only a long queue, since messages then take the slower way until it is gone. */
#define WEFT_LONG_WALK 64
/* A completion queue starts small enough to stay in the first-level cache. */
#define WEFT_CQ_FIRST_SIZE 128

/* RMA */

/* Below this, packets that keep their order beat copies that must wait for each other. */
#define WEFT_ORDERED_COPY_THRESHOLD (16 * WEFT_KIB)
/* A longer copy on a mapping is made in steps, so that a close need not wait for all of it. */
#define WEFT_DIRECT_STEP (4 * WEFT_MIB)
/* Misses that go unasked after the target had no grant to give. */
#define WEFT_ASK_PAUSE 16
/* A mapping costs as much as this many small operations, or pages of a long one, gain by it. */
#define WEFT_USES_BEFORE_MAPPING 16
#define WEFT_BYTES_A_USE 4096
/* A sixteenth of the default vm.max_map_count: the rest is the application's. */
#define WEFT_MAPPING_BUDGET 4096
/* Past the budget, only an import this busy takes the place of another. */
#define WEFT_USES_BEFORE_EVICTING 1024
/* Each answer holds a descriptor in flight until it is read. */
#define WEFT_MAPS_ASKED_LIMIT 4
/* Grants taken back for each that could not be made, so that the next few find room. */
#define WEFT_EVICTIONS 4

/* Flow control */

/* Unread completions that hold nobody back: more than any client was seen to leave. */
#define WEFT_CQ_LEAST_BOUND 65536
/* Enough for the jobs that post all their sends first, at ten times their usual count. */
#define WEFT_WAITING_SENDS 262144
/* Unmatched messages may take this part of their bound again, without their payloads. */
#define WEFT_HEADER_PARTS 16
/* A sender goes on once this part of the bound is free, so that it is not stopped at once again. */
#define WEFT_SLACK_PARTS 8
/* An allowance grows by this part in a tick, and all of a domain's by 40 MiB a second at most. */
#define WEFT_STEP_PARTS 4
#define WEFT_LONGEST_STEP (8 * WEFT_MIB)
/* Ticks that a stall lasts before it grows, if nothing shows that the application is stuck. */
#define WEFT_STALL_TICKS 7
/* Headers are cheaper, but a sender that waits for a completion needs its payload taken. */
#define WEFT_STEPS_A_PAYLOAD_STEP 4
/* Of all memory: the default ceiling, and what must stay free since other ranks grow too. */
#define WEFT_CEILING_PARTS 4
#define WEFT_RESERVE_PARTS 16
/* A sender that never polls, or has a backlog, must hear soon that its receiver is full. */
#define WEFT_PACKETS_PER_PROGRESS 1024
#define WEFT_BYTES_PER_PROGRESS (2 * WEFT_MIB)
#define WEFT_FLUSH_BYTES WEFT_MIB
#define WEFT_LEAST_FLUSH_COST WEFT_KIB
/* Injects that wait for a link to a stopped peer: about what its first ring would have held. */
#define WEFT_EARLY_INJECTS 64

/* Progress and yielding */

/* A reader that always finds completions still serves its peers this often. */
#define WEFT_READS_PER_PROGRESS 16
/* A blocking call spins for about what a sleep and its wake-up cost, and seldom reads the clock. */
#define WEFT_SPIN_TIME (50 * WEFT_MICROSECOND)
#define WEFT_POLLS_PER_CLOCK 32
/* Empty polls between yields: few while yields let a peer run, many while they do not. */
#define WEFT_LEAST_YIELD_POLLS 32
#define WEFT_MOST_YIELD_POLLS 8192
/* The last of them are timed. A caller that was computing is timed again after the second count. */
#define WEFT_TIMED_POLLS 8
#define WEFT_WORKING_POLLS 256
/* A caller spins if it polls this often, as MPI does, or once in this many polls' time. */
#define WEFT_SPIN_PERIOD 400
#define WEFT_SPIN_PERIOD_POLLS 8
/* A yield past the first has let another task run; past the second, one that does not poll. */
#define WEFT_EMPTY_YIELD (2 * WEFT_MICROSECOND)
#define WEFT_LOST_YIELD (500 * WEFT_MICROSECOND)
/* Yields that were wrong guesses cost at most this part of the time. */
#define WEFT_GUESS_PARTS 128
#define WEFT_LONGEST_GUESS_PAUSE WEFT_SECOND
/* The scheduler seldom moves a peer sooner, and a thread that polls is seldom away for longer. */
#define WEFT_PLACEMENT_LIFE WEFT_MILLISECOND
#define WEFT_POLLER_LIFE (100 * WEFT_MILLISECOND)

/* The service thread */

/* Often enough to notice a death within a second, and too seldom to show in a profile. */
#define WEFT_TICK (200 * WEFT_MILLISECOND)
/* Its looks at a polling application: the longest is how long a peer may wait if that stops. */
#define WEFT_SHORTEST_STANDBY (50 * WEFT_MICROSECOND)
#define WEFT_LONGEST_STANDBY (2 * WEFT_MILLISECOND)
/* The kernel's default would double the shortest. */
#define WEFT_TIMER_SLACK (5 * WEFT_MICROSECOND)
/* Senders do not fence, so one may have missed the arming while we missed its packet. */
#define WEFT_SECOND_LOOK WEFT_MILLISECOND
/* An application that uses less of a processor in a tick is asleep. */
#define WEFT_SLEEPER_TIME (100 * WEFT_MICROSECOND)
/* A poller checks this often, by one system call, whether the thread is starved of a core. */
#define WEFT_INSPECTION_INTERVAL (10 * WEFT_MILLISECOND)
#define WEFT_BUSY_POLLS_AN_INSPECTION 4096
/* It takes over after finding the same work waiting this many times. */
#define WEFT_NEGLECT_LIMIT 2

/* The lock */

/* Entries in a row that earn the bias: about as costly as the membarrier that ends it. */
#define WEFT_BIAS_STREAK 256
/* A guest that comes this seldom can pay for a membarrier each time. */
#define WEFT_RARE_VISIT WEFT_MILLISECOND
/* A holder that takes longer has lost its core. Naps then double, up to 20 ms. */
#define WEFT_SPINS_BEFORE_YIELD 64
#define WEFT_NAP_DOUBLINGS 10

/* Failures and closes */

/* How long a lack of memory or descriptors is waited out before it ends a link. */
#define WEFT_SHORTAGE_PATIENCE (3 * WEFT_SECOND)
#define WEFT_RETRY_DELAY (2 * WEFT_MILLISECOND)
/* How long a client waits for a server on its host that was started at the same time. */
#define WEFT_SERVICE_PATIENCE (5 * WEFT_SECOND)
#define WEFT_SERVICE_RETRY_INTERVAL (10 * WEFT_MILLISECOND)
/* A close spins for as long as a polling peer needs, then naps, and at last names the peer. */
#define WEFT_CLOSE_SPINS 256
#define WEFT_CLOSE_LONGEST_NAP (2 * WEFT_MILLISECOND)
#define WEFT_CLOSE_WARNING WEFT_SECOND
/* How long a close waits for what it can do without. */
#define WEFT_LINGER (2 * WEFT_SECOND)
/* A peer whose cross-memory call takes longer may have been stopped just before it. */
#define WEFT_ACCESS_PATIENCE (50 * WEFT_MILLISECOND)

/* Rings */

/* A stream's writer fetches lines this far ahead: about what it writes during one cache miss. */
#define WEFT_RING_LOOKAHEAD (10 * WEFT_LINE)
/* Records up to here are prefetched in a stream, and polled whole in ping-pong. */
#define WEFT_RING_PREFETCH_LIMIT (8 * WEFT_LINE)
/* A single one up to here is prefetched too; on longer ones the processor does better. */
#define WEFT_RING_WARM_LIMIT (32 * WEFT_LINE)
/* A shorter burst is over before its lookahead has run out. */
#define WEFT_RING_LEAST_BURST 10
/* Lines that an idle poll takes back for the next burst: a batch within one trip between cores. */
#define WEFT_RING_WARM_LINES 4
/* By then the reader has long finished, and a writer that stays idle should cost a poll nothing. */
#define WEFT_RING_WARM_BUDGET 512
/* Records that one poll takes from one ring, before the others have their turn. */
#define WEFT_RING_BATCH 64
/* The writer learns of this much free room at once, and of less when the batch ends. */
#define WEFT_RING_CREDIT (4 * WEFT_KIB)
/* A ring in use grows this long, so that its writer seldom needs the reader's line. */
#define WEFT_BUSY_RING_BYTES (32 * WEFT_KIB)
/* No ring takes more than this part of the budget that is left, unless it is its fair share. */
#define WEFT_RING_BUDGET_PARTS 4
/* A writer that has spun this long on a full ring has a reader that is not polling. */
#define WEFT_REFUSALS_BEFORE_WAKE 256
/* Rings looked at between sweeps for quiet ones: enough for any store under way to land. */
#define WEFT_SWEEP_POLLS 16384
#define WEFT_SWEEP_LEAST_TURNS 16
/* So few links cost less to poll than to park. */
#define WEFT_NEVER_PARKED 2
/* Below this, waiting for non-temporal stores to reach memory costs more than they can gain. */
#define WEFT_NONTEMPORAL_THRESHOLD 1536
/* Copies between their trials. With this many verdicts, one stray trial changes nothing. */
#define WEFT_TRIAL_LEAST_PAUSE 4
#define WEFT_TRIAL_MOST_PAUSE 512
#define WEFT_TRIAL_VERDICTS 4

/* Cross-memory attach and mappings */

/* Up to here, even a short ring beats a system call: for messages, and for RMA. */
#define WEFT_LEAST_EAGER_LIMIT (16 * WEFT_KIB)
#define WEFT_CMA_THRESHOLD (16 * WEFT_KIB + 1)
/* One in this many RMA operations finds out whether a target is still away, or still far. */
#define WEFT_PROBE_INTERVAL 64
/* Below this, the peer's system call costs more than its half of the copy saves. */
#define WEFT_HELP_THRESHOLD (16 * WEFT_KIB)
/* One call copies what fits the second-level cache, but enough to hide its own cost. */
#define WEFT_CMA_BATCH_L2_PARTS 2
#define WEFT_LEAST_CMA_BATCH (512 * WEFT_KIB)
/* A helper that claims nothing for this long has gone back to its own work. */
#define WEFT_HELPER_PATIENCE WEFT_MILLISECOND
/* A bypass takes several slow samples, as the first passes over any buffer are slow. */
#define WEFT_BYPASS_SAMPLE (2 * WEFT_MIB)
#define WEFT_BYPASS_SLOW_SAMPLES 5
/* Each bypass is twice as long as the last, and ends early unless its start shows a gain. */
#define WEFT_SHORTEST_BYPASS (8 * WEFT_MIB)
#define WEFT_LONGEST_BYPASS (512 * WEFT_MIB)
#define WEFT_BYPASS_TRIAL WEFT_MIB
/* Each that a computing sender leaves to its service thread doubles the pause, this many times. */
#define WEFT_BYPASS_MOST_ABSENCES 9
/* The search for a region's file gets this part of the time; peers go on in packets. */
#define WEFT_SEARCH_PARTS 8
#define WEFT_SEARCH_ALLOWANCE (40 * WEFT_MILLISECOND)
/* The limit on descriptors in flight is the user's, so a domain takes only this part of it. */
#define WEFT_IN_FLIGHT_PARTS 8

/* Verbs */

/* Up to here, two packets cost the wire less than a rendezvous. */
#define WEFT_VERBS_EAGER_LIMIT (32 * WEFT_KIB)
/* Up to here a bounce buffer costs less than the search for a pin; and than a pin for one use. */
#define WEFT_VERBS_ALWAYS_BUFFERED (2 * WEFT_KIB)
#define WEFT_VERBS_LEAST_UNCACHED (128 * WEFT_KIB)
/* A grant pins this power of two: enough to keep the wire busy, and little of the budget. */
#define WEFT_VERBS_GRANT_SHIFT 20
/* What one link may hold of the shared receives and of the send buffers. */
#define WEFT_VERBS_CREDITS 128
#define WEFT_VERBS_LINK_BUFFERS 32
/* Completions or receives that share the cost of one call into the driver. */
#define WEFT_VERBS_BATCH 16

/* TCP */

/* Up to here, a copy at the receiver costs less than a rendezvous's round trip. */
#define WEFT_TCP_EAGER_LIMIT (64 * WEFT_KIB)
/* A packet that follows a write within about that write's own cost is part of a burst. */
#define WEFT_TCP_BURST_GAP (2 * WEFT_MICROSECOND)
/* A burst goes once it fills three of the kernel's largest segments. More gains nothing. */
#define WEFT_TCP_BATCH (180 * WEFT_KIB)
/* The longest that the end of a burst waits. Keeping the timer ahead costs a call in half of it. */
#define WEFT_TCP_HOLD (200 * WEFT_MICROSECOND)
/* A sender's window, as a part of the bound on unmatched messages: 10 GB/s over 100 us by default.
 */
#define WEFT_TCP_OVERSHOOT_PARTS 64
#define WEFT_TCP_LEAST_WINDOW (256 * WEFT_KIB)
/* About what a receiver needs to keep a message, besides its payload. */
#define WEFT_TCP_PACKET_COST 192
/* Pieces of a long payload grow from this with the socket's room. It outdoes an eager message. */
#define WEFT_TCP_LEAST_PIECE (128 * WEFT_KIB)
/* In a burst, copying a shorter payload costs less than a write of its own. */
#define WEFT_TCP_LEAST_LOAN (96 * WEFT_KIB)
/* One read takes two eager messages, and leaves it in the second-level cache. */
#define WEFT_TCP_STAGING (128 * WEFT_KIB)
/* What follows a payload that is read in place may be more of it, which should not be copied. */
#define WEFT_TCP_LOOK_AHEAD 512
/* The body that goes with a request's header, and is copied at the target: a ring's piece fits. */
#define WEFT_FIRST_PIECE_LIMIT (64 * WEFT_KIB)
/* What one poll takes of one long payload, before the other links have their turn. */
#define WEFT_TCP_READ_BUDGET WEFT_MIB
/* A program that answers a message does so within this many polls. */
#define WEFT_TCP_RECEIPT_POLLS 4
/*
 * Setting the timer costs microseconds in a virtual machine. So each receipt that has gone without
 * it lets the next wait longer, by a small part of the time that its message took.
 */
#define WEFT_TCP_TRUST_STEP WEFT_MICROSECOND
#define WEFT_TCP_MOST_TRUST (2 * WEFT_MILLISECOND)
/* With more busy sockets, one call of epoll costs less than a read of each. */
#define WEFT_TCP_BUSY_LINKS 2
/* A socket is busy for a few round trips of a slow network after an arrival. */
#define WEFT_TCP_BUSY_LIFE WEFT_MILLISECOND
/* Looks at quiet sockets: small beside a network's latency, yet sparing most polls of a ring. */
#define WEFT_TCP_LOOK_INTERVAL WEFT_MICROSECOND
/* A peer's likelier address has this long to answer before the next is tried too. */
#define WEFT_TCP_HEAD_START (250 * WEFT_MILLISECOND)
/* Callers that have shown no token: few descriptors, as a real peer is never among them for long.
 */
#define WEFT_TCP_STRANGER_LIMIT 32
/* Callers that have yet to answer the challenge: as many as arrive in a round trip of a storm. */
#define WEFT_TCP_CHALLENGED_LIMIT 512
/* Enough for a goodbye to be sent three times on a network that loses it. */
#define WEFT_TCP_GOODBYE_PATIENCE WEFT_SECOND

#endif
