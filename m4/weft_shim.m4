# WEFT_SHIM: what the GASNet shim needs from configure.
AC_DEFUN([WEFT_SHIM], [:])
