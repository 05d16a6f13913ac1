/* Stands in for a release of Open MPI that the components were not built for. */
#include <mpi.h>
#include <stdio.h>

int PMPI_Get_library_version(char *version, int *length)
{
	*length = sprintf(version, "Open MPI v%d.%d.%d0, package: a test's", OMPI_MAJOR_VERSION,
			  OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION);
	return MPI_SUCCESS;
}
