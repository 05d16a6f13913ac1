include util/job/Makefile.inc
include util/bench/Makefile.inc
EXTRA_DIST += util/common.sh util/layers util/lint util/quickstart
include util/tests/Makefile.inc
include util/info/Makefile.inc
include util/run/Makefile.inc
