noinst_PROGRAMS += shim/bench/gasnet-bench
shim_bench_gasnet_bench_SOURCES = shim/bench/gasnet_bench.c
shim_bench_gasnet_bench_CPPFLAGS = $(SHIM_SMP_CPPFLAGS)
shim_bench_gasnet_bench_LDADD = $(SHIM_LIBS)
EXTRA_DIST += shim/bench/compare
