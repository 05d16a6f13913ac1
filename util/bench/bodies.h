/* The code of each pattern. */
#ifndef BENCH_BODIES_H
#define BENCH_BODIES_H

#include "pattern.h"

typedef void pattern_body(struct trial *trial, uint64_t repeats, double *figures);

pattern_body run_ping_pong, run_behind_posted, run_behind_unexpected, run_stream, run_two_way,
	run_threads, run_fan_in, run_all_to_all;
pattern_body run_write, run_read, run_write_stream, run_read_stream, run_fetch_add, run_add;
pattern_body run_busy_target, run_busy_initiator, run_loggp, run_register, run_start_up;

#endif
