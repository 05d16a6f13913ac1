prov_sources = \
	include/weft/cancel.h \
	include/weft/clock.h \
	include/weft/compiler.h \
	include/weft/nontemporal.h \
	include/weft/ring.h \
	include/weft/tuning.h \
	prov/api/alias.c prov/api/alias.h \
	prov/api/atomic.c prov/api/atomic.h \
	prov/api/av.c prov/api/av.h \
	prov/api/binding.c prov/api/binding.h \
	prov/api/caps.h \
	prov/api/cntr.c prov/api/cntr.h \
	prov/api/context.c prov/api/context.h \
	prov/api/cq.c prov/api/cq.h \
	prov/api/defer.c prov/api/defer.h \
	prov/api/domain.c prov/api/domain.h \
	prov/api/endpoint.c prov/api/endpoint.h \
	prov/api/eq.c prov/api/eq.h \
	prov/api/extension.c prov/api/extension.h \
	prov/api/fabric.c \
	prov/api/hints.c prov/api/hints.h \
	prov/api/info.c prov/api/info.h \
	prov/api/message.c prov/api/message.h \
	prov/api/mr.c prov/api/mr.h \
	prov/api/named_av.c prov/api/named_av.h \
	prov/api/options.c prov/api/options.h \
	prov/api/parent.c prov/api/parent.h \
	prov/api/post.c prov/api/post.h \
	prov/api/reason.c prov/api/reason.h \
	prov/api/resolve.c prov/api/resolve.h \
	prov/api/rma.c prov/api/rma.h \
	prov/api/shared_context.c prov/api/shared_context.h \
	prov/api/stand_in.c prov/api/stand_in.h \
	prov/api/unsupported.c prov/api/unsupported.h \
	prov/api/wait.c prov/api/wait.h \
	prov/api/work.c prov/api/work.h \
	prov/base/address.c prov/base/address.h \
	prov/base/fork.c prov/base/fork.h \
	prov/base/hash.c prov/base/hash.h \
	prov/base/heap.c prov/base/heap.h \
	prov/base/interface.c prov/base/interface.h \
	prov/base/iov.c prov/base/iov.h \
	prov/base/list.h \
	prov/base/lock.c prov/base/lock.h \
	prov/base/log.c prov/base/log.h \
	prov/base/memory.c prov/base/memory.h \
	prov/base/parse.c prov/base/parse.h \
	prov/base/pool.c prov/base/pool.h \
	prov/base/secret.c prov/base/secret.h \
	prov/base/settings.c prov/base/settings.h \
	prov/base/system.c prov/base/system.h \
	prov/core/completion/counter.c prov/core/completion/counter.h \
	prov/core/completion/cq.c prov/core/completion/cq.h \
	prov/core/completion/waiter.c prov/core/completion/waiter.h \
	prov/core/connection/address_table.c prov/core/connection/address_table.h \
	prov/core/connection/connection.c prov/core/connection/connection.h \
	prov/core/connection/flow.c prov/core/connection/flow.h \
	prov/core/connection/operation.c prov/core/connection/operation.h \
	prov/core/connection/order.h \
	prov/core/connection/outbox.c prov/core/connection/outbox.h \
	prov/core/domain.h \
	prov/core/endpoint.h \
	prov/core/limits.h \
	prov/core/memory/atomic_ops.c prov/core/memory/atomic_ops.h \
	prov/core/memory/region.c prov/core/memory/region.h \
	prov/core/message/arrival.c prov/core/message/arrival.h \
	prov/core/message/assembly.c prov/core/message/assembly.h \
	prov/core/message/match.c prov/core/message/match.h \
	prov/core/message/matcher.c prov/core/message/matcher.h \
	prov/core/message/pull.c prov/core/message/pull.h \
	prov/core/message/receive.c prov/core/message/receive.h \
	prov/core/message/rendezvous.c prov/core/message/rendezvous.h \
	prov/core/message/send.c prov/core/message/send.h \
	prov/core/message/unexpected.c prov/core/message/unexpected.h \
	prov/core/rma/direct.h \
	prov/core/rma/grant.c prov/core/rma/grant.h \
	prov/core/rma/import.c prov/core/rma/import.h \
	prov/core/rma/initiator.c prov/core/rma/initiator.h \
	prov/core/rma/request.c prov/core/rma/request.h \
	prov/core/rma/target.c prov/core/rma/target.h \
	prov/core/runtime/backlog.c prov/core/runtime/backlog.h \
	prov/core/runtime/closing.c prov/core/runtime/closing.h \
	prov/core/runtime/dispatch.c prov/core/runtime/dispatch.h \
	prov/core/runtime/domain_life.c prov/core/runtime/domain_life.h \
	prov/core/runtime/endpoint_life.c prov/core/runtime/endpoint_life.h \
	prov/core/runtime/failure.c prov/core/runtime/failure.h \
	prov/core/runtime/idle.c prov/core/runtime/idle.h \
	prov/core/runtime/polling.c prov/core/runtime/polling.h \
	prov/core/runtime/pressure.c prov/core/runtime/pressure.h \
	prov/core/runtime/progress.c prov/core/runtime/progress.h \
	prov/core/runtime/routes.c prov/core/runtime/routes.h \
	prov/core/runtime/service.c prov/core/runtime/service.h \
	prov/core/runtime/stats.c prov/core/runtime/stats.h \
	prov/core/runtime/trigger.c prov/core/runtime/trigger.h \
	prov/core/transports.c prov/core/transports.h \
	prov/core/wire.h \
	prov/fast/access.h \
	prov/fast/fast.h \
	prov/fast/receive.c prov/fast/receive.h \
	prov/fast/send.h \
	prov/shm/area.c prov/shm/area.h \
	prov/shm/backing.c prov/shm/backing.h \
	prov/shm/bypass.c prov/shm/bypass.h \
	prov/shm/choice.c prov/shm/choice.h \
	prov/shm/copy.c prov/shm/copy.h \
	prov/shm/datagram.c prov/shm/datagram.h \
	prov/shm/device.c \
	prov/shm/exposure.c prov/shm/exposure.h \
	prov/shm/handshake.c prov/shm/handshake.h \
	prov/shm/layout.h \
	prov/shm/link.c prov/shm/link.h \
	prov/shm/listener.c prov/shm/listener.h \
	prov/shm/mapping.c prov/shm/mapping.h \
	prov/shm/processor.c prov/shm/processor.h \
	prov/shm/reader.c prov/shm/reader.h \
	prov/shm/ring_link.h \
	prov/shm/segment.c prov/shm/segment.h \
	prov/shm/shm.h \
	prov/shm/shortage.h \
	prov/shm/socket.c prov/shm/socket.h \
	prov/shm/stopped.c prov/shm/stopped.h \
	prov/shm/writer.c prov/shm/writer.h \
	prov/transport.h
