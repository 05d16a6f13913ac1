# Every page and plot in this folder is distributed. Man pages are listed beside their programs.
EXTRA_DIST += docs
