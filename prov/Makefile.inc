prov_sources = \
	prov/transport.h \
	prov/base/address.c prov/base/address.h \
	prov/base/clock.h \
	prov/base/compiler.h \
	prov/base/fork.c prov/base/fork.h \
	prov/base/hash.c prov/base/hash.h \
	prov/base/iov.c prov/base/iov.h \
	prov/base/list.h \
	prov/base/lock.c prov/base/lock.h \
	prov/base/log.c prov/base/log.h \
	prov/base/pool.c prov/base/pool.h \
	prov/base/ring.c prov/base/ring.h \
	prov/base/settings.c prov/base/settings.h
prov_cppflags = $(AM_CPPFLAGS) -I$(srcdir)/prov
prov_libs = $(FABRIC_LIBS)

include prov/api/control.inc
include prov/verbs/Makefile.inc

rdmadir = $(includedir)/rdma
rdma_HEADERS = include/rdma/fi_ext_weft.h

# The provider's code, which the unit tests link too.
noinst_LTLIBRARIES += prov/libprovider.la
prov_libprovider_la_SOURCES = $(prov_sources)
prov_libprovider_la_CPPFLAGS = $(prov_cppflags)
prov_libprovider_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fno-plt
prov_libprovider_la_LIBADD = $(prov_libs)
