# The ranks of weft-bench and weft-info. From the shim's archive they take only the launchers.
job_cppflags = $(AM_CPPFLAGS) -I$(srcdir)/util -I$(srcdir)/shim $(HWLOC_CFLAGS)
job_archives = util/job/libjob.a shim/libgasnet-weft.a

noinst_LIBRARIES += util/job/libjob.a
util_job_libjob_a_SOURCES = util/job/clock.h util/job/job.c util/job/job.h util/job/run.c \
	util/job/run.h
util_job_libjob_a_CPPFLAGS = $(job_cppflags)
