# Black-box tests through the public libfabric API. README.md says how to run them.

EXTRA_DIST += fabtests-ext/README.md

if HAVE_CRITERION
check_LTLIBRARIES += fabtests-ext/libharness.la
fabtests_ext_libharness_la_SOURCES = \
	fabtests-ext/harness/harness.c fabtests-ext/harness/harness.h \
	fabtests-ext/harness/job.c fabtests-ext/harness/job.h \
	fabtests-ext/harness/memory.c fabtests-ext/harness/memory.h \
	fabtests-ext/harness/network.c fabtests-ext/harness/network.h \
	fabtests-ext/harness/node.c fabtests-ext/harness/node.h \
	fabtests-ext/harness/system.c fabtests-ext/harness/system.h \
	fabtests-ext/harness/traffic.c fabtests-ext/harness/traffic.h \
	fabtests-ext/harness/usage.c fabtests-ext/harness/usage.h
harness_libs = fabtests-ext/libharness.la $(CRITERION_LIBS) $(FABRIC_LIBS)

check_PROGRAMS += fabtests-ext/test-api
TESTS += fabtests-ext/test-api
fabtests_ext_test_api_SOURCES = \
	fabtests-ext/api/atomic_model.c fabtests-ext/api/atomic_model.h fabtests-ext/api/atomics.c \
	fabtests-ext/api/bad_input.c fabtests-ext/api/completions.c fabtests-ext/api/manual.c \
	fabtests-ext/api/matching.c fabtests-ext/api/matching_model.c fabtests-ext/api/messages.c \
	fabtests-ext/api/multi_receive.c fabtests-ext/api/protection.c fabtests-ext/api/rma.c
fabtests_ext_test_api_LDADD = $(harness_libs)

check_PROGRAMS += fabtests-ext/test-semantics
TESTS += fabtests-ext/test-semantics
fabtests_ext_test_semantics_SOURCES = \
	fabtests-ext/semantics/addressing.c fabtests-ext/semantics/contexts.c \
	fabtests-ext/semantics/events.c fabtests-ext/semantics/ordering.c \
	fabtests-ext/semantics/overtaking.c fabtests-ext/semantics/pages.c \
	fabtests-ext/semantics/progress.c fabtests-ext/semantics/teardown.c \
	fabtests-ext/semantics/threads.c fabtests-ext/semantics/waiting.c
fabtests_ext_test_semantics_LDADD = $(harness_libs)

check_PROGRAMS += fabtests-ext/test-faults
TESTS += fabtests-ext/test-faults
fabtests_ext_test_faults_SOURCES = \
	fabtests-ext/faults/bounds.c fabtests-ext/faults/deadlocks.c fabtests-ext/faults/death.c \
	fabtests-ext/faults/floods.c fabtests-ext/faults/injects.c fabtests-ext/faults/turnover.c
fabtests_ext_test_faults_LDADD = $(harness_libs)

check_PROGRAMS += fabtests-ext/test-chaos
TESTS += fabtests-ext/test-chaos
fabtests_ext_test_chaos_SOURCES = \
	fabtests-ext/chaos/chaos.c fabtests-ext/chaos/upheaval.c fabtests-ext/chaos/upheaval.h \
	fabtests-ext/chaos/worker.c fabtests-ext/chaos/worker.h fabtests-ext/chaos/world.h
fabtests_ext_test_chaos_LDADD = $(harness_libs)

check_PROGRAMS += fabtests-ext/test-heavy
TESTS += fabtests-ext/test-heavy
fabtests_ext_test_heavy_SOURCES = fabtests-ext/heavy/scale.c
fabtests_ext_test_heavy_LDADD = $(harness_libs)

if HAVE_SECCOMP
check_PROGRAMS += fabtests-ext/test-host fabtests-ext/unload
TESTS += fabtests-ext/test-host
fabtests_ext_test_host_SOURCES = \
	fabtests-ext/host/closing.c fabtests-ext/host/containers.c fabtests-ext/host/garbage.c \
	fabtests-ext/host/limits.c fabtests-ext/host/neighbours.c fabtests-ext/host/process.c \
	fabtests-ext/host/threads.c fabtests-ext/host/yields.c
fabtests_ext_test_host_LDADD = $(harness_libs) $(SECCOMP_LIBS)
fabtests_ext_unload_SOURCES = fabtests-ext/host/unload.c
endif
endif

EXTRA_DIST += fabtests-ext/mpi/run.sh fabtests-ext/mpi/two-hosts.sh
TESTS += fabtests-ext/mpi/run.sh
if HAVE_MPI
noinst_PROGRAMS += fabtests-ext/mpi-check
fabtests_ext_mpi_check_SOURCES = fabtests-ext/mpi/check.c
fabtests_ext_mpi_check_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
fabtests_ext_mpi_check_LDADD = $(MPI_LIBS)
endif

