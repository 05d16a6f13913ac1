# The Open MPI components, their tests, and the benchmark that compares them with Open MPI's own.
ompi_cppflags = $(AM_CPPFLAGS) -I$(srcdir)/shim $(OMPI_CPPFLAGS)
ompi_cflags = $(AM_CFLAGS) -fvisibility=hidden -fno-plt
ompi_ldflags = -module -avoid-version -shared
ompi_common_sources = shim/ompi/layout.c shim/ompi/layout.h shim/ompi/selection.c \
	shim/ompi/selection.h

if HAVE_OMPI
ompidir = $(libdir)/weft/openmpi-$(OMPI_SERIES)
ompi_LTLIBRARIES = shim/ompi/mca_pml_weft.la shim/ompi/mca_coll_weft.la

shim_ompi_mca_pml_weft_la_SOURCES = $(ompi_common_sources) shim/ompi/endpoint.c \
	shim/ompi/endpoint.h shim/ompi/envelope.h shim/ompi/outbox.c shim/ompi/outbox.h \
	shim/ompi/pml.c shim/ompi/progress.c shim/ompi/progress.h shim/ompi/receive.c \
	shim/ompi/receive.h shim/ompi/request.c shim/ompi/request.h shim/ompi/send.c \
	shim/ompi/send.h
shim_ompi_mca_pml_weft_la_CPPFLAGS = $(ompi_cppflags)
shim_ompi_mca_pml_weft_la_CFLAGS = $(ompi_cflags)
shim_ompi_mca_pml_weft_la_LDFLAGS = $(ompi_ldflags)
shim_ompi_mca_pml_weft_la_LIBADD = $(MPI_LIBS) $(FABRIC_LIBS)

shim_ompi_mca_coll_weft_la_SOURCES = $(ompi_common_sources) $(shim_plan_sources) \
	shim/ompi/coll.c shim/ompi/hosts.c shim/ompi/hosts.h shim/ompi/team.c shim/ompi/team.h
shim_ompi_mca_coll_weft_la_CPPFLAGS = $(ompi_cppflags)
shim_ompi_mca_coll_weft_la_CFLAGS = $(ompi_cflags)
shim_ompi_mca_coll_weft_la_LDFLAGS = $(ompi_ldflags)
shim_ompi_mca_coll_weft_la_LIBADD = $(MPI_LIBS)

noinst_PROGRAMS += shim/ompi/tests/cases
shim_ompi_tests_cases_SOURCES = shim/ompi/tests/cases.h shim/ompi/tests/check.c \
	shim/ompi/tests/check.h shim/ompi/tests/collectives.c shim/ompi/tests/main.c \
	shim/ompi/tests/messages.c shim/ompi/tests/processes.c
shim_ompi_tests_cases_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
shim_ompi_tests_cases_LDADD = $(MPI_LIBS)

# Preloaded, it makes Open MPI give another release's name.
noinst_LTLIBRARIES += shim/ompi/tests/other_release.la
shim_ompi_tests_other_release_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
shim_ompi_tests_other_release_la_SOURCES = shim/ompi/tests/other_release.c
shim_ompi_tests_other_release_la_LDFLAGS = $(ompi_ldflags) -rpath /nowhere

noinst_PROGRAMS += shim/ompi/bench/rows
shim_ompi_bench_rows_SOURCES = shim/ompi/bench/main.c shim/ompi/bench/rows.c shim/ompi/bench/rows.h
shim_ompi_bench_rows_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
shim_ompi_bench_rows_LDADD = $(MPI_LIBS)
endif

EXTRA_DIST += shim/ompi/bench/compare shim/ompi/tests/components.sh shim/ompi/tests/run.sh
EXTRA_DIST += shim/ompi/tests/.clang-tidy debian/openmpi-weft.install
TESTS += shim/ompi/tests/run.sh
