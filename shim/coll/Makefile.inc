include_HEADERS += include/gasnet_coll.h include/gasnet_team.h
shim_libgasnet_weft_a_SOURCES += shim/coll/barrier.c shim/coll/calls.c shim/coll/collective.h \
	shim/coll/engine.c shim/coll/format.c shim/coll/history.c shim/coll/mailbox.c \
	shim/coll/mailbox.h shim/coll/operators.c shim/coll/operators.h shim/coll/plan.c \
	shim/coll/prototypes.c shim/coll/stage.c shim/coll/stage.h shim/coll/team.c \
	shim/coll/builder.h shim/coll/pieces.c shim/coll/pieces.h
