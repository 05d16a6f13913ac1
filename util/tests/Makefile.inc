if HAVE_CRITERION
check_PROGRAMS += util/tests/tools
TESTS += util/tests/tools
endif

EXTRA_DIST += util/tests/installed.sh util/tests/staging.sh util/tests/two_hosts.sh
TESTS += util/tests/staging.sh
if HAVE_VERBS
if HAVE_PMIX
TESTS += util/tests/two_hosts.sh
endif
endif

util_tests_tools_SOURCES = util/tests/command.c util/tests/command.h \
	util/tests/bench_parts.c util/tests/bench_runs.c util/tests/info.c
util_tests_tools_CPPFLAGS = $(job_cppflags) $(CRITERION_CFLAGS)
util_tests_tools_LDADD = $(bench_archives) $(bench_libs) $(CRITERION_LIBS) $(SECCOMP_LIBS)

installcheck-local:
	$(srcdir)/util/tests/installed.sh "$(bindir)" "$(libdir)"
