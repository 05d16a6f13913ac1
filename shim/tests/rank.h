/* The program that the core's tests run as ranks: each argument names a scenario. */
#ifndef SHIM_TESTS_RANK_H
#define SHIM_TESTS_RANK_H

#include <gasnet.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define SEGMENT_SIZE ((size_t)4 << 20)

#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)

static inline void require(bool holds, const char *condition, const char *file, int line)
{
	if (holds)
		return;
	fprintf(stderr, "%s:%d: rank %u: not true: %s\n", file, line, gasnet_mynode(), condition);
	_Exit(99);
}

extern gex_Client_t client;
extern gex_EP_t endpoint;
extern gex_TM_t team;
extern gex_Rank_t rank, ranks, next, previous;

void barrier(void);
char *segment_of(gex_TM_t tm, gex_Rank_t owner);

/* Registers a handler on every rank, and returns its index. */
gex_AM_Index_t add_handler(gex_EP_t ep, gex_AM_Fn_t handler, unsigned int count);

void fill(void *bytes, size_t size, unsigned int seed);
bool filled(const void *bytes, size_t size, unsigned int seed);

void test_arguments(void);
void test_payloads(void);
void test_flood(void);
void test_gather(void);
void test_immediate(void);
void test_threads(void);
void test_transfers(void);
void test_events(void);
void test_atomics(void);
void test_endpoints(void);
void test_legacy(void);

/* Returns false if there is no such way to end or to misuse the library. */
bool run_fault(const char *name);

#endif
