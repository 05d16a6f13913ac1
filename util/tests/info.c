/* weft-info as a command: each thing that can be wrong is named, with its cure. */
#include "command.h"

#include <criterion/criterion.h>
#include <errno.h>
#ifdef WEFT_HAVE_SECCOMP
#include <seccomp.h>
#endif

TestSuite(info, .timeout = 300);

Test(info, a_working_host_is_ready)
{
	const struct outcome *outcome = run("FI_WEFT_EAGER_LIMIT='32 kb' weft-info");

	expect_outcome(outcome, 0, "cross-memory attach");
	expect_outcome(outcome, 0, "FI_WEFT_EAGER_LIMIT       32 kb\n");
	expect_outcome(outcome, 0, "shm,verbs,tcp (default)");
	expect_outcome(outcome, 0, "message, 1 MiB            passed");
	expect_outcome(outcome, 0, "weft is ready");
}

Test(info, a_provider_out_of_sight_is_a_problem)
{
	expect_outcome(run("FI_PROVIDER_PATH=/nonexistent weft-info --no-test"), 1,
		       "does not find libweft-fi.so");
	expect_outcome(run("FI_PROVIDER=tcp weft-info --no-test"), 1, "FI_PROVIDER=tcp hides weft");
}

Test(info, a_provider_that_cannot_be_loaded_is_told_from_a_missing_one)
{
	expect_outcome(run("d=$(mktemp -d); echo >$d/libweft-fi.so; trap 'rm -r $d' EXIT; "
			   "FI_PROVIDER_PATH=/nonexistent:$d weft-info --no-test"),
		       1, "The provider cannot be loaded");
}

Test(info, wrong_settings_are_pointed_out)
{
	expect_outcome(run("FI_WEFT_EAGER_LIMIT=lots weft-info --no-test"), 1,
		       "FI_WEFT_EAGER_LIMIT=lots is not a size");
	expect_outcome(run("FI_WEFT_EAGER=1 weft-info --no-test"), 0,
		       "FI_WEFT_EAGER is no setting");
}

Test(info, a_low_limit_earns_advice)
{
	expect_outcome(run("ulimit -n 100; weft-info --no-test"), 0, "run out of descriptors");
}

Test(info, a_limit_that_stops_weft_is_named)
{
	expect_outcome(run("ulimit -f 4; weft-info --no-test"), 1, "RLIMIT_FSIZE");
}

#ifdef WEFT_HAVE_SECCOMP
Test(info, denied_system_calls_earn_advice)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	const int calls[] = { SCMP_SYS(process_vm_readv), SCMP_SYS(process_vm_writev),
			      SCMP_SYS(membarrier) };
	const struct outcome *outcome;

	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++)
		cr_assert_eq(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), calls[i], 0), 0);
	if (seccomp_load(filter))
		cr_skip_test("this system does not allow system-call filters");
	seccomp_release(filter);
	outcome = run("weft-info");
	expect_outcome(outcome, 0, "cross-memory attach       refused");
	expect_outcome(outcome, 0, "will be copied twice");
	expect_outcome(outcome, 0, "membarrier                refused");
	expect_outcome(outcome, 0, "message, 1 MiB            passed");
}
#endif

Test(info, loads_neither_ucx_nor_pmix)
{
	const struct outcome *outcome = run("readelf -d $(command -v weft-info)");

	expect_outcome(outcome, 0, "libfabric");
	cr_expect(!strstr(outcome->text, "libuc") && !strstr(outcome->text, "libpmix"), "%s",
		  outcome->text);
}

Test(info, an_unknown_option_is_refused)
{
	expect_outcome(run("weft-info --all"), 2, "Usage: weft-info");
}
