prov_sources = \
	prov/transport.h \
	prov/api/alias.c prov/api/alias.h \
	prov/api/atomic.c prov/api/atomic.h \
	prov/api/av.c prov/api/av.h \
	prov/api/binding.c prov/api/binding.h \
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
	prov/api/offer.h \
	prov/api/options.c prov/api/options.h \
	prov/api/parent.c prov/api/parent.h \
	prov/api/post.c prov/api/post.h \
	prov/api/reason.c prov/api/reason.h \
	prov/api/resolve.c prov/api/resolve.h \
	prov/api/rma.c prov/api/rma.h \
	prov/api/shared_context.c prov/api/shared_context.h \
	prov/api/unsupported.c prov/api/unsupported.h \
	prov/api/wait.c prov/api/wait.h \
	prov/api/work.c prov/api/work.h \
	prov/base/address.c prov/base/address.h \
	prov/base/cancel.h \
	prov/base/clock.h \
	prov/base/compiler.h \
	prov/base/filler.c prov/base/filler.h \
	prov/base/fork.c prov/base/fork.h \
	prov/base/hash.c prov/base/hash.h \
	prov/base/heap.c prov/base/heap.h \
	prov/base/iov.c prov/base/iov.h \
	prov/base/list.h \
	prov/base/lock.c prov/base/lock.h \
	prov/base/log.c prov/base/log.h \
	prov/base/memory.c prov/base/memory.h \
	prov/base/parse.c prov/base/parse.h \
	prov/base/pool.c prov/base/pool.h \
	prov/base/ring.c prov/base/ring.h \
	prov/base/settings.c prov/base/settings.h \
	prov/base/system.c prov/base/system.h \
	prov/core/access.h \
	prov/core/address_table.c prov/core/address_table.h \
	prov/core/arrival.c prov/core/arrival.h \
	prov/core/assembly.c prov/core/assembly.h \
	prov/core/atomic_ops.c prov/core/atomic_ops.h \
	prov/core/backlog.c prov/core/backlog.h \
	prov/core/closing.c prov/core/closing.h \
	prov/core/counter.c prov/core/counter.h \
	prov/core/cq.c prov/core/cq.h \
	prov/core/direct.h \
	prov/core/dispatch.c \
	prov/core/domain.h \
	prov/core/domain_life.c prov/core/domain_life.h \
	prov/core/endpoint.h \
	prov/core/endpoint_life.c prov/core/endpoint_life.h \
	prov/core/failure.c prov/core/failure.h \
	prov/core/flow.c prov/core/flow.h \
	prov/core/grant.c prov/core/grant.h \
	prov/core/idle.c prov/core/idle.h \
	prov/core/limits.h \
	prov/core/match.c prov/core/match.h \
	prov/core/matcher.c prov/core/matcher.h \
	prov/core/operation.c prov/core/operation.h \
	prov/core/outbox.c prov/core/outbox.h \
	prov/core/peer.c prov/core/peer.h \
	prov/core/pressure.c prov/core/pressure.h \
	prov/core/progress.c prov/core/progress.h \
	prov/core/pull.c prov/core/pull.h \
	prov/core/receive.c prov/core/receive.h \
	prov/core/region.c prov/core/region.h \
	prov/core/registry.c prov/core/registry.h \
	prov/core/request.c prov/core/request.h \
	prov/core/rma.c prov/core/rma.h \
	prov/core/routes.c prov/core/routes.h \
	prov/core/send.c prov/core/send.h \
	prov/core/service.c prov/core/service.h \
	prov/core/stats.c prov/core/stats.h \
	prov/core/target.c prov/core/target.h \
	prov/core/trigger.c prov/core/trigger.h \
	prov/core/unexpected.c prov/core/unexpected.h \
	prov/core/waiter.c prov/core/waiter.h \
	prov/core/window.c prov/core/window.h \
	prov/core/wire.h \
	prov/shm/area.c prov/shm/area.h \
	prov/shm/backing.c prov/shm/backing.h \
	prov/shm/copy.c prov/shm/copy.h \
	prov/shm/detour.c prov/shm/detour.h \
	prov/shm/device.c \
	prov/shm/exposure.c prov/shm/exposure.h \
	prov/shm/handshake.c prov/shm/handshake.h \
	prov/shm/layout.h \
	prov/shm/link.c prov/shm/link.h \
	prov/shm/listener.c prov/shm/listener.h \
	prov/shm/mail.c prov/shm/mail.h \
	prov/shm/processor.c prov/shm/processor.h \
	prov/shm/reader.c prov/shm/reader.h \
	prov/shm/segment.c prov/shm/segment.h \
	prov/shm/shm.h \
	prov/shm/shortage.h \
	prov/shm/socket.c prov/shm/socket.h \
	prov/shm/stopped.c prov/shm/stopped.h \
	prov/shm/writer.c prov/shm/writer.h
prov_cppflags = $(AM_CPPFLAGS) -I$(srcdir)/prov
prov_libs = $(FABRIC_LIBS)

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
prov_tests_unit_SOURCES = prov/tests/test_detour.c prov/tests/test_filler.c \
	prov/tests/test_heap.c prov/tests/test_memory.c \
	prov/tests/test_lock.c prov/tests/test_match.c prov/tests/test_ring.c \
	prov/tests/test_settings.c prov/tests/test_socket.c
prov_tests_unit_CPPFLAGS = $(prov_cppflags) $(CRITERION_CFLAGS)
prov_tests_unit_LDADD = prov/libprovider.la $(CRITERION_LIBS)
endif
