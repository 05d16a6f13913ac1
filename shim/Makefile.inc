# The GASNet shim. It is compiled once: clients tell it their conduit and thread model at start-up.
include shim/tools/Makefile.inc

shim_dependencies = $(FABRIC_LIBS) $(HWLOC_LIBS) $(PMIX_LIBS)

# For the programs of this tree that use it.
SHIM_SEQ_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/include/ofi-conduit -DGASNET_SEQ
SHIM_PAR_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/include/ofi-conduit -DGASNET_PAR
SHIM_SMP_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/include/smp-conduit -DGASNET_SEQ
SHIM_LIBS = shim/libgasnet-weft.a $(shim_dependencies)

include_HEADERS = include/gasnet.h include/gasnet_am.h include/gasnet_config.h \
	include/gasnet_fwd.h include/gasnet_mk.h include/gasnet_ratomic.h include/gasnet_rma.h \
	include/gasnetex.h $(shim_tools_headers)
smp_conduitdir = $(includedir)/smp-conduit
smp_conduit_HEADERS = include/smp-conduit/gasnet_core.h
ofi_conduitdir = $(includedir)/ofi-conduit
ofi_conduit_HEADERS = include/ofi-conduit/gasnet_core.h

lib_LIBRARIES = shim/libgasnet-weft.a
shim_libgasnet_weft_a_CPPFLAGS = $(SHIM_PAR_CPPFLAGS) -I$(srcdir)/shim $(HWLOC_CFLAGS) \
	$(PMIX_CFLAGS:-I%=-isystem %) -DWEFT_PROVIDER_DIRECTORY='"$(libdir)/libfabric"'
shim_libgasnet_weft_a_CFLAGS = $(AM_CFLAGS) -fPIC -fno-semantic-interposition \
	-ftls-model=initial-exec
shim_libgasnet_weft_a_SOURCES = $(shim_tools_sources) \
	shim/base/base.h shim/base/bounds.c shim/base/error.c shim/base/event.c shim/base/event.h \
	shim/base/health.c shim/base/job.c shim/base/lock.c \
	shim/core/ask.c shim/core/atomic.c shim/core/binding.c shim/core/client.c shim/core/core.h \
	shim/core/credit.c shim/core/credit.h shim/core/deliver.c shim/core/endpoint.c \
	shim/core/exit.c shim/core/flow.c shim/core/internal.h shim/core/lane.c shim/core/lane.h \
	shim/core/legacy.c shim/core/loan.c shim/core/loan.h shim/core/message.h \
	shim/core/negotiate.c shim/core/pending.c shim/core/pending.h shim/core/places.c \
	shim/core/post.c shim/core/post.h shim/core/progress.c shim/core/rma.c shim/core/segment.c \
	shim/core/send.c shim/core/signals.c \
	shim/core/survival.c shim/core/sync.c shim/core/tagged.c \
	shim/fabric/fabric.h shim/fabric/inbox.c shim/fabric/open.c shim/fabric/operation.c \
	shim/setup/attach.c shim/setup/init.c \
	shim/launch/launcher.h shim/launch/local.c shim/launch/pmix.c shim/launch/supervisor.c \
	shim/launch/supervisor.h

# It holds the directory that the provider is installed in.
shim/fabric/libgasnet_weft_a-open.$(OBJEXT): config.status

# The launchers take only the supervisor from the archive, so they start without loading libfabric.
bin_PROGRAMS += util/gasnetrun_smp util/gasnetrun_ofi
dist_man_MANS += docs/gasnetrun_smp.1 docs/gasnetrun_ofi.1
util_gasnetrun_smp_SOURCES = util/gasnetrun.c
util_gasnetrun_smp_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/shim -DSPANS_HOSTS=0
util_gasnetrun_smp_LDADD = shim/libgasnet-weft.a $(HWLOC_LIBS)
util_gasnetrun_ofi_SOURCES = util/gasnetrun.c
util_gasnetrun_ofi_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/shim -DSPANS_HOSTS=1
util_gasnetrun_ofi_LDADD = $(util_gasnetrun_smp_LDADD)

include shim/coll/Makefile.inc
include shim/vis/Makefile.inc
include shim/ext/Makefile.inc
include shim/install/Makefile.inc
include shim/examples/Makefile.inc
include shim/bench/Makefile.inc
include shim/tests/Makefile.inc
