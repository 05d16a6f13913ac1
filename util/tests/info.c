/* weft-info as a command: each thing that can be wrong is named, with its cure. */
#include "command.h"

#include <criterion/criterion.h>

TestSuite(info, .timeout = 300);

Test(info, a_working_host_is_ready)
{
	const struct outcome *outcome = run("FI_WEFT_EAGER_LIMIT='32 kb' weft-info");

	expect_outcome(outcome, 0, "cross-memory attach");
	expect_outcome(outcome, 0, "FI_WEFT_EAGER_LIMIT       32 kb\n");
	expect_outcome(outcome, 0, "shm,verbs (default)");
	expect_outcome(outcome, 0, "message, 1 MiB            passed");
	expect_outcome(outcome, 0, "weft is ready");
}

Test(info, a_provider_out_of_sight_is_a_problem)
{
	expect_outcome(run("FI_PROVIDER_PATH=/nonexistent weft-info --no-test"), 1,
		       "does not find libweft-fi.so");
	expect_outcome(run("FI_PROVIDER=tcp weft-info --no-test"), 1, "FI_PROVIDER=tcp hides weft");
}

Test(info, wrong_settings_are_pointed_out)
{
	expect_outcome(run("FI_WEFT_EAGER_LIMIT=lots weft-info --no-test"), 1, "declines");
	expect_outcome(run("FI_WEFT_EAGER=1 weft-info --no-test"), 0,
		       "FI_WEFT_EAGER is no setting");
}

Test(info, a_low_limit_earns_advice)
{
	expect_outcome(run("ulimit -n 100; weft-info --no-test"), 0, "run out of descriptors");
}

Test(info, an_unknown_option_is_refused)
{
	expect_outcome(run("weft-info --all"), 2, "Usage: weft-info");
}
