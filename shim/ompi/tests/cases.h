/* The cases, each of which all ranks of a job call together. */
#ifndef SHIM_OMPI_TESTS_CASES_H
#define SHIM_OMPI_TESTS_CASES_H

/* clang-format off */
#define CASES(X) \
	X(modes) X(synchronous) X(buffered) X(wildcards) X(probes) X(cancel) X(truncation) \
	X(datatypes) X(freed) X(flood) X(absent_sender) \
	X(threads) X(communicators) X(spawn) X(spawned) X(windows) X(death) \
	X(barrier) X(broadcast) X(reductions) X(pieces)
/* clang-format on */

#define DECLARE(name) void test_##name(void);
CASES(DECLARE)

#endif
