bin_PROGRAMS += util/info/weft-info
dist_man_MANS += docs/weft-info.1

util_info_weft_info_SOURCES = util/info/devices.c util/info/findings.c util/info/host.c \
	util/info/info.h util/info/main.c util/info/provider.c util/info/self_test.c \
	util/info/warnings.c util/info/warnings.h
util_info_weft_info_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/util $(HWLOC_CFLAGS) $(VERBS_CFLAGS) \
	-DWEFT_PROVIDER_DIR='"$(libdir)/libfabric"'
util_info_weft_info_LDADD = util/bench/libbench.la $(bench_libs) $(VERBS_LIBS)
