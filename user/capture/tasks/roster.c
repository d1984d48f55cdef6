// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/tasks/roster.h"

/* For each scan: of tasks that are new, in the first lap, and afterwards. */
#define CENSUS_OF_NEW 65536
#define FIRST_CENSUS 4096
#define CENSUS 32
#define SORT_EVERY_SCANS 32
#define MAX_KINDS (MAX_STRATA / 2 - 1)
/* Of one stratum in one scan. Frequent scans tell more than large ones, and idle tasks little. */
#define FEWEST_READ 1
#define MOST_READ_OF_STILL 3
#define MOST_READ 12

void roster_free(struct roster *roster)
{
	array_free(&roster->addresses);
	array_free(&roster->notes);
	array_free(&roster->sorted);
	map_free(&roster->number_of_kind);
}

/* Most changes add to the end or take a few out, and leave the order. The rest lose their notes. */
static void take_list(struct roster *roster, const struct task_list *list)
{
	enum {
		LOOK_AHEAD = 64
	};
	struct roster_note *notes = xcalloc(list->count + 1, sizeof(*notes));
	const u64 *old = roster->addresses.items;
	size_t from = 0;

	for (size_t i = 0; i < list->count; i++) {
		size_t end = min_u64(from + LOOK_AHEAD, roster->addresses.count), at = from;

		while (at < end && old[at] != list->items[i])
			at++;
		if (at == end)
			continue;
		notes[i] = roster->notes.items[at];
		from = at + 1;
	}
	free(roster->notes.items);
	roster->notes.items = notes;
	roster->notes.count = roster->notes.capacity = roster->addresses.count = list->count;
	memcpy(array_reserve(&roster->addresses, list->count), list->items,
	       list->count * sizeof(u64));
	roster->first_unseen = 0;
	roster->is_sorted = false;
}

/* Kinds beyond the last share its strata. */
static u8 stratum_of(struct roster *roster, u32 kind, bool has_moved)
{
	u64 number = map_get(&roster->number_of_kind, kind);

	if (!number) {
		number = min_u64(roster->number_of_kind.count + 1, MAX_KINDS);
		if (number < MAX_KINDS)
			map_set(&roster->number_of_kind, kind, number);
	}
	return 2 * number + has_moved;
}

static void visit(struct roster *roster, struct task_reader *reader, const size_t *places,
		  size_t count)
{
	struct task_glance glances[TASKS_AT_ONCE];
	u64 addresses[TASKS_AT_ONCE] = { 0 };

	for (size_t i = 0; i < count; i++)
		addresses[i] = roster->addresses.items[places[i]];
	reader->ops->glance(reader, addresses, count, true, glances);
	for (size_t i = 0; i < count; i++) {
		struct roster_note *note = &roster->notes.items[places[i]];
		bool has_moved = note->stratum ? note->stamp != glances[i].stamp : roster->laps;

		*note = (struct roster_note){ glances[i].stamp,
					      stratum_of(roster, glances[i].kind, has_moved) };
	}
}

static void visit_unseen(struct roster *roster, struct task_reader *reader)
{
	size_t places[TASKS_AT_ONCE], *at = &roster->first_unseen;

	for (size_t done = 0, count; done < CENSUS_OF_NEW && *at < roster->notes.count;
	     done += count) {
		for (count = 0; count < TASKS_AT_ONCE && *at < roster->notes.count; ++*at) {
			if (!roster->notes.items[*at].stratum)
				places[count++] = *at;
		}
		visit(roster, reader, places, count);
		roster->is_sorted = false;
	}
}

static void visit_next(struct roster *roster, struct task_reader *reader, size_t quota)
{
	size_t left =
		min_u64(roster->laps ? CENSUS : FIRST_CENSUS, roster->notes.count / quota * 4);
	size_t places[TASKS_AT_ONCE], count;

	for (; left; left -= count) {
		for (count = 0; count < min_u64(left, TASKS_AT_ONCE); count++) {
			if (roster->census_at >= roster->notes.count) {
				roster->census_at = 0;
				roster->laps++;
			}
			places[count] = roster->census_at++;
		}
		visit(roster, reader, places, count);
	}
}

static void sort(struct roster *roster)
{
	u32 next[MAX_STRATA];

	memset(roster->starts, 0, sizeof(roster->starts));
	array_for_each(note, &roster->notes)
		roster->starts[note->stratum + 1]++;
	for (size_t i = 0; i < MAX_STRATA; i++) {
		next[i] = roster->starts[i];
		roster->starts[i + 1] += roster->starts[i];
	}
	array_reserve(&roster->sorted, roster->notes.count);
	for (size_t i = 0; i < roster->notes.count; i++)
		roster->sorted.items[next[roster->notes.items[i].stratum]++] = i;
	roster->is_sorted = true;
	roster->scans_since_sorting = 0;
}

static u64 size_of(const struct roster *roster, size_t stratum)
{
	return roster->starts[stratum + 1] - roster->starts[stratum];
}

/* A small one is read whole even if it is still, which leaves nothing to chance. */
static u64 number_to_read(const struct roster *roster, size_t stratum, u32 most)
{
	u64 size = size_of(roster, stratum);

	if (stratum && !(stratum % 2) && size > MOST_READ)
		most = min_u64(most, MOST_READ_OF_STILL);
	return min_u64(size, most);
}

/* The most that a stratum may give. What small ones leave of the quota goes to the others. */
static u32 allowance(const struct roster *roster, size_t quota)
{
	u32 most = MOST_READ;

	for (; most > FEWEST_READ; most = most * 2 / 3) {
		size_t total = 0;

		for (size_t i = 0; i < MAX_STRATA; i++)
			total += number_to_read(roster, i, most);
		if (total <= quota)
			break;
	}
	return most;
}

void roster_choose(struct roster *roster, struct task_reader *reader, size_t quota, u64 *seed,
		   struct parked_tasks *chosen)
{
	u32 most;

	/* Before the list is read: a task that ends between that and its reading is missed. */
	if (roster->addresses.count > quota)
		visit_next(roster, reader, quota);
	if (reader->ops->list(reader))
		take_list(roster, &reader->list);
	if (roster->addresses.count <= quota) {
		array_for_each(address, &roster->addresses)
			array_push(chosen,
				   (struct parked_task){ .address = *address, .stands_for = 1 });
		return;
	}
	visit_unseen(roster, reader);
	if (!roster->is_sorted || ++roster->scans_since_sorting == SORT_EVERY_SCANS)
		sort(roster);
	most = allowance(roster, quota);
	for (size_t i = 0; i < MAX_STRATA; i++) {
		u64 size = size_of(roster, i), parts = number_to_read(roster, i, most);

		for (u64 part = 0; part < parts; part++) {
			u64 from = size * part / parts, length = size * (part + 1) / parts - from;
			u32 place = roster->sorted.items[roster->starts[i] + from +
							 next_random(seed) % length];

			array_push(chosen,
				   (struct parked_task){ .address = roster->addresses.items[place],
							 .stands_for = length });
		}
	}
}
