#!/bin/bash
# `make install` keeps under DESTDIR, the provider exports one symbol, and `make uninstall` undoes all.
set -euo pipefail
unset MAKEFLAGS

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

fail() {
	echo "FAIL: $*"
	exit 1
}

make -s -C "$WEFT_BUILDDIR" install DESTDIR="$stage"
for name in libweft-fi.so fi_ext_weft.h gasnetex.h libgasnet-smp-seq.a gasnet-ofi-par.pc \
	gasnetrun_smp weft-bench weft-info fi_weft.7 weft-info.1; do
	[[ $(find -L "$stage" -type f -name "$name") ]] || fail "$name is not installed"
done
! grep -rlF "$stage" "$stage" || fail "those files name DESTDIR"

exports=$(find "$stage" -name libweft-fi.so -exec nm -DP --defined-only {} + | cut -d ' ' -f 1)
[[ $exports == fi_prov_ini ]] || fail "the provider exports: $exports"

make -s -C "$WEFT_BUILDDIR" uninstall DESTDIR="$stage"
left=$(find "$stage" ! -type d)
[[ -z $left ]] || fail "make uninstall leaves: $left"