prov_cppflags = $(AM_CPPFLAGS) -I$(srcdir)/prov $(INLINE_PATHS)
prov_libs = $(FABRIC_LIBS)

include prov/tcp/Makefile.inc
include prov/verbs/Makefile.inc

rdmadir = $(includedir)/rdma
rdma_HEADERS = include/rdma/fi_ext_weft.h

# The provider's code, which the unit tests link too.
noinst_LTLIBRARIES += prov/libprovider.la
prov_libprovider_la_SOURCES = $(prov_sources)
prov_libprovider_la_CPPFLAGS = $(prov_cppflags)
# Wide loads of fields that were just stored one by one would stall, so those are not vectorised.
# With functions on cache lines, a change in one does not move the speed of the others.
prov_libprovider_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fno-plt -fno-tree-slp-vectorize \
	-falign-functions=64
prov_libprovider_la_LIBADD = $(prov_libs)

# libfabric unloads providers at exit, when application threads may still be inside this one.
providerdir = $(libdir)/libfabric
provider_LTLIBRARIES = prov/libweft-fi.la
prov_libweft_fi_la_SOURCES =
prov_libweft_fi_la_LIBADD = prov/libprovider.la
prov_libweft_fi_la_LDFLAGS = -module -avoid-version -shared -pthread -Wl,-z,nodelete

if HAVE_CRITERION
check_PROGRAMS += prov/tests/unit
TESTS += prov/tests/unit
prov_tests_unit_SOURCES = prov/tests/test_bypass.c prov/tests/test_nontemporal.c \
	prov/tests/test_heap.c prov/tests/test_memory.c \
	prov/tests/test_lock.c prov/tests/test_match.c prov/tests/test_ring.c \
	prov/tests/test_secret.c prov/tests/test_settings.c prov/tests/test_socket.c
prov_tests_unit_CPPFLAGS = $(prov_cppflags) $(CRITERION_CFLAGS)
prov_tests_unit_LDADD = prov/libprovider.la $(CRITERION_LIBS)
endif
