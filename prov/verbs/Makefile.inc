if HAVE_VERBS
prov_sources += \
	prov/verbs/adapter.c prov/verbs/adapter.h \
	prov/verbs/connect.c prov/verbs/connect.h \
	prov/verbs/copy.c prov/verbs/copy.h \
	prov/verbs/expose.c prov/verbs/expose.h \
	prov/verbs/interface.c prov/verbs/interface.h \
	prov/verbs/ping.c prov/verbs/ping.h \
	prov/verbs/link.c prov/verbs/link.h \
	prov/verbs/pin.c prov/verbs/pin.h \
	prov/verbs/progress.c prov/verbs/progress.h \
	prov/verbs/pulse.c prov/verbs/pulse.h \
	prov/verbs/queues.c prov/verbs/queues.h \
	prov/verbs/receive.c prov/verbs/receive.h \
	prov/verbs/send.c prov/verbs/send.h \
	prov/verbs/settings.c prov/verbs/settings.h \
	prov/verbs/transport.c \
	prov/verbs/unmaps.c prov/verbs/unmaps.h \
	prov/verbs/watcher.h \
	prov/verbs/wire.h
prov_cppflags += -DWEFT_WITH_VERBS $(VERBS_CFLAGS) $(HWLOC_CFLAGS)
prov_libs += $(VERBS_LIBS) $(HWLOC_LIBS) -ldl

if HAVE_UCX
# The provider loads this from its own folder. It links libucm alone: libucs takes over signals.
watcherdir = $(libdir)/libfabric
watcher_LTLIBRARIES = prov/libweft-watcher.la
prov_libweft_watcher_la_SOURCES = prov/verbs/watcher.c
prov_libweft_watcher_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/prov $(UCX_CFLAGS)
prov_libweft_watcher_la_LDFLAGS = -module -avoid-version -shared -Wl,-z,nodelete
prov_libweft_watcher_la_LIBADD = $(UCX_LIBS:-luc%=) -lucm -ldl
endif
endif
