include util/bench/Makefile.inc
