# The collectives' plans and kernels, for any library that can send a message.
shim_plan_sources = \
	shim/plan/algorithms.c shim/plan/builder.h shim/plan/kernels.c shim/plan/kernels.h \
	shim/plan/pieces.c shim/plan/plan.h
