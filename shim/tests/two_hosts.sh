#!/bin/bash
# The core's scenarios over verbs, between two guests with two ranks each, started by gasnetrun_ofi.
set -eu

case ${1-} in
--agent)
	# Takes the place of ssh for mpirun: the second guest runs what it finds in the shared folder.
	shift 2
	echo "$*" >"$RIG_SCRATCH/draft"
	mv "$RIG_SCRATCH/draft" "$RIG_SCRATCH/command"
	exec sleep infinity
	;;
--guest)
	export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 GASNET_EXITTIMEOUT=60
	if [[ $RIG_NODE == 2 ]]; then
		until [[ -e $RIG_SCRATCH/command ]]; do sleep 0.3; done
		exec sh "$RIG_SCRATCH/command"
	fi
	printf '%s slots=2\n' node1 node2 >"$RIG_SCRATCH/hosts"
	export OMPI_MCA_orte_default_hostfile=$RIG_SCRATCH/hosts OMPI_MCA_plm_rsh_agent="$0 --agent"
	export OMPI_MCA_orte_leave_session_attached=1 OMPI_MCA_plm_rsh_no_tree_spawn=1
	shift
	exec "$WEFT_BUILDDIR/util/gasnetrun_ofi" -n 4 -N 2 -c 0 "$WEFT_BUILDDIR/shim/tests/rank-ofi" "$@"
	;;
esac

if ! command -v mpirun >/dev/null; then
	echo "skipped: needs Open MPI's mpirun"
	exit 77
fi
if grep -qa __asan_init "$WEFT_BUILDDIR/shim/tests/rank-ofi"; then
	echo "skipped: too slow in an emulated guest under AddressSanitizer"
	exit 77
fi

log=$(mktemp)
trap 'rm -f "$log"' EXIT
status=0
FI_WEFT_STATS=1 "$WEFT_SRCDIR/util/verbs-rig" -n 2 -t 600 "$(realpath "$0")" --guest "${@:-all}" \
	>"$log" 2>&1 || status=$?
cat "$log"
((status == 0)) || exit "$status"
grep -q '4 ranks, 2 hosts, 2 neighbourhoods' "$log"
[[ $(grep -c 'shm_links=[1-9].* verbs_links=2' "$log") == 4 ]]
