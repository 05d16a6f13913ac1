# The public headers, and the calls that communicate.
include_HEADERS = include/gasnet.h include/gasnet_am.h include/gasnet_config.h \
	include/gasnet_fwd.h include/gasnet_mk.h include/gasnet_ratomic.h include/gasnet_rma.h \
	include/gasnetex.h $(shim_tools_headers)
smp_conduitdir = $(includedir)/smp-conduit
smp_conduit_HEADERS = include/smp-conduit/gasnet_core.h
ofi_conduitdir = $(includedir)/ofi-conduit
ofi_conduit_HEADERS = include/ofi-conduit/gasnet_core.h

shim_libgasnet_weft_a_SOURCES += \
	shim/base/base.h shim/base/bounds.c shim/base/event.c shim/base/event.h shim/base/lock.c \
	shim/fabric/fabric.h shim/fabric/inbox.c \
	shim/core/ask.c shim/core/atomic.c shim/core/client.c shim/core/core.h shim/core/credit.c \
	shim/core/credit.h shim/core/defer.c shim/core/deliver.c shim/core/endpoint.c shim/core/flow.c \
	shim/core/internal.h shim/core/lane.c shim/core/lane.h shim/core/legacy.c shim/core/loan.c \
	shim/core/loan.h shim/core/message.h shim/core/negotiate.c shim/core/pending.c \
	shim/core/pending.h shim/core/post.c shim/core/post.h shim/core/progress.c \
	shim/core/send.c shim/core/sync.c shim/core/tagged.c shim/core/wait.c \
	shim/core/everything.c shim/core/leaf.c
