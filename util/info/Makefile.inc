bin_PROGRAMS += util/info/weft-info
dist_man_MANS += docs/weft-info.1

util_info_weft_info_SOURCES = util/info/devices.c util/info/endpoint.c util/info/endpoint.h \
	util/info/findings.c util/info/host.c util/info/info.h util/info/main.c \
	util/info/provider.c util/info/self_test.c util/info/warnings.c util/info/warnings.h
util_info_weft_info_CPPFLAGS = $(job_cppflags) $(VERBS_CFLAGS) \
	-DWEFT_PROVIDER_DIR='"$(libdir)/libfabric"'
util_info_weft_info_LDADD = $(job_archives) $(FABRIC_LIBS) $(HWLOC_LIBS) $(VERBS_LIBS)
