ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include $(FABRIC_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
AM_CXXFLAGS = -pthread -Wall -Wextra $(WERROR)

# Tests load the provider from the build tree, unless they are told of another.
AM_TESTS_ENVIRONMENT = \
	export FI_PROVIDER_PATH="$${WEFT_TEST_PROVIDER_PATH:-$(abs_builddir)/prov/.libs}" \
	WEFT_BUILDDIR='$(abs_builddir)' WEFT_SRCDIR='$(abs_srcdir)' \
	FI_WEFT_TCP_INTERFACE=lo;

bin_PROGRAMS =
bin_SCRIPTS =
dist_bin_SCRIPTS =
noinst_PROGRAMS =
noinst_LIBRARIES =
noinst_LTLIBRARIES =
check_PROGRAMS =
check_LTLIBRARIES =
dist_man_MANS =
noinst_HEADERS = include/weft/size.h
BUILT_SOURCES =
CLEANFILES =
TESTS =
EXTRA_DIST = CHANGELOG.md CONTRIBUTING.md LICENSE README.md .ci/run .clang-format .clang-tidy \
	debian/changelog debian/control debian/copyright debian/rules debian/source/format \
	debian/libfabric-weft.install debian/libweft-dev.install debian/weft-utils.docs \
	debian/weft-utils.install

include prov/Makefile.inc
include shim/Makefile.inc
include shim/launch/Makefile.inc
include shim/ompi/Makefile.inc
include fabtests-ext/Makefile.inc
include util/Makefile.inc
include docs/Makefile.inc

.PHONY: built-sources everything
built-sources: $(BUILT_SOURCES)

# All that `make check` needs, without running it.
everything: all
	$(MAKE) $(AM_MAKEFLAGS) built-sources $(check_LTLIBRARIES) $(check_PROGRAMS)
