// SPDX-License-Identifier: GPL-2.0-or-later
#include "session/targets.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "process/cgroup.h"

/* More ids than this are counted and not listed. */
#define MAX_LISTED 4

static int find_ids(struct targets *targets, const struct session_options *options,
		    struct error *err)
{
	bool by_thread = options->target == TARGET_THREADS;
	struct task_status first = { 0 }, status;
	char list[MAX_LISTED * 12] = "", *end = list;
	u64 threads = 0;

	array_for_each(id, &options->ids) {
		if (!procfs_status(*id, &status))
			return fail(err, "there is no %s %u; check it with %s",
				    by_thread ? "thread" : "process with PID", *id,
				    by_thread ? "ps -eL" : "ps or pidof");
		array_push(&targets->found.processes, status.pid);
		threads += status.threads;
		if (id == options->ids.items)
			first = status;
		if (options->ids.count <= MAX_LISTED)
			end += sprintf(end, "%s%u", end == list ? "" : ", ",
				       by_thread ? *id : status.pid);
	}
	if (options->ids.count > MAX_LISTED)
		targets->description = xasprintf("%zu %s (%s and others)", options->ids.count,
						 by_thread ? "threads" : "processes", first.name);
	else if (by_thread)
		targets->description =
			xasprintf("thread%s %s (%s%s)", options->ids.count > 1 ? "s" : "", list,
				  first.name, options->ids.count > 1 ? " and others" : "");
	else
		targets->description =
			xasprintf("PID%s %s (%s, %u thread%s)", options->ids.count > 1 ? "s" : "",
				  list, first.name, (u32)threads, threads == 1 ? "" : "s");
	return 0;
}

static int open_cgroup(struct targets *targets, const char *typed, struct error *err)
{
	const char *name;
	char *path = cgroup_find(typed, &name, err);

	if (!path)
		return -1;
	targets->found.cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (targets->found.cgroup_fd < 0)
		fail(err, "cannot open the cgroup %s: %m; check that it still exists", path);
	else
		targets->description = xasprintf("cgroup %s", name);
	free(path);
	return targets->found.cgroup_fd < 0 ? -1 : 0;
}

int targets_init(struct targets *targets, const struct session_options *options, struct error *err)
{
	*targets = (struct targets){ .found = { .kind = options->target,
						.ids = &options->ids,
						.cgroup_fd = -1,
						.no_inherit = options->no_inherit } };
	switch (options->target) {
	case TARGET_PROCESSES:
	case TARGET_THREADS:
		return find_ids(targets, options, err);
	case TARGET_CGROUP:
		return open_cgroup(targets, options->cgroup, err);
	case TARGET_COMMAND:
		array_push(&targets->found.processes, options->ids.items[0]);
		targets->description =
			xasprintf("%s (PID %u)", options->command_name, options->ids.items[0]);
		return 0;
	default:
		targets->description =
			xstrdup(options->target == TARGET_USER_THREADS	 ? "all user threads" :
				options->target == TARGET_KERNEL_THREADS ? "all kernel threads" :
									   "the whole system");
		return 0;
	}
}

void targets_deinit(struct targets *targets)
{
	if (targets->found.cgroup_fd >= 0)
		close(targets->found.cgroup_fd);
	array_free(&targets->found.processes);
	free(targets->description);
}
