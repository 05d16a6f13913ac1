EXTRA_DIST += shim/tests/installed.cc shim/tests/ssh.sh shim/tests/two_hosts.sh

if HAVE_CRITERION
check_PROGRAMS += shim/tests/core shim/tests/rank-smp shim/tests/rank-ofi
TESTS += shim/tests/core
if HAVE_VERBS
if HAVE_PMIX
TESTS += shim/tests/two_hosts.sh
endif
endif

shim_tests_core_SOURCES = shim/tests/job.c shim/tests/job.h shim/tests/test_core.c \
	shim/tests/test_exit.c shim/tests/test_install.c shim/tests/test_launch.c
shim_tests_core_CPPFLAGS = $(AM_CPPFLAGS) $(CRITERION_CFLAGS)
shim_tests_core_LDADD = $(CRITERION_LIBS)

shim_tests_rank_smp_SOURCES = shim/tests/main.c shim/tests/scenarios.h \
	shim/tests/rank.c shim/tests/rank.h shim/tests/rank_faults.c \
	shim/tests/rank_endings.c shim/tests/rank_mappings.c \
	shim/tests/rank_memory.c shim/tests/rank_messages.c
shim_tests_rank_smp_CPPFLAGS = $(SHIM_SMP_CPPFLAGS)
shim_tests_rank_smp_LDADD = $(SHIM_LIBS)
shim_tests_rank_ofi_SOURCES = $(shim_tests_rank_smp_SOURCES)
shim_tests_rank_ofi_CPPFLAGS = $(SHIM_PAR_CPPFLAGS)
shim_tests_rank_ofi_LDADD = $(SHIM_LIBS)

if HAVE_MPI
check_PROGRAMS += shim/tests/with-mpi
shim_tests_with_mpi_SOURCES = shim/tests/with_mpi.c
shim_tests_with_mpi_CPPFLAGS = $(SHIM_SEQ_CPPFLAGS) $(MPI_CFLAGS:-I%=-isystem %)
shim_tests_with_mpi_LDADD = $(SHIM_LIBS) $(MPI_LIBS)
endif
endif
include shim/tests/upper/Makefile.inc
