# WEFT_OMPI: the Open MPI components, for the release that pkg-config's ompi-c describes.
# They need its internal headers, which not every installation has. It follows the check for MPI.
AC_DEFUN([WEFT_OMPI], [
AC_ARG_WITH([ompi], [AS_HELP_STRING([--without-ompi], [leave out the Open MPI components])], [],
	[with_ompi=check])
have_ompi=no
AS_IF([test "$with_ompi" != no && test "$have_mpi" = yes], [
	AC_MSG_CHECKING([for the component headers of Open MPI 4.1])
	weft_ompi_include=$($PKG_CONFIG --variable=includedir ompi-c)
	OMPI_CPPFLAGS="-isystem $weft_ompi_include -isystem $weft_ompi_include/openmpi"
	# Its inline lists exchange 16 bytes at once.
	AS_CASE([$host_cpu], [x86_64], [OMPI_CPPFLAGS="$OMPI_CPPFLAGS -mcx16"])
	weft_saved_cppflags=$CPPFLAGS
	CPPFLAGS="$CPPFLAGS $OMPI_CPPFLAGS"
	AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[
#include <ompi_config.h>
#include <ompi/communicator/communicator.h>
#include <opal/datatype/opal_datatype_internal.h>
#include <opal/mca/pmix/pmix.h>
#if OMPI_MAJOR_VERSION != 4 || OMPI_MINOR_VERSION != 1
#error another series
#endif
#if OPAL_CUDA_SUPPORT || OPAL_ENABLE_HETEROGENEOUS_SUPPORT || OPAL_ENABLE_FT_CR
#error a buffer may not be plain memory, or the pml may have to checkpoint
#endif
]], [[return OMPI_PROC_ENDPOINT_TAG_PML;]])], [have_ompi=yes])
	CPPFLAGS=$weft_saved_cppflags
	AC_MSG_RESULT([$have_ompi])])
AS_IF([test "$with_ompi$have_ompi" = yesno],
	[AC_MSG_ERROR([--with-ompi needs Open MPI 4.1 with its component headers])])
AC_SUBST([OMPI_CPPFLAGS])
AC_SUBST([OMPI_SERIES], [4.1])
AM_CONDITIONAL([HAVE_OMPI], [test "$have_ompi" = yes])
weft_summary="$weft_summary
$(printf '  %-10s %-4s %s' ompi "$have_ompi" 'the Open MPI components')"
])
