// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/targets.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "process/cgroup.h"

/* More ids than this are counted and not listed. */
#define MOST_LISTED 4

static int find_ids(struct targets *targets, struct error *err)
{
	const struct session_options *options = targets->options;
	bool by_thread = options->target == TARGET_THREADS;
	struct task_status first = { 0 }, status;
	char list[MOST_LISTED * 12] = "", *end = list;
	u64 threads = 0;

	array_for_each(id, &options->ids) {
		if (!procfs_status(*id, &status))
			return fail(err, "there is no %s %u; check it with %s",
				    by_thread ? "thread" : "process with PID", *id,
				    by_thread ? "ps -eL" : "ps or pidof");
		array_push(&targets->processes, status.pid);
		threads += status.threads;
		if (id == options->ids.items)
			first = status;
		if (options->ids.count <= MOST_LISTED)
			end += sprintf(end, "%s%u", end == list ? "" : ", ",
				       by_thread ? *id : status.pid);
	}
	if (options->ids.count > MOST_LISTED)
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

static int open_cgroup(struct targets *targets, struct error *err)
{
	const char *name;
	char *path = cgroup_find(targets->options->cgroup, &name, err);

	if (!path)
		return -1;
	targets->cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (targets->cgroup_fd < 0)
		fail(err, "cannot open the cgroup %s: %m; check that it still exists", path);
	else
		targets->description = xasprintf("cgroup %s", name);
	free(path);
	return targets->cgroup_fd < 0 ? -1 : 0;
}

int targets_init(struct targets *targets, const struct session_options *options, struct error *err)
{
	*targets = (struct targets){ .options = options, .cgroup_fd = -1 };
	switch (options->target) {
	case TARGET_PROCESSES:
	case TARGET_THREADS:
		return find_ids(targets, err);
	case TARGET_CGROUP:
		return open_cgroup(targets, err);
	case TARGET_COMMAND:
		array_push(&targets->processes, options->ids.items[0]);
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
	if (targets->cgroup_fd >= 0)
		close(targets->cgroup_fd);
	array_free(&targets->processes);
	free(targets->description);
}

void targets_configure(const struct targets *targets, struct hrs_config *config)
{
	static const u32 scopes[] = {
		[TARGET_SYSTEM] = HRS_SCOPE_ALL,
		[TARGET_USER_THREADS] = HRS_SCOPE_USER_THREADS,
		[TARGET_KERNEL_THREADS] = HRS_SCOPE_KERNEL_THREADS,
		[TARGET_CGROUP] = HRS_SCOPE_CGROUP,
	};

	config->scope =
		targets->processes.count ? HRS_SCOPE_TARGETS : scopes[targets->options->target];
	config->cgroup_fd = targets->cgroup_fd;
}

enum watch targets_watch(const struct targets *targets)
{
	const struct session_options *options = targets->options;

	if (options->target == TARGET_THREADS || options->target == TARGET_KERNEL_THREADS)
		return WATCH_CHOSEN;
	if (!targets->processes.count)
		return WATCH_ALL;
	return options->no_inherit ? WATCH_CHOSEN : WATCH_DESCENDANTS;
}

int targets_attach(struct targets *targets, struct device *device, struct watcher *watcher,
		   struct error *err)
{
	const struct session_options *options = targets->options;
	enum watch watch = targets_watch(targets);
	u32 flags = 0;

	if (options->target != TARGET_THREADS)
		flags = HRS_TARGET_THREADS | (options->no_inherit ? 0 : HRS_TARGET_CHILDREN);
	if (options->target == TARGET_COMMAND)
		flags |= HRS_TARGET_FROM_EXEC;
	array_for_each(id, &options->ids) {
		if (device_add_target(device, *id, flags, err))
			return -1;
	}

	if (watch == WATCH_ALL)
		procfs_list_processes(&targets->processes);
	else if (watch == WATCH_DESCENDANTS && options->target == TARGET_PROCESSES)
		procfs_add_descendants(&targets->processes);
	array_for_each(pid, &targets->processes) {
		if (options->target == TARGET_COMMAND)
			watcher_expect(watcher, *pid);
		else
			watcher_follow(watcher, *pid, 0);
	}
	return 0;
}
