# shellcheck shell=bash
# What quickstart, lint and CI share: the Debian packages, and configuring a build folder.

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# shellcheck disable=SC2034 # read by the scripts that source this one
{
	build_packages=(build-essential autoconf automake libtool pkg-config libfabric-dev libfabric-bin
		libhwloc-dev libibverbs-dev librdmacm-dev libucx-dev libpmix-dev libopenmpi-dev
		openmpi-bin)
	test_packages=(libcriterion-dev libseccomp-dev libjemalloc2 qemu-system-x86 busybox-static cpio
		xz-utils iproute2 ibverbs-providers procps mpich gnuplot-nox)
	lint_packages=(git clang-format clang-tidy shellcheck)
}

step() {
	printf '\n== %s\n' "$*"
}

die() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 1
}

# Runs a command with its output in a log, which is shown only if the command fails.
quietly() {
	local log=$1
	shift
	"$@" >"$log" 2>&1 && return
	tail -n 60 "$log" >&2
	die "$* failed; the whole log is $log"
}

install_packages() {
	local package missing=() as_root=()

	if ! command -v apt-get >/dev/null; then
		echo "This system has no apt-get. Going on, with the hope that it has its own names for:"
		echo "  $*"
		return
	fi
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0

	step "Installing ${missing[*]}"
	if ((EUID)); then
		command -v sudo >/dev/null || die "ask an administrator to run: apt-get install ${missing[*]}"
		as_root=(sudo)
	fi
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends -o Dpkg::Lock::Timeout=300 "${missing[@]}" >/dev/null
}

# configure_build FOLDER [CONFIGURE ARGUMENT]...
# Does nothing if the folder was configured with these arguments and the same optional packages.
configure_build() {
	local folder=$1 stamp
	shift
	[[ $source_dir$folder != *[[:space:]]* ]] || die "autotools cannot build in a path with spaces"
	mkdir -p "$folder"
	stamp=$(echo "$source_dir $*" && pkg-config --list-all 2>/dev/null | cksum)
	[[ -f $folder/Makefile && $(cat "$folder/configured" 2>/dev/null) == "$stamp" ]] && return

	[[ -f $source_dir/configure && -f $source_dir/Makefile.in ]] ||
		quietly "$folder/autoreconf.log" autoreconf -i "$source_dir"
	[[ ! -f $folder/Makefile ]] || make -s -C "$folder" clean >/dev/null 2>&1 || true
	quietly "$folder/configure.log" env -C "$folder" "$source_dir/configure" "$@"
	echo "$stamp" >"$folder/configured"
}
