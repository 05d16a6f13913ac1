# shellcheck shell=bash
# For scripts that run MPI jobs on the components of a build folder.

# use_built_components BUILD_FOLDER: also makes $scratch, which goes when the script ends.
use_built_components() {
	local own

	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	# Open MPI would take libtool's files in the build folder for components too.
	ln -s "$1"/shim/ompi/.libs/mca_{pml,coll}_weft.so "$scratch"
	own=$(ompi_info --parsable --path all | sed -n 's/^path:pkglibdir://p' | uniq)
	export OMPI_MCA_mca_base_component_path=$scratch:$own
	export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
}
