if HAVE_CRITERION
check_PROGRAMS += fabtests-ext/test-control
TESTS += fabtests-ext/test-control
fabtests_ext_test_control_SOURCES = \
	fabtests-ext/control/alias.c fabtests-ext/control/av.c fabtests-ext/control/counts.c \
	fabtests-ext/control/eq.c fabtests-ext/control/many.c \
	fabtests-ext/control/getinfo.c fabtests-ext/control/unread.c fabtests-ext/control/work.c
fabtests_ext_test_control_LDADD = $(harness_libs)
endif
