/* Makes this process the launcher of its own ranks. */
#ifndef BENCH_JOB_LOCAL_H
#define BENCH_JOB_LOCAL_H

void job_start_local(void);

#endif
