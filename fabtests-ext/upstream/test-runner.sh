#!/bin/bash
# Checks that weft-fabtests isolates runfabtests.sh and judges it by its pass count. The script
# that it runs here is a stand-in, since fabtests is no dependency of the build.
set -euo pipefail

unshare --map-root-user --pid --net --fork --mount-proc ip link set lo up || exit 77
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cat >"$scratch/runfabtests.sh" <<'EOF'
#!/bin/bash
readlink /proc/self/ns/pid /proc/self/ns/net >"$(dirname "$0")/namespaces"
echo "# Total Pass $PASSES"
exit "$FAILURES"
EOF
chmod +x "$scratch/runfabtests.sh"
export WEFT_FABTESTS_CONFIG=$WEFT_SRCDIR/fabtests-ext/upstream

# expect STATUS PASSES FAILURES ARGUMENT...
expect() {
	local status=0

	PASSES=$2 FAILURES=$3 "$WEFT_BUILDDIR/fabtests-ext/weft-fabtests" -p "$scratch" "${@:4}" ||
		status=$?
	((status == $1)) || {
		echo "case '$*' ended with status $status"
		exit 1
	}
}

expect 0 63 0
if grep -F -e "$(readlink /proc/self/ns/pid)" -e "$(readlink /proc/self/ns/net)" \
	"$scratch/namespaces"; then
	echo "runfabtests.sh shared that namespace with its caller"
	exit 1
fi
expect 1 0 0
expect 1 62 0
expect 1 63 1
expect 0 5 0 -n 5 standard
expect 2 63 0 nonsense
expect 2 63 0 -n many
