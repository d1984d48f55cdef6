// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/targets.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/map.h"

/* Takes over the descriptor, and adds those of the cgroups below. */
static bool list_one_cgroup(int folder, struct thread_ids *threads, struct pid_list *folders)
{
	int fd = openat(folder, "cgroup.threads", O_RDONLY | O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	DIR *dir = fdopendir(folder);
	char line[16];

	while (file && fgets(line, sizeof(line), file))
		array_push(threads, (struct thread_id){ 0, strtoul(line, NULL, 10) });
	if (file)
		fclose(file);
	for (struct dirent *entry; dir && file && (entry = readdir(dir));) {
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		fd = openat(folder, entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (fd >= 0)
			array_push(folders, fd);
	}
	if (dir)
		closedir(dir);
	return file;
}

static bool list_cgroup(int top, struct thread_ids *threads)
{
	struct pid_list folders = { 0 };
	bool found = list_one_cgroup(openat(top, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC), threads,
				     &folders);

	while (folders.count)
		list_one_cgroup((int)folders.items[--folders.count], threads, &folders);
	array_free(&folders);
	return found;
}

/* The recorder may be a descendant, and its own events would wake it without end. */
static void list_named(const struct source_targets *targets, const struct pid_list *processes,
		       struct pid_list *pids)
{
	struct map listed = { 0 };
	struct pid_list all = { 0 };

	array_for_each(pid, processes)
		array_push(&all, *pid);
	if (!targets->no_inherit)
		procfs_add_descendants(&all);
	map_set(&listed, getpid(), true);
	array_for_each(pid, &all) {
		if (!map_get(&listed, *pid))
			array_push(pids, *pid);
		map_set(&listed, *pid, true);
	}
	array_free(&all);
	map_free(&listed);
}

bool targets_list_threads(const struct source_targets *targets, const struct pid_list *processes,
			  struct thread_ids *threads)
{
	struct pid_list pids = { 0 }, tids = { 0 };

	threads->count = 0;
	if (targets->kind == TARGET_CGROUP)
		return list_cgroup(targets->cgroup_fd, threads);
	if (targets->kind == TARGET_THREADS) {
		for (size_t i = 0; i < targets->ids->count; i++)
			array_push(threads, (struct thread_id){ targets->processes.items[i],
								targets->ids->items[i] });
	} else if (targets_are_named(targets)) {
		list_named(targets, processes, &pids);
	} else {
		procfs_list_processes(&pids);
	}
	array_for_each(pid, &pids) {
		tids.count = 0;
		procfs_list_threads(*pid, &tids);
		array_for_each(tid, &tids)
			array_push(threads, (struct thread_id){ *pid, *tid });
	}
	array_free(&pids);
	array_free(&tids);
	return true;
}
