#!/bin/bash
# Runs MPI jobs on the Open MPI components, in namespaces of their own.
# Usage: WEFT_BUILDDIR=DIR FI_PROVIDER_PATH=DIR/prov/.libs run.sh
set -eu
self=$(realpath "$0")

case ${1-} in
--agent)
	# Takes the place of ssh. To Open MPI, a host is whatever has its own name.
	exec unshare --uts sh -c "hostname $2 && ${*:3}"
	;;
--inside)
	ip link set lo up
	# Open MPI names its shared memory by a process id, which another namespace may have too.
	mount -t tmpfs none /dev/shm
	;;
*)
	if ! command -v mpirun >/dev/null || [[ ! -x ${WEFT_BUILDDIR:-.}/shim/ompi/tests/cases ]]; then
		echo "skipped: this test needs Open MPI and its component headers"
		exit 77
	fi
	isolate=(unshare --map-root-user --net --pid --fork --mount-proc --kill-child)
	if ! "${isolate[@]}" ip link set lo up; then
		echo "skipped: this test needs user namespaces and ip"
		exit 77
	fi
	exec "${isolate[@]}" "$self" --inside
	;;
esac

build=$(realpath "${WEFT_BUILDDIR:-.}")
# shellcheck source=shim/ompi/tests/components.sh
. "${self%/*}/components.sh"
use_built_components "$build"
cd "$scratch"

export TMPDIR=$scratch
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_coll_base_verbose=9 FI_WEFT_STATS=1
# Open MPI does not free its own memory at exit.
export ASAN_OPTIONS="${ASAN_OPTIONS:-}:detect_leaks=0"
weft=(--mca pml weft --mca coll_weft_priority 90)
cases=$build/shim/ompi/tests/cases
messages=(windows modes synchronous buffered wildcards probes cancel truncation datatypes freed
	communicators absent_sender)
# shellcheck disable=SC2054 # The commas are Open MPI's.
hosts=(--host first:3,second:2,third:1 --map-by node --mca plm_rsh_agent "$self --agent"
	--mca plm_rsh_no_tree_spawn 1 --mca rtc ^hwloc)
collectives=(barrier broadcast reductions pieces)

fail() {
	grep -v coll:base: output
	echo "FAIL: $title: $1"
	exit 1
}

# try TITLE ARGUMENT...: leaves what mpirun has printed in `output`.
try() {
	title=$1
	echo "$SECONDS s: $title"
	timeout -k 5 $((90 * ${WEFT_TEST_SLOWDOWN:-1})) mpirun --oversubscribe --bind-to none \
		"${@:2}" >output 2>&1 </dev/null
}

job() {
	try "$@" || fail "status $?"
}

# expect COUNT PATTERN
expect() {
	[[ $(grep -c -- "$2" output) == "$1" ]] || fail "not $1 lines with '$2'"
}

# expect_components RANKS_ON_THE_PML yes|no: the second says whether the coll was used.
expect_components() {
	local has_coll=no

	expect "$1" 'weft: stats:.* packets_sent=[1-9]'
	! grep -q 'selecting  *weft.*Enabled' output || has_coll=yes
	[[ $has_coll == "$2" ]] || fail "coll weft in use: $has_coll"
}

job "messages and collectives" -n 3 "${weft[@]}" "$cases" "${messages[@]}" flood "${collectives[@]}"
expect_components 3 yes

job "threads and new processes" -n 2 "${weft[@]}" "$cases" threads modes probes cancel freed spawn \
	"${collectives[@]}"
expect_components 4 yes
expect 1 'passed: spawned'

job "messages between hosts, over TCP" -n 2 "${hosts[@]}" -x FI_WEFT_TRANSPORTS=tcp "${weft[@]}" \
	--mca osc pt2pt "$cases" "${messages[@]}" "${collectives[@]}"
expect_components 2 yes
expect 2 'weft: stats:.* tcp_links=[1-9]'

job "three hosts, whose ranks interleave" -n 6 "${hosts[@]}" --mca pml weft \
	--mca coll weft,tuned,libnbc,basic,inter,self "$cases" communicators "${collectives[@]}"
expect_components 6 yes

# mpirun ends a job when a rank dies, so a shell stands in for each until all have finished.
# shellcheck disable=SC2016 # That shell expands them.
try "a dead peer" -n 3 "${weft[@]}" sh -c '"$0" death; touch "ended-$OMPI_COMM_WORLD_RANK"
	until [ -e ended-0 ] && [ -e ended-1 ]; do sleep 0.1; done' "$cases" || true
expect 2 '^survived'

job "the coll on Open MPI's own pml" -n 4 --mca coll_weft_priority 90 "$cases" "${collectives[@]}"
expect_components 0 yes

job "neither is chosen unasked" -n 2 "$cases" barrier
expect_components 0 no

! try "no provider" -n 1 -x FI_PROVIDER=none "${weft[@]}" "$cases" || fail "it ran"
expect 1 'libfabric offers no weft provider'

other_release=(-x LD_PRELOAD="$build/shim/ompi/tests/.libs/other_release.so"
	-x ASAN_OPTIONS="$ASAN_OPTIONS:verify_asan_link_order=0")
! try "the pml in another release" -n 1 "${other_release[@]}" --mca pml weft "$cases" || fail "it ran"
expect 1 'pml weft: built for Open MPI .*, so not used'

job "the coll in another release" -n 2 "${other_release[@]}" --mca pml ob1 \
	--mca coll_weft_priority 90 "$cases" barrier
expect_components 0 no
expect 2 'coll weft: built for Open MPI .*, so not used'
