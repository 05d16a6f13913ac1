noinst_PROGRAMS += shim/bench/gasnet-bench
shim_bench_gasnet_bench_SOURCES = shim/bench/gasnet_bench.c shim/bench/rows.c shim/bench/rows.h
shim_bench_gasnet_bench_CPPFLAGS = $(SHIM_SMP_CPPFLAGS)
shim_bench_gasnet_bench_LDADD = $(SHIM_LIBS)
EXTRA_DIST += shim/bench/compare

noinst_PROGRAMS += shim/bench/collective-counts
shim_bench_collective_counts_SOURCES = shim/bench/collective_counts.c $(shim_plan_sources)
shim_bench_collective_counts_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/shim
