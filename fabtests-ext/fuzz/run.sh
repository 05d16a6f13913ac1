#!/bin/sh
# Builds the fuzzers with clang under ASan and UBSan in ./fuzz-build, and runs each for a while.
# The corpus, and any input that finds a fault, stay in that folder.
# Usage: run.sh [SECONDS [packets|rings|addresses|verbs]...]
set -eu

source=$(cd "$(dirname "$0")/../.." && pwd)
seconds=${1:-60}
[ $# -eq 0 ] || shift
[ $# -gt 0 ] || set -- packets rings addresses verbs

# Keeps a library that libfabric links from catching the signals that libFuzzer needs.
export IPATH_NO_BACKTRACE=1
mkdir -p fuzz-build
cd fuzz-build
# The check left out objects to adding 0 to a null pointer, as an empty buffer does.
checks='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=pointer-overflow'
[ -f Makefile ] || "$source/configure" --quiet CC=clang \
	CFLAGS="-O1 -g $checks -fno-sanitize-recover=all"
for name; do
	MAKEFLAGS='' make -s -j2 "fabtests-ext/fuzz-$name"
	# Deep states take many steps, and libFuzzer lengthens an empty input slowly.
	if mkdir "corpus-$name" 2>/dev/null; then
		head -c 150000 /dev/urandom | split -b 300 - "corpus-$name/seed-"
	fi
	"fabtests-ext/fuzz-$name" -max_total_time="$seconds" -max_len=1024 -len_control=0 \
		-use_value_profile=1 -artifact_prefix="$name-" -verbosity=0 -print_funcs=0 \
		-print_final_stats=1 "corpus-$name"
done
