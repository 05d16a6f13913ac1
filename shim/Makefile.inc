# The GASNet shim. It is compiled once: clients tell it their conduit and thread model at start-up.
include shim/plan/Makefile.inc
include shim/tools/Makefile.inc

include_HEADERS = include/gasnet.h include/gasnet_am.h include/gasnet_coll.h \
	include/gasnet_config.h include/gasnet_fwd.h include/gasnet_mk.h include/gasnet_ratomic.h \
	include/gasnet_rma.h include/gasnet_team.h include/gasnet_vis.h include/gasnet_weft.h \
	include/gasnetex.h $(shim_tools_headers)
smp_conduitdir = $(includedir)/smp-conduit
smp_conduit_HEADERS = include/smp-conduit/gasnet_core.h
ofi_conduitdir = $(includedir)/ofi-conduit
ofi_conduit_HEADERS = include/ofi-conduit/gasnet_core.h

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
# A copying or reducing loop that straddles two cache lines is a fifth slower.
shim_libgasnet_weft_a_CFLAGS = $(AM_CFLAGS) -fPIC -fno-semantic-interposition \
	-ftls-model=initial-exec -falign-loops=64
shim_libgasnet_weft_a_SOURCES = $(shim_tools_sources) $(shim_plan_sources) \
	shim/base/base.h shim/base/bounds.c shim/base/ending.h shim/base/error.c \
	shim/base/event.c shim/base/event.h shim/base/health.c shim/base/job.c shim/base/lock.c \
	shim/base/task.c shim/base/task.h shim/base/tuning.h \
	shim/fabric/fabric.h shim/fabric/inbox.c shim/fabric/library.c shim/fabric/library.h \
	shim/fabric/lifeline.c shim/fabric/lifeline.h shim/fabric/open.c shim/fabric/operation.c \
	shim/job/client.c shim/job/endpoint.c shim/job/job.h shim/job/naming.c shim/job/places.c \
	shim/channel/bounce.c shim/channel/bounce.h shim/channel/channel.c \
	shim/channel/channel.h shim/channel/tagged.c shim/channel/tagged.h \
	shim/delivery/credit.c shim/delivery/deliver.c shim/delivery/delivery.h \
	shim/delivery/handlers.c \
	shim/progress/poll.c shim/progress/progress.h shim/progress/sync.c shim/progress/wait.c \
	shim/segment/binding.c shim/segment/everything.c shim/segment/limit.c \
	shim/segment/memory.c shim/segment/segment.h shim/segment/share.c shim/segment/share.h \
	shim/rma/leaf.c shim/rma/rma.h shim/rma/transfer.c \
	shim/am/am.h shim/am/ask.c shim/am/defer.c shim/am/phase.c shim/am/negotiate.c \
	shim/am/send.c \
	shim/atomic/atomic.c shim/atomic/atomic.h \
	shim/coll/barrier.c shim/coll/calls.c shim/coll/coll.h shim/coll/engine.c \
	shim/coll/format.c shim/coll/history.c shim/coll/shared.c shim/coll/team.c \
	shim/coll/transport.c \
	shim/vis/copy.c shim/vis/describe.c shim/vis/packet.c shim/vis/shapes.c \
	shim/vis/transfer.c shim/vis/vis.h \
	shim/exit/exit.c shim/exit/exit.h shim/exit/notices.c shim/exit/notices.h \
	shim/exit/signals.c \
	shim/ext/deaths.c shim/ext/ext.h shim/ext/notify.c shim/ext/survive.c \
	shim/legacy/calls.c shim/legacy/calls.h shim/legacy/collectives.c \
	shim/setup/attach.c shim/setup/init.c shim/setup/meet.c shim/setup/setup.h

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

include shim/install/Makefile.inc
include shim/examples/Makefile.inc
include shim/bench/Makefile.inc
include shim/tests/Makefile.inc
