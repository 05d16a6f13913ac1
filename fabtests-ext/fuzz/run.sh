#!/bin/bash
# Builds the fuzzers with clang under ASan and UBSan in build-fuzz, and runs them side by side.
# The logs, the corpus and any input that finds a fault stay in that folder.
# Usage: run.sh [SECONDS|brief [packets|rings|addresses|verbs|tcp]...]
# A brief pass starts from a new corpus, and WEFT_TEST_SEED decides its inputs.
set -euo pipefail
# shellcheck source=util/common.sh
. "$(dirname "$0")/../../util/common.sh"

declare -A brief_runs=([packets]=60000 [rings]=15000 [addresses]=50000 [verbs]=1200 [tcp]=4000)
length=${1:-60} seed=${WEFT_TEST_SEED:-1}
(($# == 0)) || shift
(($#)) || set -- packets rings addresses verbs tcp
[[ $length =~ ^([1-9][0-9]*|brief)$ ]] || die "'$length' is neither a number of seconds nor 'brief'"
for name; do
	[[ -v brief_runs[$name] ]] || die "there is no fuzzer '$name'"
done

# Deep states take many steps, and libFuzzer lengthens an empty input slowly.
seed_corpus() {
	mkdir "$1"
	LC_ALL=C awk -v seed="$seed" 'BEGIN {
		for (srand(seed); count < 150000; count++) printf "%c", int(rand() * 256) }' |
		split -b 300 - "$1/seed-"
}

fuzz() {
	local corpus=corpus-$1 limits=("-max_total_time=$length")

	if [[ $length == brief ]]; then
		corpus=brief-$1 limits=("-seed=$seed" "-runs=${brief_runs[$1]}" -reload=0)
		rm -rf "$corpus"
	fi
	[[ -d $corpus ]] || seed_corpus "$corpus"
	exec "fabtests-ext/fuzz-$1" "${limits[@]}" -timeout=60 -max_len=1024 -len_control=0 \
		-use_value_profile=1 -artifact_prefix="$1-" -verbosity=0 -print_funcs=0 \
		-print_final_stats=1 "$corpus" >"$1.log" 2>&1
}

# Keeps a library that libfabric links from catching the signals that libFuzzer needs.
export IPATH_NO_BACKTRACE=1
unset MAKEFLAGS
# The check left out objects to adding 0 to a null pointer, as an empty buffer does.
checks='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=pointer-overflow'
configure_build "$source_dir/build-fuzz" CC=clang CFLAGS="-O1 -g $checks -fno-sanitize-recover=all"
cd "$source_dir/build-fuzz"
quietly make.log make -j "$(nproc)" "${@/#/fabtests-ext/fuzz-}"
declare -A processes
trap 'kill $(jobs -p) 2>/dev/null || :' EXIT
for name; do
	fuzz "$name" &
	processes[$name]=$!
done
status=0
for name; do
	if wait "${processes[$name]}"; then
		echo "PASS: fuzz-$name, $(awk '/executed_units/ { print $2 }' "$name.log") inputs"
	elif (($? == 77)); then
		echo "SKIP: fuzz-$name, $(tail -n 1 "$name.log")"
	else
		tail -n 100 "$name.log"
		echo "FAIL: fuzz-$name"
		status=1
	fi
done
exit $status
