/*
 * Declares a test that runs in several processes:
 *
 *	JOB(suite, name, .ranks = 3, .node.caps = FI_RMA) { ... }
 *
 * Each rank runs the body with `node` open and joined to all ranks, and polls it until the
 * last rank has finished.
 */
#ifndef WEFT_TEST_HARNESS_H
#define WEFT_TEST_HARNESS_H

#include "job.h"
#include "memory.h"
#include "node.h"
#include "system.h"
#include "traffic.h"
#include "usage.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

/* The ways in which data may travel. A test runs once for each that it names. */
enum path {
	PATH_HEAP = 1,
	PATH_NO_CMA = 2, /* the heap, with FI_WEFT_CMA=0 */
	PATH_MEMFD = 4,
	MESSAGE_PATHS = PATH_HEAP | PATH_NO_CMA,
	ALL_PATHS = MESSAGE_PATHS | PATH_MEMFD,
};

struct test {
	const char *name;
	void (*body)(struct node *node);
	int ranks;            /* 2 if zero */
	int seconds;          /* 30 if zero */
	const char *duration; /* names a setting whose value is added to `seconds` */
	int launches;         /* 1 if zero; if not, WEFT_TEST_LAUNCHES can replace it */
	enum path paths;      /* PATH_HEAP if zero */
	char *setting;        /* NAME=VALUE, put in the environment */
	bool bare;            /* the body opens `node` itself, if at all; node->options is filled */
	bool preload;         /* even if `bare`, loads libfabric before forking, which is faster */
	bool networked;       /* needs a network of its own, and is skipped without */
	bool weft_only;       /* tests a promise that libfabric does not make */
	struct node_options node;
	struct test *next;
};

/* Counts from 0 to the test's launches. */
extern int test_launch;

void test_register(struct test *test);
void test_spawn(const struct test *test);

#define JOB(suite, title, ...)                                                                     \
	static void suite##_##title##_body(struct node *node);                                     \
	static struct test suite##_##title##_test = { .name = #suite "/" #title,                   \
						      .body = suite##_##title##_body,              \
						      __VA_ARGS__ };                               \
	__attribute__((constructor)) static void suite##_##title##_register(void)                  \
	{                                                                                          \
		test_register(&suite##_##title##_test);                                            \
	}                                                                                          \
	Test(suite, title)                                                                         \
	{                                                                                          \
		test_spawn(&suite##_##title##_test);                                               \
	}                                                                                          \
	static void suite##_##title##_body(struct node *node __attribute__((unused)))

#endif
