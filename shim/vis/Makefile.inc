include_HEADERS += include/gasnet_vis.h
shim_libgasnet_weft_a_SOURCES += shim/vis/copy.c shim/vis/describe.c shim/vis/packet.c \
	shim/vis/shapes.c shim/vis/transfer.c shim/vis/vis.h
