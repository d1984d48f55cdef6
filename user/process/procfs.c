// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/map.h"
#include "base/units.h"
#include "process/thread_stat.h"

static const char *after_prefix(const char *line, const char *prefix)
{
	return strncmp(line, prefix, strlen(prefix)) ? NULL : line + strlen(prefix);
}

bool procfs_status(u32 id, struct task_status *status)
{
	char path[40], line[256];
	const char *value;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%u/status", id);
	file = fopen(path, "re");
	if (!file)
		return false;
	*status = (struct task_status){ 0 };
	while (!status->threads && fgets(line, sizeof(line), file)) {
		if ((value = after_prefix(line, "Name:\t")))
			snprintf(status->name, sizeof(status->name), "%.*s",
				 (int)strcspn(value, "\n"), value);
		else if ((value = after_prefix(line, "Tgid:")))
			status->pid = strtoul(value, NULL, 10);
		else if ((value = after_prefix(line, "PPid:")))
			status->parent = strtoul(value, NULL, 10);
		else if ((value = after_prefix(line, "Threads:")))
			status->threads = strtoul(value, NULL, 10);
	}
	fclose(file);
	return status->pid;
}

static void list_ids(const char *folder, struct pid_list *ids)
{
	DIR *dir = opendir(folder);
	u64 id;

	if (!dir)
		return;
	for (struct dirent *entry; (entry = readdir(dir));) {
		if (parse_count(entry->d_name, &id))
			array_push(ids, (u32)id);
	}
	closedir(dir);
}

void procfs_list_processes(struct pid_list *pids)
{
	list_ids("/proc", pids);
}

void procfs_list_threads(u32 pid, struct pid_list *tids)
{
	char folder[40];

	snprintf(folder, sizeof(folder), "/proc/%u/task", pid);
	list_ids(folder, tids);
}

void procfs_add_descendants(struct pid_list *pids)
{
	struct map parents = { 0 }, roots = { 0 };
	struct pid_list all = { 0 };

	array_for_each(pid, pids)
		map_set(&roots, *pid, true);
	procfs_list_processes(&all);
	array_for_each(pid, &all) {
		struct thread_stat stat;

		/* stat is much cheaper to make than status. */
		if (thread_read_stat(*pid, &stat) && stat.parent)
			map_set(&parents, *pid, stat.parent);
	}
	array_for_each(pid, &all) {
		u64 ancestor = *pid;

		/* The bound is for a loop, which reused PIDs could make. */
		for (size_t left = all.count; left && ancestor && !map_get(&roots, ancestor);
		     left--)
			ancestor = map_get(&parents, ancestor);
		if (ancestor != *pid && map_get(&roots, ancestor))
			array_push(pids, *pid);
	}
	array_free(&all);
	map_free(&parents);
	map_free(&roots);
}

/* START-END PERMS OFFSET MAJOR:MINOR INODE PATH */
static bool parse_mapping(char *line, bool wants_data, struct mapping_report *report)
{
	char *at = line + strcspn(line, " ");
	unsigned int major;

	if (strnlen(at, 6) < 6 || (at[3] != 'x' && !wants_data))
		return false;
	report->is_data = at[3] != 'x';
	report->is_shared = at[4] == 's';
	report->offset = strtoull(at + 5, &at, 16);
	major = strtoul(at, &at, 16);
	if (*at != ':')
		return false;
	report->device = makedev(major, strtoul(at + 1, &at, 16));
	report->inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	at[strcspn(at, "\n")] = '\0';
	report->path = at;
	report->start = strtoull(line, &at, 16);
	report->end = strtoull(at + 1, NULL, 16);
	return true;
}

struct maps_reader {
	void (*found)(void *context, const struct mapping_report *report);
	void *context;
	bool wants_data;
};

/* Returns whether the thread has any memory, and sets *is_hidden if that can't be told. */
static bool read_maps(u32 pid, u32 tid, const struct maps_reader *reader, bool *is_hidden)
{
	struct mapping_report report = { .pid = pid, .tid = tid };
	char path[40], *line = NULL;
	size_t capacity = 0;
	bool any = false;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%u/maps", tid);
	file = fopen(path, "re");
	*is_hidden |= !file && errno != ENOENT && errno != ESRCH;
	if (!file)
		return false;
	for (; getline(&line, &capacity, file) > 0; any = true) {
		if (parse_mapping(line, reader->wants_data, &report))
			reader->found(reader->context, &report);
	}
	free(line);
	fclose(file);
	return any;
}

bool procfs_maps_file_at(u32 pid, u64 start, u64 end)
{
	struct stat link;
	char path[80];

	snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);
	return !lstat(path, &link);
}

bool procfs_expects_signal(u32 pid, int number)
{
	char path[40], line[256];
	const char *value;
	u64 mask = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%u/status", pid);
	file = fopen(path, "re");
	if (!file)
		return false;
	while (fgets(line, sizeof(line), file)) {
		if ((value = after_prefix(line, "SigCgt:") ?: after_prefix(line, "SigBlk:")))
			mask |= strtoull(value, NULL, 16);
	}
	fclose(file);
	return mask >> (number - 1) & 1;
}

static bool read_any_threads_maps(u32 pid, const struct maps_reader *reader)
{
	struct pid_list threads = { 0 };
	bool is_hidden = false;

	if (read_maps(pid, pid, reader, &is_hidden))
		return true;
	/* The first thread may have exited and left the others running. */
	procfs_list_threads(pid, &threads);
	array_for_each(tid, &threads) {
		if (*tid != pid && read_maps(pid, *tid, reader, &is_hidden))
			break;
	}
	array_free(&threads);
	return !is_hidden;
}

bool procfs_read_mappings(u32 pid,
			  void (*found)(void *context, const struct mapping_report *report),
			  void *context)
{
	return read_any_threads_maps(pid, &(struct maps_reader){ found, context, false });
}

bool procfs_read_all_mappings(u32 pid,
			      void (*found)(void *context, const struct mapping_report *report),
			      void *context)
{
	return read_any_threads_maps(pid, &(struct maps_reader){ found, context, true });
}
