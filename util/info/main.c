/* weft-info: says what weft finds on this host, whether it works, and what to change. */
#include "info.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXIT_USAGE 2

static const char usage[] =
	"Usage: weft-info [--no-test]\n"
	"Reports the topology, RDMA devices, kernel features, limits and settings that weft finds\n"
	"here, and runs a short self-test. Each problem comes with what to change.\n";

int main(int argc, char **argv)
{
	const char *option = argc == 2 ? argv[1] : "";
	bool test = strcmp(option, "--no-test") != 0, has_device, available;

	if (!strcmp(option, "-h") || !strcmp(option, "--help")) {
		fputs(usage, stdout);
		return EXIT_SUCCESS;
	}
	if (argc > 1 && test && strcmp(option, "--version") != 0) {
		fputs(usage, stderr);
		return EXIT_USAGE;
	}
	puts("weft-info " PACKAGE_VERSION);
	if (argc > 1 && test)
		return EXIT_SUCCESS;

	has_device = count_active_ports();
	report_topology();
	report_kernel();
	report_limits(has_device);
	report_devices();
	if (test)
		run_self_test(has_device);
	available = report_provider();
	report_settings();
	if (test && available)
		report_self_test();
	return info_conclude() ? EXIT_SUCCESS : EXIT_FAILURE;
}
