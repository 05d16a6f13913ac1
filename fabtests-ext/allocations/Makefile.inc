if HAVE_CRITERION
# The provider's own objects, linked so that they allocate through the test program.
check_LTLIBRARIES += fabtests-ext/allocations/libweft-fi.la
fabtests_ext_allocations_libweft_fi_la_SOURCES =
fabtests_ext_allocations_libweft_fi_la_LIBADD = prov/libprovider.la
fabtests_ext_allocations_libweft_fi_la_LDFLAGS = $(prov_libweft_fi_la_LDFLAGS) -rpath /nowhere \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray \
	-Wl,--wrap=aligned_alloc,--wrap=strdup,--wrap=mmap

check_PROGRAMS += fabtests-ext/test-allocations
TESTS += fabtests-ext/test-allocations
fabtests_ext_test_allocations_SOURCES = fabtests-ext/allocations/refusal.c \
	fabtests-ext/allocations/refusal.h fabtests-ext/allocations/sweep.c
fabtests_ext_test_allocations_CPPFLAGS = $(AM_CPPFLAGS) \
	-DWRAPPED_PROVIDER='"$(abs_builddir)/fabtests-ext/allocations/.libs"'
fabtests_ext_test_allocations_LDFLAGS = -export-dynamic
fabtests_ext_test_allocations_LDADD = $(harness_libs)
endif
