// SPDX-License-Identifier: GPL-2.0-or-later
/* The runtime lists every goroutine that it has ever made, reuses the dead ones, and frees none. */
#include "base/map.h"
#include "runtimes/go/labels.h"
#include "runtimes/go/layout.h"
#include "runtimes/tasks.h"

#define LARGEST_COPY (256U << 10)
/* Only a dump of very many reaches this. The rest then get their innermost frames. */
#define MOST_COPIED (1U << 30)
#define SMALLEST_COPY 512
#define LARGEST_STACK (UINT64_C(1) << 40)
#define STATUS_BEING_SCANNED 0x1000
#define SEMAPHORE_FRAMES 5 /* that may lie between a wait and WaitGroup.Wait */

enum status {
	STATUS_IDLE,
	STATUS_RUNNABLE,
	STATUS_RUNNING,
	STATUS_SYSCALL,
	STATUS_WAITING,
	STATUS_DEAD = 6,
	STATUS_PREEMPTED = 9,
	STATUS_LEAKED,
	STATUS_DEAD_EXTRA,
};

struct go_reader {
	struct task_reader reader;
	struct go_program program;
	struct go_layout layout; /* read with the first goroutine */
	char *path;
};

struct goroutine {
	u64 top, m, sp, pc, bp, id, creator, start, labels, syscall_sp;
	u32 status;
	u8 reason, switches;
	bool is_read;
};

static void give_up(struct go_reader *go, const char *why)
{
	go->reader.problem = xasprintf("%s shows no parked goroutines: %s", go->path, why);
}

static struct task_reader *open_reader(struct runtimes *runtimes, const struct mapping *mapping,
				       bool is_program)
{
	struct go_reader *go;
	const char *problem;

	(void)runtimes;
	(void)is_program;
	if (!binary_load(mapping->binary) || !mapping->binary->follows_frame_pointers)
		return NULL;
	go = xcalloc(1, sizeof(*go));
	go->path = xstrdup(mapping->binary->dso.path);
	problem = go_program_find(&go->program, mapping);
	if (problem)
		give_up(go, problem);
	return &go->reader;
}

static void deinit(struct task_reader *reader)
{
	free(((struct go_reader *)reader)->path);
}

/* The runtime sets the array before the count, so the count is read first. */
static bool list(struct task_reader *reader)
{
	struct go_reader *go = (struct go_reader *)reader;
	struct target_memory *memory = &reader->memory;
	u64 count = memory_word(memory, go->program.count), array;
	size_t known = reader->list.count;

	if (!count || count == known || count > MAX_TASKS)
		return false;
	/* It never shrinks, so one of the two counts was not to be believed. */
	if (count < known) {
		reader->list.count = count;
		return true;
	}
	if (!known && !go_layout_read(&go->layout, &go->program, memory)) {
		if (!memory->is_gone)
			give_up(go, "their structure is not one that this hrsample knows");
		return false;
	}
	array = memory_word(memory, go->program.array);
	array_reserve(&reader->list, count);
	if (!memory_read(memory, array + known * sizeof(u64), reader->list.items + known,
			 (count - known) * sizeof(u64)))
		return false;
	reader->list.count = count;
	return true;
}

static void read_goroutines(struct go_reader *go, const u64 *addresses, size_t count,
			    struct goroutine *found)
{
	const struct go_layout *at = &go->layout;
	struct memory_piece pieces[TASKS_AT_ONCE];
	u8 bytes[TASKS_AT_ONCE * GO_MAX_G_SIZE];

	for (size_t i = 0; i < count; i++)
		pieces[i] = (struct memory_piece){ addresses[i], bytes + i * at->size,
						   .size = at->size };
	memory_read_pieces(&go->reader.memory, pieces, count);
	for (size_t i = 0; i < count; i++) {
		const u8 *g = pieces[i].to;

		found[i] = (struct goroutine){ 0 };
		if (pieces[i].is_read)
			found[i] = (struct goroutine){
				.top = word_in(g, at->stack + sizeof(u64)),
				.m = word_in(g, at->m),
				.sp = word_in(g, at->sched),
				.pc = word_in(g, at->sched + sizeof(u64)),
				.bp = word_in(g, at->bp),
				.id = word_in(g, at->id),
				.creator = word_in(g, at->creator),
				.start = word_in(g, at->start),
				.labels = word_in(g, at->labels),
				.syscall_sp = word_in(g, at->syscall_sp),
				.status = (u32)word_in(g, at->status) & ~STATUS_BEING_SCANNED,
				.reason = g[at->reason],
				.switches = g[at->switches],
				.is_read = true,
			};
	}
}

/* A collection may move a parked goroutine's stack, which is no sign of life. */
static u32 stamp_of(const struct goroutine *g)
{
	return hash_u64(hash_u64(g->id << 16 | g->switches << 8 | (u8)g->status) + g->pc);
}

static void glance(struct task_reader *reader, const u64 *addresses, size_t count, bool wants_kinds,
		   struct task_glance *glances)
{
	struct goroutine all[TASKS_AT_ONCE];

	(void)wants_kinds;
	read_goroutines((struct go_reader *)reader, addresses, count, all);
	for (size_t i = 0; i < count; i++) {
		const struct goroutine *g = &all[i];
		u64 depth = g->status == STATUS_WAITING ? g->top - g->sp : 0;

		glances[i].stamp = stamp_of(g);
		glances[i].kind =
			g->status == STATUS_DEAD ? 0 : hash_u64(hash_u64(g->creator) + depth);
	}
}

