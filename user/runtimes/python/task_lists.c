// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/python/task_lists.h"

#include "base/clock.h"

#define MAX_INTERPRETERS 64
#define MAX_THREADS 4096
#define LOOK_AGAIN_EVERY 64 /* calls, for what nothing else tells of */
#define MAX_SET_ENTRIES (4U << 20)
#define MAX_LISTED (1U << 20)
/*
 * A task joins its list at the end, so a walk from there can stop once it has met this many that it
 * knows, in the order that it knows. Only a walk of the whole list finds that older ones have left.
 */
#define KNOWN_RUN 128
#define FETCHED_TAIL (2 * KNOWN_RUN)
#define WHOLE_WALK_EVERY_NS NS_PER_SEC
#define WHOLE_WALK_NS_A_TASK (100 * NS_PER_US)

struct links {
	u64 next, previous;
};

struct known_list {
	struct task_list nodes; /* the oldest first */
	u64 whole_walk_due_ns;
	u32 met_in; /* which call */
};

static void free_list(struct known_list *list)
{
	array_free(&list->nodes);
	free(list);
}

void task_lists_deinit(struct task_lists *lists)
{
	map_for_each(slot, &lists->lists)
		free_list(slot->pointer);
	map_free(&lists->lists);
	array_free(&lists->heads);
	array_free(&lists->table);
	array_free(&lists->table_before);
}

/* The newest comes first. */
static u64 find_main_interpreter(const struct task_lists *lists)
{
	const struct hrs_python_layout *layout = lists->heap->layout;
	struct target_memory *memory = lists->heap->memory;
	u64 last = 0, next = memory_word(memory, lists->runtime + layout->runtime_interpreters);

	for (u32 i = 0; next && i < MAX_INTERPRETERS; i++) {
		last = next;
		next = memory_word(memory, last + layout->interpreter_next);
	}
	return next ? 0 : last;
}

/* A module is in sys.modules before it has its names, hence the second look. */
static void find_set(struct task_lists *lists)
{
	struct heap *heap = lists->heap;
	u64 modules =
		memory_word(heap->memory, lists->interpreter + heap->awaits->interpreter_modules);
	u64 keys = memory_word(heap->memory, modules + heap->layout->dict_keys);
	u64 seen = hash_u64(keys) + memory_word(heap->memory, keys + heap->layout->keys_count);
	u64 module, names, weak_set, set;

	if (seen == lists->modules_seen && lists->calls % (16 * LOOK_AGAIN_EVERY))
		return;
	module = heap_item(heap, modules, "_asyncio");
	lists->modules_seen = module ? 0 : seen;
	if (!module)
		return;
	names = memory_word(heap->memory, module + heap->awaits->module_dict);
	weak_set =
		heap_item(heap, names, "_scheduled_tasks") ?: heap_item(heap, names, "_all_tasks");
	set = heap_attribute(heap, weak_set, "data");
	if (heap_type_of(heap, set)->kind == TYPE_SET)
		lists->set = set;
}

/* A table that is replaced while it is read is read again by the next scan. */
static bool read_table(struct task_lists *lists)
{
	const struct await_layout *at = lists->heap->awaits;
	struct target_memory *memory = lists->heap->memory;
	struct head set = { .address = lists->set };
	u64 size, table;

	heap_read_heads(lists->heap, &set, 1);
	size = head_word(lists->heap, &set, at->set_mask) + 1;
	table = head_word(lists->heap, &set, at->set_table);
	if (size > MAX_SET_ENTRIES || size & (size - 1))
		return false;
	lists->table.count = 2 * size;
	return memory_read(memory, table, array_reserve(&lists->table, 2 * size),
			   2 * size * sizeof(u64)) &&
	       memory_word(memory, lists->set + at->set_table) == table;
}

/* An entry is a weak reference and a hash, which is the task's address turned right by four bits. */
static bool update_from_set(struct task_lists *lists, struct task_list *tasks)
{
	typeof(lists->table_before) spare = lists->table_before;
	const u64 *words;

	if (!lists->set)
		find_set(lists);
	if (!lists->set || !read_table(lists))
		return false;
	words = lists->table.items;
	if (spare.count == lists->table.count &&
	    (!spare.count || !memcmp(spare.items, words, spare.count * sizeof(u64))))
		return false;
	tasks->count = 0;
	for (size_t i = 0; i < lists->table.count; i += 2) {
		if (words[i] && words[i + 1] != UINT64_MAX)
			array_push(tasks, words[i + 1] << 4 | words[i + 1] >> 60);
	}
	memcpy(&lists->table_before, &lists->table, sizeof(spare));
	memcpy(&lists->table, &spare, sizeof(spare));
	return true;
}

/* The interpreter's own list has the tasks of threads that have ended. */
static void find_heads(struct task_lists *lists)
{
	const struct hrs_python_layout *layout = lists->heap->layout;
	struct target_memory *memory = lists->heap->memory;
	u64 thread = memory_word(memory, lists->interpreter + layout->interpreter_threads);

	if (thread == lists->newest_thread && lists->calls % LOOK_AGAIN_EVERY)
		return;
	lists->newest_thread = thread;
	lists->heads.count = 0;
	array_push(&lists->heads, lists->interpreter + lists->interpreter_head);
	for (u32 i = 0; thread && i < MAX_THREADS; i++) {
		array_push(&lists->heads, thread + lists->thread_head);
		thread = memory_word(memory, thread + layout->thread_next);
	}
}

