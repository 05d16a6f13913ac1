include_HEADERS += include/gasnet_weft.h
shim_libgasnet_weft_a_SOURCES += shim/ext/notify.c shim/ext/notify.h shim/ext/survive.c \
	shim/ext/survive.h
