#!/bin/sh
# Runs mpi-check under Open MPI's OFI path, and shows from weft's statistics that weft carried it.
# Usage: WEFT_BUILDDIR=DIR FI_PROVIDER_PATH=DIR/prov/.libs run.sh [RANKS]
set -eu

ranks=${1:-3}
program=${WEFT_BUILDDIR:-.}/fabtests-ext/mpi-check
if ! command -v mpirun >/dev/null || [ ! -x "$program" ]; then
	echo "skipped: this test needs Open MPI"
	exit 77
fi

export FI_PROVIDER=weft FI_WEFT_STATS=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
# Open MPI does not free its own memory at exit.
export ASAN_OPTIONS="${ASAN_OPTIONS:-}:detect_leaks=0"
if ! output=$(timeout -k 5 $((60 * ${WEFT_TEST_SLOWDOWN:-1})) mpirun -n "$ranks" --oversubscribe \
	--bind-to none --mca mpi_yield_when_idle 1 --mca oob_tcp_if_include lo --mca pml cm \
	--mca mtl ofi --mca mtl_ofi_provider_include weft --mca btl self "$program" 2>&1 </dev/null); then
	printf '%s\n' "$output"
	exit 1
fi

# Each rank must have sent packets, and large messages must account for most of the bytes.
printf '%s\n' "$output" | awk -v ranks="$ranks" '
	/^mpi-check: .* ok$/ { checked = $4 }
	/^weft: stats:/ {
		for (field = 3; field <= NF; field++) {
			split($field, pair, "=")
			if (pair[1] == "packets_sent" && pair[2] > 0) { senders++; packets += pair[2] }
			if (pair[1] ~ /^(mapped|copied|streamed)_bytes$/) moved += pair[2]
		}
		next
	}
	{ print }
	END {
		printf "weft carried %d packets from %d ranks, and %.0f bytes of large messages\n",
			packets, senders, moved
		exit !(checked > 0 && senders == ranks && moved > checked / 2)
	}'
