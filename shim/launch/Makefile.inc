shim_libgasnet_weft_a_SOURCES += \
	shim/launch/detect.c shim/launch/detect.h shim/launch/fence.c shim/launch/fence.h \
	shim/launch/grace.c shim/launch/grace.h shim/launch/hosts.c shim/launch/hosts.h \
	shim/launch/join.c shim/launch/join.h shim/launch/launcher.c shim/launch/launcher.h \
	shim/launch/local.c shim/launch/pmi.c shim/launch/pmix.c shim/launch/supervisor.c \
	shim/launch/supervisor.h
