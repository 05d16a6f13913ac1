shim_examples = shim/examples/checkpoint shim/examples/heat shim/examples/random_access \
	shim/examples/transpose
noinst_PROGRAMS += $(shim_examples)
EXTRA_DIST += shim/examples/example.h shim/examples/signal_put.h

shim_examples_checkpoint_SOURCES = shim/examples/checkpoint.c
shim_examples_checkpoint_CPPFLAGS = $(SHIM_SEQ_CPPFLAGS)
shim_examples_checkpoint_LDADD = $(SHIM_LIBS) -lm
shim_examples_heat_SOURCES = shim/examples/heat.c
shim_examples_heat_CPPFLAGS = $(SHIM_SEQ_CPPFLAGS)
shim_examples_heat_LDADD = $(SHIM_LIBS) -lm
shim_examples_random_access_SOURCES = shim/examples/random_access.c
shim_examples_random_access_CPPFLAGS = $(SHIM_SEQ_CPPFLAGS)
shim_examples_random_access_LDADD = $(SHIM_LIBS) -lm
shim_examples_transpose_SOURCES = shim/examples/transpose.c
shim_examples_transpose_CPPFLAGS = $(SHIM_SEQ_CPPFLAGS)
shim_examples_transpose_LDADD = $(SHIM_LIBS) -lm
