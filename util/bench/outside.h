/* Joins the ranks that mpirun, mpiexec or srun started. */
#ifndef BENCH_OUTSIDE_H
#define BENCH_OUTSIDE_H

/* Does nothing if no launcher started this process. */
void outside_join(void);

#endif
