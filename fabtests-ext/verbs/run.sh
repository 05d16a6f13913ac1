#!/bin/bash
# Runs tests in the rig, many to a boot, and sums them up in the form that Criterion uses.
# Usage: WEFT_BUILDDIR=DIR FI_PROVIDER_PATH=DIR/prov/.libs run.sh GUESTS PROGRAM[:PATTERN]...
set -uo pipefail

# The black-box programs do not know which transport they test, so the device must show it.
in_guest() {
	local counter=/sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts
	local item before packets
	for item; do
		[[ $item == *:* ]] || item+=':*'
		before=$(<$counter)
		"$WEFT_BUILDDIR/fabtests-ext/${item%%:*}" --job "${item#*:}" ||
			(($? == 77)) || echo "FAIL: $item"
		packets=$(($(<$counter) - before))
		echo "$item: rxe0 of guest $RIG_NODE received $packets packets in $SECONDS s"
		((packets >= 1000)) || echo "FAIL: $item did not cross the device"
		SECONDS=0
	done
}

# Two guests report each test twice.
summarise() {
	local -A verdicts=() counts=([PASS]=0 [FAIL]=0)
	local line verdict
	while IFS= read -r line; do
		printf '%s\n' "${line/#SKIP:/[SKIP]}"
		[[ $line =~ ^(PASS|FAIL|SKIP):\ (.+) ]] || continue
		[[ ${verdicts[${BASH_REMATCH[2]}]:-} == FAIL ]] ||
			verdicts[${BASH_REMATCH[2]}]=${BASH_REMATCH[1]}
	done
	for verdict in "${verdicts[@]}"; do counts[$verdict]=$((${counts[$verdict]:-0} + 1)); done
	((${#verdicts[@]} == 0)) ||
		echo "[====] Synthesis: Tested: ${#verdicts[@]} | Passing: ${counts[PASS]} |" \
			"Failing: ${counts[FAIL]}"
	((counts[FAIL] == 0))
}

if [[ $1 == --in-guest ]]; then
	in_guest "${@:2}"
	exit
fi
export WEFT_TEST_SLOWDOWN=${WEFT_TEST_SLOWDOWN:-20}
if [[ $1 == 1 ]]; then
	export FI_WEFT_TRANSPORTS=verbs WEFT_TEST_PATH=heap
else
	export FI_WEFT_TRANSPORTS=shm,verbs
	unset WEFT_TEST_PATH
fi
"$(dirname "$0")/../../util/verbs-rig" --nodes "$1" --timeout 1800 "$0" --in-guest "${@:2}" |
	summarise
