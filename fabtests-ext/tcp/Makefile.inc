# Tests of the TCP transport. Each runs in network namespaces of its own, or is skipped.

EXTRA_DIST += fabtests-ext/tcp/gasnet.sh

if HAVE_CRITERION
check_PROGRAMS += fabtests-ext/test-tcp
TESTS += fabtests-ext/test-tcp
fabtests_ext_test_tcp_SOURCES = \
	fabtests-ext/tcp/addresses.c fabtests-ext/tcp/admission.c fabtests-ext/tcp/hosts.c \
	fabtests-ext/tcp/hosts.h fabtests-ext/tcp/network.c fabtests-ext/tcp/reach.c
fabtests_ext_test_tcp_LDADD = $(harness_libs)

TESTS += fabtests-ext/tcp/gasnet.sh
check_LTLIBRARIES += fabtests-ext/tcp/libnative-fi.la
fabtests_ext_tcp_libnative_fi_la_SOURCES = fabtests-ext/tcp/native.c
fabtests_ext_tcp_libnative_fi_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere
endif
