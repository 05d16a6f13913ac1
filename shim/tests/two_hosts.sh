#!/bin/bash
# The core's scenarios over verbs, between two guests with two ranks each, started by gasnetrun_ofi.
set -eu

if grep -qa __asan_init "$WEFT_BUILDDIR/shim/tests/rank-ofi"; then
	echo "skipped: too slow in an emulated guest under AddressSanitizer"
	exit 77
fi

log=$(mktemp)
trap 'rm -f "$log"' EXIT
status=0
FI_WEFT_STATS=1 "$WEFT_SRCDIR/fabtests-ext/mpi/two-hosts.sh" \
	"$WEFT_BUILDDIR/util/gasnetrun_ofi" -n 4 -N 2 -c 0 "$WEFT_BUILDDIR/shim/tests/rank-ofi" "${@:-all}" \
	>"$log" 2>&1 || status=$?
cat "$log"
((status == 0)) || exit "$status"
grep -q '4 ranks, 2 hosts, 2 neighbourhoods' "$log"
[[ $(grep -c 'shm_links=[1-9].* verbs_links=2' "$log") == 4 ]]
