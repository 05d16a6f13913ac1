# WEFT_OPTIONAL(PREFIX, name, pkg-config modules, purpose)
# Adds --with-name, the conditional HAVE_PREFIX, PREFIX_CFLAGS and PREFIX_LIBS, the macro
# WEFT_HAVE_PREFIX, and a line in the closing summary.
AC_DEFUN([WEFT_OPTIONAL], [
AC_ARG_WITH([$2], [AS_HELP_STRING([--without-$2], [leave out $4])], [], [with_$2=check])
have_$2=no
AS_IF([test "$with_$2" != no], [
	PKG_CHECK_MODULES([$1], [$3], [have_$2=yes], [
		AS_IF([test "$with_$2" = yes], [AC_MSG_ERROR([--with-$2 needs $3])])])])
AS_IF([test "$have_$2" = yes], [AC_DEFINE([WEFT_HAVE_$1], [1], [Build $4.])])
AM_CONDITIONAL([HAVE_$1], [test "$have_$2" = yes])
weft_summary="$weft_summary
$(printf '  %-10s %-4s %s' '$2' "$have_$2" '$4')"
])
