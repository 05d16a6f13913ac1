/* The list of patterns and of the figures that they yield. */
#include "catalogue.h"

#include "bodies.h"

static const struct metric one_hop[] = { { "latency", UNIT_NANOSECONDS, 1 }, { 0 } };
static const struct metric duration[] = { { "time", UNIT_NANOSECONDS, 0 }, { 0 } };
static const struct metric throughput[] = {
	{ "rate", UNIT_MILLIONS_A_SECOND, 0 },
	{ "bandwidth", UNIT_GIGABYTES_A_SECOND, 0 },
	{ 0 },
};
static const struct metric overlap[] = {
	{ "overlap", UNIT_PERCENT, 0 },
	{ "availability", UNIT_PERCENT, 0 },
	{ "bandwidth", UNIT_GIGABYTES_A_SECOND, 0 },
	{ 0 },
};
static const struct metric loggp[] = {
	{ "L", UNIT_NANOSECONDS, 0 },         { "o-send", UNIT_NANOSECONDS, 0 },
	{ "o-receive", UNIT_NANOSECONDS, 0 }, { "g", UNIT_NANOSECONDS, 0 },
	{ "G", UNIT_NANOSECONDS_A_BYTE, 0 },  { 0 },
};
static const struct metric start_up[] = {
	{ "time", UNIT_NANOSECONDS, 0 },
	{ "memory", UNIT_MEBIBYTES, 0 },
	{ 0 },
};

#define USUAL_SIZES "8,200,6K,64K,1M"

const struct pattern patterns[] = {
	{ "latency", "ping-pong; half a round trip", run_ping_pong, one_hop, USUAL_SIZES,
	  TRAIT_ANY_API, ACCESS_NONE },
	{ "stream", "windows of messages one way", run_stream, throughput, USUAL_SIZES,
	  TRAIT_WINDOWED | TRAIT_ANY_API, ACCESS_NONE },
	{ "two-way", "windows of messages both ways at once", run_two_way, throughput, USUAL_SIZES,
	  TRAIT_WINDOWED, ACCESS_NONE },
	{ "threads", "two streams from two threads that share an endpoint", run_threads, throughput,
	  "8,64K", TRAIT_WINDOWED | TRAIT_THREADED, ACCESS_NONE },
	{ "fan-in", "every rank streams to rank 0", run_fan_in, throughput, "8,6K",
	  TRAIT_WINDOWED | TRAIT_ALL_RANKS, ACCESS_NONE },
	{ "all-to-all", "every rank sends to every other", run_all_to_all, duration, "8,6K",
	  TRAIT_ALL_RANKS, ACCESS_NONE },
	{ "posted", "ping-pong behind a queue of posted receives", run_behind_posted, one_hop, "8",
	  TRAIT_DEEP, ACCESS_NONE },
	{ "unexpected", "ping-pong behind a queue of unexpected messages", run_behind_unexpected,
	  one_hop, "8", TRAIT_DEEP, ACCESS_NONE },
	{ "write", "one RMA write at a time", run_write, duration, USUAL_SIZES, 0, ACCESS_RMA },
	{ "read", "one RMA read at a time", run_read, duration, USUAL_SIZES, 0, ACCESS_RMA },
	{ "write-stream", "windows of RMA writes", run_write_stream, throughput, USUAL_SIZES,
	  TRAIT_WINDOWED, ACCESS_RMA },
	{ "read-stream", "windows of RMA reads", run_read_stream, throughput, USUAL_SIZES,
	  TRAIT_WINDOWED, ACCESS_RMA },
	{ "fetch-add", "one fetching atomic at a time", run_fetch_add, duration, "8",
	  TRAIT_ONE_WORD, ACCESS_ATOMIC },
	{ "add", "windows of atomic sums on vectors of 64-bit words", run_add, throughput, "8,1K",
	  TRAIT_WINDOWED, ACCESS_ATOMIC },
	{ "busy-target", "an RMA write while its target computes", run_busy_target, overlap,
	  "1M,16M", TRAIT_COMPUTES, ACCESS_RMA },
	{ "busy-initiator", "an RMA write while its initiator computes", run_busy_initiator,
	  overlap, "1M,16M", TRAIT_COMPUTES, ACCESS_RMA },
	{ "loggp", "the LogGP parameters; the size is the one for G", run_loggp, loggp, "1M",
	  TRAIT_WINDOWED, ACCESS_NONE },
	{ "register", "registering and releasing a buffer", run_register, duration, "4K,1M", 0,
	  ACCESS_RMA },
	{ "start-up", "time to a first all-to-all, and memory a rank after a window of them",
	  run_start_up, start_up, "1K", TRAIT_ALL_RANKS | TRAIT_FRESH, ACCESS_NONE },
	{ 0 },
};

const struct pattern *pattern_find(const char *name)
{
	for (const struct pattern *pattern = patterns; pattern->name; pattern++)
		if (!strcasecmp(pattern->name, name))
			return pattern;
	return NULL;
}
