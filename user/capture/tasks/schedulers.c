// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/tasks/schedulers.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/perf/targets.h"
#include "process/thread_stat.h"

#define LIST_CGROUP_EVERY_NS (500 * NS_PER_MS)
#define MAX_WARNINGS 16

static void free_scheduler(struct scheduler *scheduler)
{
	if (!scheduler)
		return;
	task_reader_close(scheduler->reader);
	roster_free(&scheduler->roster);
	free(scheduler);
}

void schedulers_deinit(struct schedulers *schedulers)
{
	map_for_each(slot, &schedulers->by_pid)
		free_scheduler(slot->pointer);
	array_for_each(warning, &schedulers->warnings)
		free(*warning);
	array_free(&schedulers->warnings);
	map_free(&schedulers->by_pid);
	map_free(&schedulers->members);
	map_free(&schedulers->suspects);
	map_free(&schedulers->said);
}

void schedulers_suspect(struct schedulers *schedulers, u32 pid, enum process_news news, u32 parent)
{
	pthread_mutex_lock(&schedulers->lock);
	map_set(&schedulers->suspects, pid,
		(parent ? (u64)parent << 32 : map_get(&schedulers->suspects, pid)) | news);
	pthread_mutex_unlock(&schedulers->lock);
}

static void warn_once(struct schedulers *schedulers, const char *text)
{
	u64 key = hash_bytes(text, strlen(text));

	pthread_mutex_lock(&schedulers->lock);
	if (schedulers->said.count < MAX_WARNINGS && !map_get(&schedulers->said, key)) {
		map_set(&schedulers->said, key, true);
		array_push(&schedulers->warnings, xstrdup(text));
	}
	pthread_mutex_unlock(&schedulers->lock);
}

char *schedulers_take_warning(struct schedulers *schedulers)
{
	char *warning = NULL;

	pthread_mutex_lock(&schedulers->lock);
	if (schedulers->warnings.count)
		warning = schedulers->warnings.items[--schedulers->warnings.count];
	pthread_mutex_unlock(&schedulers->lock);
	return warning;
}

struct search {
	struct schedulers *schedulers;
	struct scheduler *known, *found;
	u32 nr_files;
};

static void examine_mapping(void *context, const struct mapping_report *report)
{
	struct search *search = context;
	struct schedulers *schedulers = search->schedulers;
	u64 key = hash_u64(hash_u64(report->inode) + report->device) + report->start;
	struct mapping mapping = { report->start, report->end, .offset = report->offset };
	struct task_reader *reader;

	if (search->found || !report->inode)
		return;
	if (search->known && search->known->mapping_key == key) {
		search->found = search->known;
		return;
	}
	mapping.binary = binaries_get(schedulers->binaries, report);
	reader = mapping.binary ?
			 task_reader_open(schedulers->runtimes, &mapping, !search->nr_files++) :
			 NULL;
	if (!reader)
		return;
	reader->memory.tid = report->tid;
	reader->max_depth = schedulers->max_depth;
	search->found = xmemdup(
		&(struct scheduler){ .pid = report->pid, .reader = reader, .mapping_key = key },
		sizeof(struct scheduler));
}

static void offer_file(void *context, const struct mapping_report *report)
{
	const struct search *search = context;
	struct binary *binary =
		report->inode ? binaries_get(search->schedulers->binaries, report) : NULL;

	if (binary)
		search->found->reader->ops->note_file(search->found->reader, binary);
}

/* Between vfork() and exec(), a child would show all its parent's tasks a second time. */
static bool borrows_memory(u32 pid, const struct thread_stat *stat)
{
	return stat->is_only_forked && !syscall(SYS_kcmp, pid, stat->parent, KCMP_VM, 0, 0);
}

static void examine(struct schedulers *schedulers, u32 pid)
{
	struct search search = { schedulers, .known = map_get_pointer(&schedulers->by_pid, pid) };
	struct thread_stat stat;

	if (thread_read_stat(pid, &stat) && !borrows_memory(pid, &stat))
		procfs_read_mappings(pid, examine_mapping, &search);
	if (search.found && search.found != search.known && stat.is_only_forked)
		search.found->reader->forked_as = thread_inner_id(pid) ?: pid;
	if (search.found && search.found->reader->ops->note_file)
		procfs_read_mappings(pid, offer_file, &search);
	if (search.found == search.known)
		return;
	free_scheduler(search.known);
	if (search.found)
		map_set_pointer(&schedulers->by_pid, pid, search.found);
	else
		map_remove(&schedulers->by_pid, pid);
}

static bool is_target(const struct schedulers *schedulers, u32 pid)
{
	return schedulers->targets->kind != TARGET_CGROUP || map_get(&schedulers->members, pid);
}

/* No event tells of a process that enters a cgroup or leaves it. */
static void list_cgroup(struct schedulers *schedulers)
{
	struct map before = schedulers->members;
	struct thread_ids threads = { 0 };
	struct task_status status;

	schedulers->next_listing_ns = monotonic_ns() + LIST_CGROUP_EVERY_NS;
	schedulers->members = (struct map){ 0 };
	targets_list_threads(schedulers->targets, NULL, &threads);
	array_for_each(thread, &threads) {
		map_set(&schedulers->members, thread->tid, true);
		if (!map_get(&before, thread->tid) && procfs_status(thread->tid, &status) &&
		    status.pid == thread->tid)
			schedulers_suspect(schedulers, status.pid, PROCESS_MAPPED, 0);
	}
	array_free(&threads);
	map_free(&before);
}

static bool free_if_useless(void *context, const struct map_slot *slot)
{
	struct scheduler *scheduler = slot->pointer;
	const struct task_reader *reader = scheduler->reader;

	if (reader->problem)
		warn_once(context, reader->problem);
	else if (reader->memory.is_refused)
		warn_once(
			context,
			"any parked tasks are left out: reading a process's memory takes the right to "
			"trace it; record with sudo, or start it as the command");
	else if (!reader->memory.is_gone && is_target(context, scheduler->pid))
		return false;
	free_scheduler(scheduler);
	return true;
}

void schedulers_update(struct schedulers *schedulers)
{
	struct map suspects;

	if (schedulers->targets->kind == TARGET_CGROUP &&
	    monotonic_ns() >= schedulers->next_listing_ns)
		list_cgroup(schedulers);
	pthread_mutex_lock(&schedulers->lock);
	suspects = schedulers->suspects;
	schedulers->suspects = (struct map){ 0 };
	pthread_mutex_unlock(&schedulers->lock);
	map_for_each(slot, &suspects) {
		u32 pid = slot->key, news = (u32)slot->value, parent = slot->value >> 32;

		/* The same program may be at the same address again, with nothing else the same. */
		if (news & (PROCESS_FORKED | PROCESS_EXECED)) {
			free_scheduler(map_get_pointer(&schedulers->by_pid, pid));
			map_remove(&schedulers->by_pid, pid);
		}
		if (is_target(schedulers, pid) &&
		    (news != PROCESS_FORKED || map_get(&schedulers->by_pid, parent) ||
		     map_get(&suspects, parent)))
			examine(schedulers, pid);
	}
	map_free(&suspects);
	map_remove_if(&schedulers->by_pid, free_if_useless, schedulers);
}
