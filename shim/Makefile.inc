# The GASNet shim. It is compiled once: clients tell it their conduit and thread model at start-up.
include shim/tools/Makefile.inc

# libfabric is loaded when a job needs it.
shim_dependencies = $(HWLOC_LIBS) $(PMIX_LIBS) -ldl

# For the programs of this tree that use it.
SHIM_SEQ_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/include/ofi-conduit -DGASNET_SEQ
SHIM_PAR_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/include/ofi-conduit -DGASNET_PAR
SHIM_SMP_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/include/smp-conduit -DGASNET_SEQ
SHIM_LIBS = shim/libgasnet-weft.a $(shim_dependencies)

lib_LIBRARIES = shim/libgasnet-weft.a
shim_libgasnet_weft_a_CPPFLAGS = $(SHIM_PAR_CPPFLAGS) -I$(srcdir)/shim $(HWLOC_CFLAGS) \
	$(PMIX_CFLAGS:-I%=-isystem %) -DWEFT_PROVIDER_DIRECTORY='"$(libdir)/libfabric"'
shim_libgasnet_weft_a_CFLAGS = $(AM_CFLAGS) -fPIC -fno-semantic-interposition \
	-ftls-model=initial-exec
shim_libgasnet_weft_a_SOURCES = $(shim_tools_sources) \
	shim/base/ending.h shim/base/error.c shim/base/health.c shim/base/job.c \
	shim/fabric/lifeline.c shim/fabric/lifeline.h \
	shim/fabric/library.c shim/fabric/library.h shim/fabric/open.c shim/fabric/operation.c \
	shim/launch/fence.c shim/launch/fence.h shim/launch/grace.c shim/launch/grace.h \
	shim/launch/hosts.c shim/launch/hosts.h \
	shim/launch/join.c shim/launch/join.h shim/launch/launcher.h shim/launch/local.c \
	shim/launch/pmi.c shim/launch/pmix.c shim/launch/supervisor.c shim/launch/supervisor.h \
	shim/core/binding.c shim/core/exit.c shim/core/exit.h shim/core/notices.c \
	shim/core/notices.h shim/core/places.c shim/core/places.h shim/core/rma.c \
	shim/core/segment.c shim/core/signals.c shim/core/survival.c shim/core/survival.h \
	shim/core/connect.c shim/core/connect.h shim/core/parcel.c shim/core/parcel.h \
	shim/core/fill.c shim/core/fill.h \
	shim/core/share.c shim/core/share.h shim/core/watch.c shim/core/watch.h \
	shim/setup/attach.c shim/setup/init.c

# It holds the directory that the provider is installed in.
shim/fabric/libgasnet_weft_a-library.$(OBJEXT): config.status

bin_PROGRAMS += util/gasnetrun_smp util/gasnetrun_ofi
dist_man_MANS += docs/gasnetrun_smp.1 docs/gasnetrun_ofi.1
util_gasnetrun_smp_SOURCES = util/gasnetrun.c
util_gasnetrun_smp_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/shim -DSPANS_HOSTS=0
util_gasnetrun_smp_LDADD = shim/libgasnet-weft.a $(HWLOC_LIBS)
util_gasnetrun_ofi_SOURCES = util/gasnetrun.c
util_gasnetrun_ofi_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/shim -DSPANS_HOSTS=1
util_gasnetrun_ofi_LDADD = $(util_gasnetrun_smp_LDADD)

include shim/core/Makefile.inc
include shim/coll/Makefile.inc
include shim/vis/Makefile.inc
include shim/ext/Makefile.inc
include shim/install/Makefile.inc
include shim/examples/Makefile.inc
include shim/bench/Makefile.inc
include shim/tests/Makefile.inc
