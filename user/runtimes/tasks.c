// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/tasks.h"

#define MAX_RETRIES 2

extern const struct task_runtime goroutines, asyncio_tasks;

struct task_reader *task_reader_open(struct runtimes *runtimes, const struct mapping *mapping,
				     bool is_program)
{
	static const struct task_runtime *const all[] = { &goroutines, &asyncio_tasks };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		struct task_reader *reader = all[i]->open(runtimes, mapping, is_program);

		if (reader) {
			reader->ops = all[i];
			return reader;
		}
	}
	return NULL;
}

void task_reader_close(struct task_reader *reader)
{
	if (!reader)
		return;
	if (reader->ops->deinit)
		reader->ops->deinit(reader);
	array_free(&reader->list);
	free(reader->problem);
	free(reader);
}

void task_reader_read(struct task_reader *reader, struct parked_task *tasks, size_t count,
		      struct arena *arena)
{
	for (size_t done = 0; done < count; done += TASKS_AT_ONCE)
		reader->ops->read(reader, tasks + done, min_u64(count - done, TASKS_AT_ONCE),
				  arena);
	for (struct parked_task *task = tasks; task < tasks + count; task++) {
		for (int i = 0; i < MAX_RETRIES && task->outcome == TASK_TORN; i++) {
			*task = (struct parked_task){ .address = task->address,
						      .pid = task->pid,
						      .stands_for = task->stands_for };
			reader->ops->read(reader, task, 1, arena);
		}
		if (task->outcome == TASK_TORN && reader->memory.is_gone)
			task->outcome = TASK_ABSENT;
	}
}
