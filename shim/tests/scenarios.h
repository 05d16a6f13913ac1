/* The scenarios for the core, which main.c runs. */
#ifndef SHIM_TESTS_SCENARIOS_H
#define SHIM_TESTS_SCENARIOS_H

#include "rank.h"

void test_arguments(void);
void test_payloads(void);
void test_own_requests(void);
void test_reductions(void);
void test_flood(void);
void test_gather(void);
void test_immediate(void);
void test_threads(void);
void test_transfers(void);
void test_events(void);
void test_atomics(void);
void test_endpoints(void);
void test_legacy(void);
void test_destroyed_segments(void);
void report_libfabric(void);
void report_mappings(void);

/* Returns false if there is no such way to end or to misuse the library. */
bool run_fault(const char *name);
bool run_ending(const char *name);

#endif
