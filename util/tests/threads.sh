#!/bin/sh
# Runs the workloads in which several threads meet in the provider: two of the application's on one
# endpoint, and the service thread beside a busy or sleeping one. This is what runs under
# ThreadSanitizer, whose address space has no room for Criterion's arenas.
set -eu

bench() {
	"$WEFT_BUILDDIR/util/bench/weft-bench" --time 0 --passes 1 "$@"
}

bench -p weft -s 8,40K threads
bench -p weft-nocma -s 64K busy-target
bench -p weft -s 40K --completion block latency
