if HAVE_CRITERION
check_PROGRAMS += shim/tests/upper/rank shim/tests/upper/test
TESTS += shim/tests/upper/test
endif

shim_tests_upper_rank_SOURCES = shim/tests/rank.c shim/tests/upper/main.c \
	shim/tests/upper/scenarios.h \
	shim/tests/upper/rank_collectives.c shim/tests/upper/rank_extension.c \
	shim/tests/upper/rank_misuse.c shim/tests/upper/rank_vis.c
shim_tests_upper_rank_CPPFLAGS = $(SHIM_PAR_CPPFLAGS)
shim_tests_upper_rank_LDADD = $(SHIM_LIBS)

shim_tests_upper_test_SOURCES = shim/tests/upper/test_jobs.c shim/tests/upper/test_tools.c \
	shim/tests/job.c
shim_tests_upper_test_CPPFLAGS = $(SHIM_PAR_CPPFLAGS) $(CRITERION_CFLAGS)
shim_tests_upper_test_LDADD = shim/libgasnet-weft.a $(CRITERION_LIBS)
