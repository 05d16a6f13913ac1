/* Keeps the list of tasks, and steps them. */
#include "base/task.h"

struct gexi_task *gexi_tasks;
static struct gexi_task **last_task = &gexi_tasks;

void gexi_task_start(struct gexi_task *task)
{
	task->next = NULL;
	*last_task = task;
	last_task = &task->next;
	gexi_ask_for_polls();
}

bool gexi_tasks_run(void)
{
	struct gexi_task *task = gexi_tasks, *kept = NULL, **last_kept = &kept;
	bool moved = false;

	/* A step may start tasks, which go after all of these. */
	gexi_tasks = NULL;
	last_task = &gexi_tasks;
	while (task) {
		struct gexi_task *next = task->next;
		enum gexi_step step = task->step(task);

		moved |= step != GEXI_STEP_IDLE;
		if (step != GEXI_STEP_DONE) {
			*last_kept = task;
			last_kept = &task->next;
		}
		task = next;
	}
	*last_kept = gexi_tasks;
	if (!gexi_tasks && kept)
		last_task = last_kept;
	gexi_tasks = kept;
	return moved;
}
