#!/bin/bash
# Runs a command on the first of two guests, where mpirun finds two slots on each.
# Usage: two-hosts.sh COMMAND [ARGUMENT]...
set -eu
self=$(realpath "$0")

case ${1-} in
--agent)
	# Takes the place of ssh for mpirun: the second guest runs what it finds in the shared folder.
	shift 2
	echo "$*" >"$RIG_SCRATCH/draft"
	mv "$RIG_SCRATCH/draft" "$RIG_SCRATCH/command"
	exec sleep infinity
	;;
--guest)
	export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
	if [[ $RIG_NODE == 2 ]]; then
		until [[ -e $RIG_SCRATCH/command ]]; do sleep 0.3; done
		exec sh "$RIG_SCRATCH/command"
	fi
	printf '%s slots=2\n' node1 node2 >"$RIG_SCRATCH/hosts"
	export OMPI_MCA_orte_default_hostfile=$RIG_SCRATCH/hosts OMPI_MCA_plm_rsh_agent="$self --agent"
	export OMPI_MCA_orte_leave_session_attached=1 OMPI_MCA_plm_rsh_no_tree_spawn=1
	exec "${@:2}"
	;;
esac

if ! command -v mpirun >/dev/null; then
	echo "skipped: needs Open MPI's mpirun"
	exit 77
fi
exec "${self%/*}/../../util/verbs-rig" -n 2 -t 1200 "$self" --guest "$@"
