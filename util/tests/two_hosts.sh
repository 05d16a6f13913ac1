#!/bin/bash
# weft-bench under mpirun, between two guests. The provider that cannot leave a host must decline.
set -eu

if grep -qa __asan_init "$WEFT_BUILDDIR/util/bench/weft-bench"; then
	echo "skipped: too slow in an emulated guest under AddressSanitizer"
	exit 77
fi
status=0
output=$(FI_WEFT_STATS=1 "$WEFT_SRCDIR/fabtests-ext/mpi/two-hosts.sh" mpirun -n 2 --map-by node \
	"$WEFT_BUILDDIR/util/bench/weft-bench" -p weft,shm -s 20K -t 0 --passes 1 --timeout 300 \
	latency write 2>&1) || status=$?
echo "$output"
((status == 0)) || exit "$status"
grep -q 'on 2 hosts, with rank 0 on node1 and rank 1 on node2' <<<"$output"
grep -q '^shm declined .* across hosts' <<<"$output"
[[ $(grep -c 'shm_links=0 verbs_links=1' <<<"$output") == 4 ]]
