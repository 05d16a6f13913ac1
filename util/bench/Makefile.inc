bench_archives = util/bench/libbench.a $(job_archives)
bench_libs = $(FABRIC_LIBS) $(HWLOC_LIBS) $(UCX_LIBS) $(PMIX_LIBS) -lm

bin_PROGRAMS += util/bench/weft-bench
dist_man_MANS += docs/weft-bench.1
util_bench_weft_bench_SOURCES = util/bench/main.c
util_bench_weft_bench_CPPFLAGS = $(job_cppflags)
util_bench_weft_bench_LDADD = $(bench_archives) $(bench_libs)

# All but main, so that the tests can link it too.
noinst_LIBRARIES += util/bench/libbench.a
util_bench_libbench_a_SOURCES = \
	util/bench/backend.c util/bench/backend.h util/bench/bare.c util/bench/bare.h \
	util/bench/bodies.h util/bench/catalogue.c \
	util/bench/catalogue.h util/bench/channel.c util/bench/channel.h util/bench/fabric.h \
	util/bench/fabric_open.c util/bench/fabric_open.h util/bench/fabric_transfer.c \
	util/bench/floor.c util/bench/floor.h util/bench/gnuplot.c util/bench/gnuplot.h \
	util/bench/goals.c util/bench/goals.h util/bench/goals_plot.c util/bench/memory.c \
	util/bench/memory.h util/bench/options.c util/bench/options.h util/bench/outside.c \
	util/bench/outside.h util/bench/pattern.c util/bench/pattern.h \
	util/bench/pattern_message.c util/bench/pattern_model.c util/bench/pattern_overlap.c \
	util/bench/pattern_rma.c util/bench/payload.c util/bench/payload.h util/bench/report.h \
	util/bench/report_data.c util/bench/report_plot.c util/bench/report_table.c \
	util/bench/results.c util/bench/results.h util/bench/sampler.c util/bench/sampler.h \
	util/bench/sizes.c util/bench/sizes.h util/bench/statistics.c util/bench/statistics.h \
	util/bench/traffic.c util/bench/traffic.h util/bench/ucx.h
util_bench_libbench_a_CPPFLAGS = $(job_cppflags) $(UCX_CFLAGS)

if HAVE_UCX
util_bench_libbench_a_SOURCES += util/bench/ucx.c
endif
