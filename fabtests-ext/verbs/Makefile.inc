# Tests of the verbs transport. They run in util/verbs-rig, and are skipped where that cannot run.

rig_tests = \
	fabtests-ext/verbs/suite.test fabtests-ext/verbs/transport.test fabtests-ext/verbs/hosts.test
EXTRA_DIST += $(rig_tests) fabtests-ext/verbs/run.sh fabtests-ext/verbs/cost.sh \
	util/verbs-rig util/verbs-rig-init util/verbs-rig-guest

if HAVE_CRITERION
if HAVE_VERBS
TESTS += $(rig_tests)

check_PROGRAMS += fabtests-ext/test-verbs fabtests-ext/verbs-cost
fabtests_ext_test_verbs_SOURCES = \
	fabtests-ext/verbs/hosts.c fabtests-ext/verbs/links.c fabtests-ext/verbs/pinning.c \
	fabtests-ext/verbs/rig.c fabtests-ext/verbs/rig.h fabtests-ext/verbs/strangers.c
fabtests_ext_test_verbs_CPPFLAGS = $(AM_CPPFLAGS) $(VERBS_CFLAGS)
fabtests_ext_test_verbs_LDADD = $(harness_libs) $(VERBS_LIBS)
fabtests_ext_verbs_cost_SOURCES = fabtests-ext/verbs/cost.c fabtests-ext/verbs/rig.c
fabtests_ext_verbs_cost_LDADD = $(harness_libs)
endif
endif
