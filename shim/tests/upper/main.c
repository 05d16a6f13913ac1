/* Runs the scenarios that its arguments name, and ends the job with status 0 if all hold. */
#include "scenarios.h"

static void run(const char *name)
{
	const struct scenario *lists[] = { collective_scenarios, vis_scenarios,
					   extension_scenarios,  misuse_scenarios,
					   call_scenarios,       wait_scenarios,
					   prototype_scenarios };

	for (size_t i = 0; i < COUNT(lists); i++) {
		for (const struct scenario *scenario = lists[i]; scenario->name; scenario++) {
			if (!strcmp(scenario->name, name)) {
				scenario->run();
				barrier(world);
				return;
			}
		}
	}
	gasnett_fatalerror("no scenario is called %s", name);
}

int main(int argc, char **argv)
{
	run_rank(argc, argv, run);
	gasnet_exit(0);
}
