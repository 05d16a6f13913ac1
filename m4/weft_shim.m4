# WEFT_COMPILER_PATH(VARIABLE, command)
# Clients compare their compiler with GASNet's by path, so name it in full and without ccache.
AC_DEFUN([WEFT_COMPILER_PATH], [
set -- $2
AS_CASE([$[]1], [ccache|*/ccache], [shift])
$1=$(command -v "$[]1" || echo "$[]1")
shift
AS_IF([test $[]# -gt 0], [$1="$$1 $[]*"])
AC_SUBST([$1])
])

# WEFT_SHIM: what the GASNet shim needs from configure.
AC_DEFUN([WEFT_SHIM], [
AC_PROG_LN_S
WEFT_COMPILER_PATH([GASNET_CC], [$CC])
WEFT_COMPILER_PATH([GASNET_CXX], [$CXX])
])
