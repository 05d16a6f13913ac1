/* Tasks: work that every poll advances, oldest first. These calls need the lock. */
#ifndef SHIM_TASK_H
#define SHIM_TASK_H

#include "base/base.h"

enum gexi_step {
	GEXI_STEP_IDLE,
	GEXI_STEP_MOVED,
	GEXI_STEP_DONE, /* the task is not touched again, so `step` may have freed it */
};

struct gexi_task {
	enum gexi_step (*step)(struct gexi_task *task);
	struct gexi_task *next;
};

extern struct gexi_task *gexi_tasks;

void gexi_task_start(struct gexi_task *task);

/* Returns whether any of them moved. */
bool gexi_tasks_run(void);

#endif
