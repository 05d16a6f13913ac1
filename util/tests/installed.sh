#!/bin/bash
# Builds and runs the demonstration's programs on an installed weft, with nothing of a build folder.
# Usage: installed.sh BINDIR LIBDIR
set -euo pipefail

source_dir=$(realpath "$(dirname "$0")/../..")
export PATH=$1:$PATH PKG_CONFIG_PATH=$2/pkgconfig
unset "${!FI_@}"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

echo "== A GASNet program finds the provider with no variable set"
read -ra compiler < <(pkg-config --variable=GASNET_CC gasnet-ofi-seq)
read -ra flags < <(pkg-config --cflags --libs gasnet-ofi-seq)
"${compiler[@]}" "$source_dir/shim/examples/heat.c" "${flags[@]}" -lm -o heat
FI_WEFT_STATS=1 GASNET_SUPERNODE_MAXSIZE=1 gasnetrun_ofi -spawner=fork -n 2 ./heat 2>&1 | tee output
[[ $(grep -c '^weft: stats:' output) == 2 ]]

# libfabric looks in its own folder unasked.
[[ $2 -ef $(pkg-config --variable=libdir libfabric) ]] || export FI_PROVIDER_PATH=$2/libfabric

echo "== An MPI program"
mkdir fabtests-ext
! command -v mpicc >/dev/null || mpicc "$source_dir/fabtests-ext/mpi/check.c" -o fabtests-ext/mpi-check
WEFT_BUILDDIR=. "$source_dir/fabtests-ext/mpi/run.sh" || (($? == 77))

echo "== The tools"
weft-info | tail -n 7
weft-bench --time 0 --passes 1 --sizes 8,1M latency
