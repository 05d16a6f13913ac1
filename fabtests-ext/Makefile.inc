include fabtests-ext/verbs/Makefile.inc