# These two reach into the provider, and are too slow for `make check`.
.PHONY: fuzz models
fuzz:
	$(srcdir)/fabtests-ext/fuzz/run.sh
models:
	$(srcdir)/fabtests-ext/models/check.sh

EXTRA_DIST += fabtests-ext/fuzz/run.sh fabtests-ext/models/check.sh \
	fabtests-ext/models/conceal.pml fabtests-ext/models/flow.pml fabtests-ext/models/lock.pml \
	fabtests-ext/models/memory.pml \
	fabtests-ext/models/park.pml fabtests-ext/models/ring.pml fabtests-ext/models/room.pml \
	fabtests-ext/models/wake.pml

EXTRA_PROGRAMS = fabtests-ext/fuzz-addresses fabtests-ext/fuzz-packets fabtests-ext/fuzz-rings
fuzz_sources = fabtests-ext/fuzz/input.h fabtests-ext/fuzz/packet.c fabtests-ext/fuzz/packet.h \
	fabtests-ext/fuzz/subject.c fabtests-ext/fuzz/subject.h
# Never linked: it has every test build compile the fuzzers, so that they keep up with the provider.
check_LTLIBRARIES += fabtests-ext/libfuzzers.la
fabtests_ext_libfuzzers_la_SOURCES = $(fuzz_sources) \
	fabtests-ext/fuzz/addresses.c fabtests-ext/fuzz/packets.c fabtests-ext/fuzz/rings.c
fabtests_ext_libfuzzers_la_CPPFLAGS = $(prov_cppflags)
fabtests_ext_fuzz_addresses_SOURCES = fabtests-ext/fuzz/addresses.c $(fuzz_sources)
fabtests_ext_fuzz_addresses_CPPFLAGS = $(prov_cppflags)
fabtests_ext_fuzz_addresses_LDADD = prov/libprovider.la
fabtests_ext_fuzz_addresses_LDFLAGS = -fsanitize=fuzzer
fabtests_ext_fuzz_packets_SOURCES = fabtests-ext/fuzz/packets.c $(fuzz_sources)
fabtests_ext_fuzz_packets_CPPFLAGS = $(prov_cppflags)
fabtests_ext_fuzz_packets_LDADD = prov/libprovider.la
fabtests_ext_fuzz_packets_LDFLAGS = -fsanitize=fuzzer
fabtests_ext_fuzz_rings_SOURCES = fabtests-ext/fuzz/rings.c $(fuzz_sources)
fabtests_ext_fuzz_rings_CPPFLAGS = $(prov_cppflags)
fabtests_ext_fuzz_rings_LDADD = prov/libprovider.la
fabtests_ext_fuzz_rings_LDFLAGS = -fsanitize=fuzzer

fabtests_ext_libfuzzers_la_SOURCES += fabtests-ext/fuzz/tcp.c
EXTRA_PROGRAMS += fabtests-ext/fuzz-tcp
fabtests_ext_fuzz_tcp_SOURCES = fabtests-ext/fuzz/tcp.c fabtests-ext/harness/network.c $(fuzz_sources)
fabtests_ext_fuzz_tcp_CPPFLAGS = $(prov_cppflags)
fabtests_ext_fuzz_tcp_LDADD = prov/libprovider.la
fabtests_ext_fuzz_tcp_LDFLAGS = -fsanitize=fuzzer

if HAVE_VERBS
verbs_fuzz_sources = fabtests-ext/fuzz/device.c fabtests-ext/fuzz/device.h \
	fabtests-ext/fuzz/manager.c fabtests-ext/fuzz/verbs.c
fabtests_ext_libfuzzers_la_SOURCES += $(verbs_fuzz_sources)
EXTRA_PROGRAMS += fabtests-ext/fuzz-verbs
fabtests_ext_fuzz_verbs_SOURCES = $(verbs_fuzz_sources) $(fuzz_sources)
fabtests_ext_fuzz_verbs_CPPFLAGS = $(prov_cppflags)
fabtests_ext_fuzz_verbs_LDADD = prov/libprovider.la
fabtests_ext_fuzz_verbs_LDFLAGS = -fsanitize=fuzzer
endif

include fabtests-ext/tcp/Makefile.inc
include fabtests-ext/verbs/Makefile.inc
include fabtests-ext/allocations/Makefile.inc
include fabtests-ext/control/Makefile.inc
include fabtests-ext/upstream/Makefile.inc
