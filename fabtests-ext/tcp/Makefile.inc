# Tests of the TCP transport. Each runs in network namespaces of its own, or is skipped.

if HAVE_CRITERION
check_PROGRAMS += fabtests-ext/test-tcp
TESTS += fabtests-ext/test-tcp
fabtests_ext_test_tcp_SOURCES = \
	fabtests-ext/tcp/addresses.c fabtests-ext/tcp/admission.c fabtests-ext/tcp/hosts.c \
	fabtests-ext/tcp/hosts.h fabtests-ext/tcp/network.c fabtests-ext/tcp/reach.c
fabtests_ext_test_tcp_LDADD = $(harness_libs)
endif
