# Black-box tests through the public libfabric API. README.md says how to run them.

EXTRA_DIST += fabtests-ext/README.md

if HAVE_CRITERION
check_LTLIBRARIES += fabtests-ext/libharness.la
fabtests_ext_libharness_la_SOURCES = \
	fabtests-ext/harness/harness.c fabtests-ext/harness/harness.h \
	fabtests-ext/harness/job.c fabtests-ext/harness/job.h \
	fabtests-ext/harness/memory.c fabtests-ext/harness/memory.h \
	fabtests-ext/harness/node.c fabtests-ext/harness/node.h \
	fabtests-ext/harness/traffic.c fabtests-ext/harness/traffic.h
harness_libs = fabtests-ext/libharness.la $(CRITERION_LIBS) $(FABRIC_LIBS)

check_PROGRAMS += fabtests-ext/test-api
fabtests_ext_test_api_SOURCES = fabtests-ext/api/messages.c
fabtests_ext_test_api_LDADD = $(harness_libs)
endif

include fabtests-ext/verbs/Makefile.inc
