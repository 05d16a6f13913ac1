#!/bin/bash
# A GASNet job whose two ranks have different host names runs over TCP. It takes a native provider
# instead if there is one, unless FI_PROVIDER names weft.
set -euo pipefail

PATH+=:/usr/sbin:/sbin
if [[ ! -v WEFT_TEST_ISOLATED ]]; then
	if ! command -v ip >/dev/null || ! unshare --map-root-user --net --uts true; then
		echo "skipped: this needs iproute2, and a system that allows namespaces"
		exit 77
	fi
	WEFT_TEST_ISOLATED=1 exec unshare --map-root-user --net "$0"
fi
ip link set lo up
unset FI_PROVIDER
export FI_WEFT_TRANSPORTS=tcp FI_WEFT_STATS=1 WEFT_TEST_LIBRARY=$FI_PROVIDER_PATH/libweft-fi.so

# expect RANKS TEXT: that many ranks print the text.
expect() {
	local output

	# shellcheck disable=SC2016 # each rank's own shell expands them
	output=$("$WEFT_BUILDDIR/util/gasnetrun_ofi" -spawner=fork -n 2 unshare --uts \
		sh -c 'hostname "host$$" && exec "$0" all' "$WEFT_BUILDDIR/shim/tests/rank-ofi" 2>&1)
	echo "$output"
	[[ $(grep -c "$2" <<<"$output") == "$1" ]]
}

expect 2 'tcp_links=[1-9]'
FI_PROVIDER_PATH+=:$WEFT_BUILDDIR/fabtests-ext/tcp/.libs
expect 2 'opened the native provider'
FI_PROVIDER=weft expect 0 'opened the native provider'
