/* Runs a function on every rank: in fresh processes, or in those of an outside launcher. */
#ifndef JOB_RUN_H
#define JOB_RUN_H

#include "job.h"

struct job_request {
	unsigned ranks;
	unsigned threads;  /* in each rank */
	unsigned patience; /* as for job_watch */
	void (*body)(void *argument);
	void *argument;
};

/* Returns false, with the cause in `failure`, if a forked rank failed, died or stalled. */
bool job_run(const struct job_request *request, char failure[JOB_TEXT_SIZE]);

/*
 * Collective. After job_narrow, forked ranks from `ranks` up are out of the job and go straight
 * to job_widen, where they sleep until the others arrive. Returns whether the caller is still in.
 */
bool job_narrow(unsigned ranks);
void job_widen(void);

#endif
