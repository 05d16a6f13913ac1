#!/bin/sh
# Checks models exhaustively with spin. Each must hold as written, and must fail with each of the
# faults on its "mutants:" line, which shows that the check can see such faults.
# Usage: check.sh [MODEL.pml...]
set -eu

folder=$(cd "$(dirname "$0")" && pwd)
if ! command -v spin >/dev/null; then
	echo "skipped: the models need spin"
	exit 77
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$folder"/*.pml "$scratch"
cd "$scratch"

# search MODEL MACRO: leaves spin's report in the file `report`.
search() {
	spin "-D$2" -a "$1" >&2
	cc -O1 -w -DSAFETY -o pan pan.c
	./pan -m1000000 -w22 >report || :
}

# shellcheck disable=SC2046 # the names have no spaces
[ $# -gt 0 ] || set -- $(grep -l mutants: ./*.pml)
for model; do
	model=$(basename "$model")
	search "$model" AS_WRITTEN
	if ! grep -q 'errors: 0' report || grep -qE 'too small|not completed' report; then
		cat report
		echo "FAIL: $model"
		exit 1
	fi
	echo "$model holds in $(awk '/states, stored/ { print $1 }' report) states"
	mutants=$(sed -n 's/.*mutants: //p' "$model")
	for mutant in $mutants; do
		search "$model" "$mutant"
		if ! grep -q 'errors: 1' report; then
			echo "FAIL: $model does not catch $mutant"
			exit 1
		fi
		echo "  and catches $mutant: $(sed -n 's/^pan:1: \([a-z ]*[a-z]\).*/\1/p' report)"
	done
done
