AC_PREREQ([2.69])
AC_INIT([weft], [0.2.0])
AC_CONFIG_SRCDIR([prov/transport.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
: "${AR_FLAGS=cr}"
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([FABRIC], [libfabric >= 1.17])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2])

WEFT_OPTIONAL([VERBS], [verbs], [libibverbs librdmacm], [the verbs transport])
WEFT_OPTIONAL([UCX], [ucx], [ucx], [the registration cache and the UCX benchmark peer])
WEFT_OPTIONAL([PMIX], [pmix], [pmix], [start-up under mpirun and srun --mpi=pmix])
WEFT_OPTIONAL([CRITERION], [criterion], [criterion], [the test suite])
WEFT_OPTIONAL([MPI], [mpi], [ompi-c], [the MPI tests])
WEFT_OPTIONAL([SECCOMP], [seccomp], [libseccomp], [the container tests])

WEFT_SHIM
WEFT_OMPI

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([inline-paths],
	[AS_HELP_STRING([--disable-inline-paths], [send every call the general way, to test that])])
AS_IF([test "$enable_inline_paths" = no], [AC_SUBST([INLINE_PATHS], [-DWEFT_INLINE_PATHS=false])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([weft $PACKAGE_VERSION will be built with:$weft_summary])
