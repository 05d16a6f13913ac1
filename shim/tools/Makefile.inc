# The GASNet tools. The same objects serve every thread mode.
shim_tools_headers = include/gasnet_portable_platform.h include/gasnet_tools.h \
	include/gasnet_tools_atomic.h
shim_tools_sources = shim/tools/words.h \
	shim/tools/bytes.c shim/tools/environment.c shim/tools/error.c \
	shim/tools/rwlock.c shim/tools/system.c shim/tools/time.c
