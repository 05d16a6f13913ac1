ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include $(FABRIC_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wstrict-prototypes -Wmissing-prototypes

# Tests load the provider from the build tree.
AM_TESTS_ENVIRONMENT = export FI_PROVIDER_PATH='$(abs_builddir)/prov/.libs' \
	WEFT_BUILDDIR='$(abs_builddir)' WEFT_SRCDIR='$(abs_srcdir)';

bin_PROGRAMS =
bin_SCRIPTS =
dist_bin_SCRIPTS =
noinst_PROGRAMS =
noinst_LTLIBRARIES =
check_PROGRAMS =
check_LTLIBRARIES =
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES =
TESTS =
EXTRA_DIST = LICENSE

include prov/Makefile.inc
include shim/Makefile.inc
include fabtests-ext/Makefile.inc
include util/Makefile.inc
include docs/Makefile.inc
