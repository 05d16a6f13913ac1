#!/bin/bash
# Prints instructions, packets and memory for weft and for verbs;ofi_rxm, measured in the rig.
# Usage, in the build folder after `make check`: cost.sh [PROVIDER]...
set -euo pipefail

if [[ ! ${RIG_NODE:-} ]]; then
	exec "$(dirname "$0")/../../util/verbs-rig" --timeout 1200 "$0" "$@"
fi
(($#)) || set -- weft 'verbs;ofi_rxm'
program=fabtests-ext/verbs-cost
export FI_PROVIDER_PATH=$PWD/prov/.libs FI_WEFT_TRANSPORTS=verbs WEFT_TEST_SLOWDOWN=20
export WEFT_COST_ROUNDS=2000
# Above this, rxm asks for a larger completion queue than Soft-RoCE has.
export FI_UNIVERSE_SIZE=32
# Soft-RoCE retransmits whenever its timer ends during a transfer, so both get a slow timer.
export FI_WEFT_VERBS_TIMEOUT=${FI_WEFT_VERBS_TIMEOUT:-120}

for provider; do
	export FI_PROVIDER=$provider
	echo "== $provider"
	for call in send inject; do
		rm -f /run/callgrind.*
		WEFT_COST_CALL=$call valgrind -q --tool=callgrind --toggle-collect='counted_*' \
			--callgrind-out-file=/run/callgrind.%p $program --job cost/instructions
		awk -v call=$call -v rounds=$WEFT_COST_ROUNDS '/^totals:/ { total += $2 } END {
			printf "instructions, %s and receive of 8: %.0f\n", call, total / rounds }' /run/callgrind.*
	done
	$program --job 'cost/@(packets|memory)'
done
