if HAVE_CRITERION
check_PROGRAMS += shim/tests/upper/rank shim/tests/upper/test \
	shim/tests/upper/everything shim/tests/upper/large
TESTS += shim/tests/upper/test
endif

shim_tests_upper_rank_SOURCES = shim/tests/rank.c shim/tests/upper/main.c \
	shim/tests/upper/scenarios.h \
	shim/tests/upper/rank_collectives.c shim/tests/upper/rank_extension.c \
	shim/tests/upper/rank_misuse.c shim/tests/upper/rank_vis.c \
	shim/tests/upper/rank_calls.c shim/tests/upper/rank_prototypes.c \
	shim/tests/upper/rank_waits.c
shim_tests_upper_rank_CPPFLAGS = $(SHIM_PAR_CPPFLAGS) -I$(srcdir)/shim
shim_tests_upper_rank_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=sched_yield,--wrap=sched_getaffinity
shim_tests_upper_rank_LDADD = $(SHIM_LIBS)

# Without AM_CPPFLAGS, whose feature macros would hide what strict C99 lacks.
shim_strict_cppflags = -I$(srcdir)/include -I$(srcdir)/include/smp-conduit -DGASNET_PAR
shim_tests_upper_everything_SOURCES = shim/tests/upper/everything.c
shim_tests_upper_everything_CPPFLAGS = $(shim_strict_cppflags) -DGASNET_SEGMENT_EVERYTHING
shim_tests_upper_everything_CFLAGS = $(AM_CFLAGS) -std=c99 -pedantic
shim_tests_upper_everything_LDADD = $(SHIM_LIBS)
shim_tests_upper_large_SOURCES = $(shim_tests_upper_everything_SOURCES)
shim_tests_upper_large_CPPFLAGS = $(shim_strict_cppflags) -DGASNET_SEGMENT_LARGE
shim_tests_upper_large_CFLAGS = $(shim_tests_upper_everything_CFLAGS)
shim_tests_upper_large_LDADD = $(SHIM_LIBS)

shim_tests_upper_test_SOURCES = shim/tests/upper/test_jobs.c shim/tests/upper/test_tools.c \
	shim/tests/job.c
shim_tests_upper_test_CPPFLAGS = $(SHIM_PAR_CPPFLAGS) $(CRITERION_CFLAGS)
shim_tests_upper_test_LDADD = shim/libgasnet-weft.a $(CRITERION_LIBS)
