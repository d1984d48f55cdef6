// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/processes.h"

#include <errno.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "process/binary.h"
#include "process/procfs.h"

/* For how long after it was mapped a copy of code may still be filled or moved into place. */
#define MOVE_TAKES_NS (2 * NS_PER_SEC)

/* Ranges that overlap are equal, so a search for one finds any in its way. */
static int compare_ranges(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct code_range *find_overlap(struct address_space *space, u64 start, u64 end)
{
	struct code_range **node = tfind(&(struct mapping){ .start = start, .end = end },
					 &space->ranges, compare_ranges);

	return node ? *node : NULL;
}

static void insert(struct address_space *space, struct mapping mapping, u64 start, u64 end)
{
	struct code_range *range;

	if (start >= end)
		return;
	mapping.offset += start - mapping.start;
	mapping.start = start;
	mapping.end = end;
	mapping.until_ns = UINT64_MAX;
	range = xmemdup(&(struct code_range){ .mapping = mapping }, sizeof(*range));
	if (!tsearch(range, &space->ranges, compare_ranges))
		free(range);
}

static void free_spaces(struct address_space *space)
{
	while (space) {
		struct address_space *earlier = space->earlier;

		tdestroy(space->ranges, free);
		array_free(&space->replaced);
		free((char *)space->jitdump.path);
		free(space);
		space = earlier;
	}
}

void processes_free(struct processes *processes)
{
	map_for_each(slot, &processes->by_pid)
		free_spaces(slot->pointer);
	map_free(&processes->by_pid);
}

struct address_space *processes_begin(struct processes *processes, u32 pid, u64 time_ns)
{
	struct address_space *space = xcalloc(1, sizeof(*space));

	space->pid = pid;
	space->serial = space->version = ++processes->last_serial;
	space->from_ns = time_ns;
	space->earlier = map_get_pointer(&processes->by_pid, pid);
	map_set_pointer(&processes->by_pid, pid, space);
	return space;
}

static void inherit_range(const void *node, VISIT visit, void *child)
{
	const struct mapping *mapping = *(const struct mapping *const *)node;

	if (visit == postorder || visit == leaf)
		insert(child, *mapping, mapping->start, mapping->end);
}

static void note_jitdump(struct address_space *space, const struct mapping_report *report)
{
	free((char *)space->jitdump.path);
	space->jitdump = *report;
	space->jitdump.path = xstrdup(report->path);
}

void processes_fork(struct processes *processes, u32 parent, u32 child, u64 time_ns)
{
	const struct address_space *from = processes_find(processes, parent, time_ns);
	struct address_space *to = processes_begin(processes, child, time_ns);

	if (!from)
		return;
	twalk_r(from->ranges, inherit_range, to);
	to->moved = from->moved;
	memcpy(to->program, from->program, sizeof(to->program));
	if (from->jitdump.path)
		note_jitdump(to, &from->jitdump);
}

static bool is_same_code(const struct mapping *a, const struct mapping *b)
{
	return a->binary == b->binary && a->is_moved == b->is_moved &&
	       (!a->binary || a->start - a->offset == b->start - b->offset);
}

static bool may_be_a_copy(const struct mapping *mapping)
{
	/* Files of huge pages are deleted at once. The vsyscall page lies among the kernel's. */
	return mapping->binary ? mapping->binary->is_deleted : (s64)mapping->start >= 0;
}

static void suspect_moved_code(struct address_space *space, const struct mapping *mapping,
			       bool replaces_file)
{
	if (mapping->is_moved || (!replaces_file && !may_be_a_copy(mapping)))
		return;
	space->moved.made_ns = mapping->from_ns;
	/* For what was there before the recording, one look is enough. */
	space->moved.suspect_until_ns =
		max_u64(space->moved.suspect_until_ns,
			mapping->from_ns ? monotonic_ns() + MOVE_TAKES_NS : 1);
	if (replaces_file || !mapping->from_ns)
		space->moved.looked_ns = space->moved.pause_ns = 0;
}

void processes_map(struct processes *processes, u32 pid, const struct mapping *mapping)
{
	struct address_space *space = map_get_pointer(&processes->by_pid, pid);
	struct mapping new = *mapping;
	struct code_range *old;
	bool replaces_file = false;

	if (new.start >= new.end)
		return;
	if (!space)
		space = processes_begin(processes, pid, 0);
	if (!space->program[0] && new.binary)
		snprintf(space->program, sizeof(space->program), "%s",
			 basename(new.binary->dso.path));
	if (new.binary && path_is_jitdump(new.binary->dso.path))
		note_jitdump(space, binary_first_report(new.binary));
	while ((old = find_overlap(space, new.start, new.end))) {
		bool same = is_same_code(&old->mapping, &new);

		/* mprotect and a second look at /proc tell of what is known already. */
		if (same && old->mapping.start <= new.start && old->mapping.end >= new.end)
			return;
		replaces_file |= !same && old->mapping.binary;
		tdelete(old, &space->ranges, compare_ranges);
		insert(space, old->mapping, old->mapping.start, new.start);
		insert(space, old->mapping, new.end, old->mapping.end);
		old->mapping.until_ns = new.from_ns;
		array_push(&space->replaced, *old);
		free(old);
		if (!same) {
			space->replaced_ns = max_u64(space->replaced_ns, new.from_ns);
			space->version = ++processes->last_serial;
		}
	}
	insert(space, new, new.start, new.end);
	suspect_moved_code(space, &new, replaces_file);
}

void processes_note_leader_exit(struct processes *processes, u32 pid, u64 time_ns)
{
	struct address_space *space = processes_find(processes, pid, time_ns);

	if (space)
		space->leader_exit_ns = time_ns;
}

struct code_range *space_find_range(struct address_space *space, u64 address, u64 time_ns)
{
	struct code_range *range =
		address < UINT64_MAX ? find_overlap(space, address, address + 1) : NULL;

	if (range && range->mapping.from_ns <= time_ns)
		return range;
	for (size_t i = space->replaced.count; i--;) {
		const struct mapping *old = &space->replaced.items[i].mapping;

		if (address >= old->start && address < old->end && time_ns >= old->from_ns &&
		    time_ns < old->until_ns)
			return &space->replaced.items[i];
	}
	return NULL;
}

static void forget_the_past(struct address_space *space, u64 horizon_ns)
{
	for (; space; space = space->earlier) {
		size_t kept = 0;

		array_for_each(range, &space->replaced) {
			if (range->mapping.until_ns >= horizon_ns)
				space->replaced.items[kept++] = *range;
		}
		space->replaced.count = kept;
		if (space->from_ns < horizon_ns) {
			free_spaces(space->earlier);
			space->earlier = NULL;
		}
	}
}

/* Other threads can outlive the first, so its exit only says when to start looking. */
static bool is_over(struct address_space *space, u64 horizon_ns, u64 now_ns)
{
	if (!space->leader_exit_ns || space->leader_exit_ns >= horizon_ns)
		return false;
	if (space->gone_ns)
		return space->gone_ns < horizon_ns;
	if (kill((pid_t)space->pid, 0) && errno == ESRCH)
		space->gone_ns = now_ns;
	return false;
}

void processes_collect(struct processes *processes, u64 horizon_ns, u64 now_ns,
		       void (*gone)(void *context, u32 pid), void *context)
{
	ARRAY(struct address_space *) over = { 0 };

	map_for_each(slot, &processes->by_pid) {
		struct address_space *space = slot->pointer;

		forget_the_past(space, horizon_ns);
		if (is_over(space, horizon_ns, now_ns))
			array_push(&over, space);
	}
	array_for_each(space, &over) {
		gone(context, (*space)->pid);
		map_remove(&processes->by_pid, (*space)->pid);
		free_spaces(*space);
	}
	array_free(&over);
}

struct range_list {
	struct code_range **items;
	size_t count, capacity;
};

static void list_file_range(const void *node, VISIT visit, void *list)
{
	struct code_range *range = *(struct code_range *const *)node;

	if ((visit == postorder || visit == leaf) && range->mapping.binary)
		array_push((struct range_list *)list, range);
}

struct code_range *space_first_overlap(struct address_space *space, u64 start, u64 end)
{
	struct code_range *first = NULL;

	for (struct code_range *range; start < end && (range = find_overlap(space, start, end));
	     end = range->mapping.start)
		first = range;
	return first;
}

struct survey {
	struct address_space *space;
	struct map mapped; /* by the range's start */
};

/* The kernel may have split or joined ranges, so any file's code at the same place will do. */
static void note_still_mapped(void *context, const struct mapping_report *report)
{
	struct survey *survey = context;
	u64 from = report->start;

	for (struct code_range *range;
	     from < report->end && (range = space_first_overlap(survey->space, from, report->end));
	     from = range->mapping.end) {
		if (range->mapping.binary && (report->inode || range->mapping.is_moved))
			map_set(&survey->mapped, range->mapping.start, true);
	}
}

static void end_unmapped(struct processes *processes, struct address_space *space,
			 const struct range_list *ranges)
{
	struct survey survey = { .space = space };
	u64 before_ns = monotonic_ns();
	bool is_known = procfs_read_mappings(space->pid, note_still_mapped, &survey);

	array_for_each(item, ranges) {
		struct code_range *range = *item;

		if (!is_known || map_get(&survey.mapped, range->mapping.start) ||
		    range->mapping.binary->dso.kind != DSO_FILE)
			continue;
		tdelete(range, &space->ranges, compare_ranges);
		range->mapping.until_ns = space->replaced_ns = before_ns;
		space->version = ++processes->last_serial;
		array_push(&space->replaced, *range);
		free(range);
	}
	map_free(&survey.mapped);
}

/* Returns false at the first file that no process is known to have yet, and this one seems to lack. */
static bool confirm_files(const struct address_space *space, const struct range_list *ranges,
			  struct map *confirmed)
{
	array_for_each(range, ranges) {
		const struct mapping *mapping = &(*range)->mapping;

		if (mapping->binary->dso.kind != DSO_FILE ||
		    map_get(confirmed, mapping->binary->index))
			continue;
		if (!procfs_maps_file_at(space->pid, mapping->start, mapping->end))
			return false;
		map_set(confirmed, mapping->binary->index, true);
	}
	return true;
}

void processes_keep_binaries(struct processes *processes, u64 now_ns)
{
	struct range_list ranges = { 0 };
	struct map confirmed = { 0 };

	map_for_each(slot, &processes->by_pid) {
		for (struct address_space *space = slot->pointer; space; space = space->earlier) {
			ranges.count = 0;
			twalk_r(space->ranges, list_file_range, &ranges);
			array_for_each(range, &ranges)
				binary_keep((*range)->mapping.binary, now_ns);
			array_for_each(range, &space->replaced) {
				if (range->mapping.binary)
					binary_keep(range->mapping.binary, now_ns);
			}
			if (space == slot->pointer && !confirm_files(space, &ranges, &confirmed))
				end_unmapped(processes, space, &ranges);
		}
	}
	array_free(&ranges);
	map_free(&confirmed);
}