/* Those that cannot be read have zeroes. To be freed. */
static struct links *fetch_links(struct target_memory *memory, const u64 *nodes, size_t count)
{
	struct memory_piece *pieces = xcalloc(count + 1, sizeof(*pieces));
	struct links *links = xcalloc(count + 1, sizeof(*links));

	for (size_t i = 0; i < count; i++)
		pieces[i] = (struct memory_piece){ nodes[i], &links[i], .size = sizeof(*links) };
	memory_read_pieces(memory, pieces, count);
	free(pieces);
	return links;
}

struct walk {
	struct task_list tail; /* the newest first */
	struct map met;
	size_t kept; /* of the nodes that were known, from the oldest on */
};

/* False if it meets a node that has left the list, or goes round in a circle. */
static bool walk_back(struct target_memory *memory, u64 head, u64 node,
		      const struct task_list *known, size_t first, struct walk *walk)
{
	struct links *fetched = fetch_links(memory, known->items + first, known->count - first);
	struct map place_of = { 0 };
	size_t run = 0, last = 0;

	for (size_t i = first; i < known->count; i++)
		map_set(&place_of, known->items[i], i + 1);
	while (node && node != head && !map_get(&walk->met, node) &&
	       walk->tail.count < MAX_LISTED) {
		size_t place = map_get(&place_of, node);

		map_set(&walk->met, node, true);
		array_push(&walk->tail, node);
		run = place && place < last ? run + 1 : 0;
		last = place;
		if (first && run == KNOWN_RUN) {
			walk->kept = place - 1;
			node = head;
		} else {
			node = (place ? fetched[place - 1 - first].previous : 0) ?:
				       memory_word(memory, node + offsetof(struct links, previous));
		}
	}
	map_free(&place_of);
	free(fetched);
	return node == head;
}

/* Returns whether it has changed. After a torn walk it stays as it was. */
static bool update_list(struct target_memory *memory, u64 head, u64 newest, struct known_list *list)
{
	struct task_list *nodes = &list->nodes, now = { 0 };
	u64 now_ns = monotonic_ns();
	bool is_whole = nodes->count <= FETCHED_TAIL || now_ns >= list->whole_walk_due_ns;
	struct walk walk = { 0 };
	bool has_changed = walk_back(memory, head, newest, nodes,
				     is_whole ? 0 : nodes->count - FETCHED_TAIL, &walk);

	/* A new task may have the address of one that has left. */
	for (size_t i = 0; has_changed && i < walk.kept; i++) {
		if (!map_get(&walk.met, nodes->items[i]))
			array_push(&now, nodes->items[i]);
	}
	while (has_changed && walk.tail.count)
		array_push(&now, walk.tail.items[--walk.tail.count]);
	if (has_changed && is_whole)
		list->whole_walk_due_ns =
			now_ns + max_u64(WHOLE_WALK_EVERY_NS, now.count * WHOLE_WALK_NS_A_TASK);
	has_changed =
		has_changed &&
		(now.count != nodes->count ||
		 (now.count && memcmp(now.items, nodes->items, now.count * sizeof(u64)) != 0));
	if (has_changed) {
		array_free(nodes);
		*nodes = now;
	} else {
		array_free(&now);
	}
	array_free(&walk.tail);
	map_free(&walk.met);
	return has_changed;
}

static bool free_if_unmet(void *context, const struct map_slot *slot)
{
	struct known_list *list = slot->pointer;

	if (list->met_in == ((const struct task_lists *)context)->calls)
		return false;
	free_list(list);
	return true;
}

/* A node that has left one list may be in another by now. */
static void join_lists(const struct task_lists *lists, struct task_list *tasks)
{
	struct map listed = { 0 };

	tasks->count = 0;
	map_for_each(slot, &lists->lists) {
		array_for_each(node, &((const struct known_list *)slot->pointer)->nodes) {
			if (map_get(&listed, *node))
				continue;
			if (lists->lists.count > 1)
				map_set(&listed, *node, true);
			array_push(tasks, *node - lists->task_node);
		}
	}
	map_free(&listed);
}

static bool update_from_lists(struct task_lists *lists, struct task_list *tasks)
{
	struct target_memory *memory = lists->heap->memory;
	bool has_changed = false;
	struct links *ends;
	size_t count;

	find_heads(lists);
	ends = fetch_links(memory, lists->heads.items, lists->heads.count);
	for (size_t i = 0; i < lists->heads.count; i++) {
		u64 head = lists->heads.items[i];
		struct known_list *list = map_get_pointer(&lists->lists, head);

		if (!ends[i].previous || ends[i].previous == head ||
		    (list && list->met_in == lists->calls))
			continue;
		if (!list) {
			list = xcalloc(1, sizeof(*list));
			map_set_pointer(&lists->lists, head, list);
		}
		list->met_in = lists->calls;
		has_changed |= update_list(memory, head, ends[i].previous, list);
	}
	free(ends);
	count = lists->lists.count;
	map_remove_if(&lists->lists, free_if_unmet, lists);
	if (!has_changed && count == lists->lists.count)
		return false;
	join_lists(lists, tasks);
	return true;
}

bool task_lists_update(struct task_lists *lists, struct task_list *tasks)
{
	if (!lists->interpreter || !(++lists->calls % LOOK_AGAIN_EVERY)) {
		lists->interpreter = find_main_interpreter(lists);
		heap_forget_types(lists->heap);
	}
	if (!lists->interpreter)
		return false;
	if (!lists->heap->awaits->has_task_lists)
		return update_from_set(lists, tasks);
	return lists->task_node && update_from_lists(lists, tasks);
}
