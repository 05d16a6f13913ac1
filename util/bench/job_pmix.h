/* Joins the ranks that a PMIx launcher started. */
#ifndef BENCH_JOB_PMIX_H
#define BENCH_JOB_PMIX_H

#include <stdbool.h>

/* Returns false if no launcher started this process. */
bool job_start_pmix(void);

#endif