static bool has_sound_stack(const struct goroutine *g)
{
	return !(g->sp % sizeof(u64)) && g->sp < g->top && g->top - g->sp <= LARGEST_STACK;
}

static enum task_outcome classify(const struct go_layout *layout, const struct goroutine *g,
				  u8 *state)
{
	*state = STATE_WAIT;
	switch (g->status) {
	case STATUS_IDLE:
	case STATUS_DEAD:
	case STATUS_DEAD_EXTRA:
		return g->is_read ? TASK_ABSENT : TASK_TORN;
	case STATUS_RUNNING:
	case STATUS_SYSCALL:
		return TASK_ON_THREAD;
	case STATUS_RUNNABLE:
	case STATUS_PREEMPTED:
		*state = STATE_RUNNABLE;
		break;
	case STATUS_WAITING:
	case STATUS_LEAKED:
		if (layout->state_by_reason[g->reason] == GO_AT_REST)
			return TASK_ABSENT;
		*state = layout->state_by_reason[g->reason];
		break;
	default:
		return TASK_TORN;
	}
	/* It also counts as waiting while its thread works for it on the system stack. */
	if (g->m)
		return TASK_ON_THREAD;
	return has_sound_stack(g) ? TASK_PARKED : TASK_TORN;
}

/* It has then left its own stack, which perf events do not copy, and saved its place there. */
static bool is_in_c(const struct goroutine *g)
{
	return g->status == STATUS_SYSCALL && g->sp < g->syscall_sp && has_sound_stack(g);
}

/* Before Go 1.24, a WaitGroup has no reason of its own. */
static enum state state_at_semaphore(const struct go_reader *go, const struct parked_task *task)
{
	u64 at = task->bp - task->sp;

	for (int i = 0;
	     i < SEMAPHORE_FRAMES && at < task->stack_size - sizeof(u64) && !(at % sizeof(u64));
	     i++) {
		if (extent_holds(go->program.group_wait, word_in(task->stack, at + sizeof(u64))))
			return STATE_TASK_WAIT;
		at = word_in(task->stack, at) - task->sp;
	}
	return STATE_LOCK_WAIT;
}

static void describe(struct parked_task *task, const struct goroutine *g)
{
	task->noun = "goroutine";
	task->id = g->id;
	task->stamp = stamp_of(g);
	task->name = g->id == 1 ? "main" : NULL;
	task->creator = g->id == 1 ? 0 : g->creator;
	task->sp = g->sp;
	task->bp = g->bp;
	/* It has stopped at a return address, unless it has yet to start or is in C. */
	task->pc = g->pc - (g->pc != g->start && !is_in_c(g));
}

static bool is_unmoved(const struct goroutine *before, const struct goroutine *after)
{
	return stamp_of(before) == stamp_of(after) && before->top == after->top &&
	       before->sp == after->sp && before->labels == after->labels && before->m == after->m;
}

/* What was read counts only if the goroutine is the same before and after. */
static void read_tasks(struct task_reader *reader, struct parked_task *tasks, size_t count,
		       struct arena *arena)
{
	struct goroutine before[TASKS_AT_ONCE], after[TASKS_AT_ONCE];
	struct go_reader *go = (struct go_reader *)reader;
	struct memory_piece stacks[TASKS_AT_ONCE];
	u64 addresses[TASKS_AT_ONCE] = { 0 };

	for (size_t i = 0; i < count; i++)
		addresses[i] = tasks[i].address;
	read_goroutines(go, addresses, count, before);
	for (size_t i = 0; i < count; i++) {
		struct parked_task *task = &tasks[i];

		describe(task, &before[i]);
		task->outcome = classify(&go->layout, &before[i], &task->state);
		stacks[i] = (struct memory_piece){ .address = task->sp };
		if (task->outcome != TASK_PARKED && !(reader->lists_all && is_in_c(&before[i]))) {
			addresses[i] = 0;
			continue;
		}
		stacks[i].size = task->stack_size =
			min_u64(before[i].top - task->sp,
				arena->total < MOST_COPIED ? LARGEST_COPY : SMALLEST_COPY);
		task->stack = stacks[i].to = arena_alloc(arena, task->stack_size);
	}
	memory_read_pieces(&reader->memory, stacks, count);
	for (size_t i = 0; i < count; i++) {
		if (tasks[i].outcome == TASK_PARKED && before[i].labels &&
		    !go_labels_read(&reader->memory, go->program.minor, before[i].labels, arena,
				    &tasks[i].labels))
			tasks[i].outcome = TASK_TORN;
	}
	read_goroutines(go, addresses, count, after);
	for (size_t i = 0; i < count; i++) {
		struct parked_task *task = &tasks[i];

		if (task->stack && (!stacks[i].is_read || task->stack_size < sizeof(u64) ||
				    !is_unmoved(&before[i], &after[i]))) {
			task->stack = NULL;
			if (task->outcome == TASK_PARKED)
				task->outcome = TASK_TORN;
		}
		if (task->state == GO_SEMAPHORE)
			task->state = task->stack ? state_at_semaphore(go, task) : STATE_WAIT;
	}
}

const struct task_runtime goroutines = { open_reader, list, glance, read_tasks, deinit, NULL };
