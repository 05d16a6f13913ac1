bin_PROGRAMS += util/run/weft-run
dist_man_MANS += docs/weft-run.1

util_run_weft_run_SOURCES = util/run/launch.c util/run/launch.h util/run/main.c \
	util/run/settings.c util/run/settings.h util/run/stack.c util/run/stack.h \
	util/run/text.c util/run/text.h
util_run_weft_run_CPPFLAGS = $(AM_CPPFLAGS) -DWEFT_PROVIDER_DIR='"$(libdir)/libfabric"'

if HAVE_CRITERION
check_PROGRAMS += util/run/tests
TESTS += util/run/tests
util_run_tests_SOURCES = util/run/tests.c util/tests/command.c
util_run_tests_CPPFLAGS = $(AM_CPPFLAGS) $(CRITERION_CFLAGS)
util_run_tests_LDADD = $(CRITERION_LIBS)
endif
