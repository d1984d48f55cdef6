// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the tasks of _asyncio, the module in C that asyncio uses unless a program takes it away. */
#include <inttypes.h>

#include "base/text.h"
#include "process/binary.h"
#include "runtimes/python/awaits.h"
#include "runtimes/python/loops.h"
#include "runtimes/python/task_lists.h"

#define DEFAULT_NAME "Task-"
#define DIGIT_BITS 30

/* Words of the section .AsyncioDebug */
enum {
	PUBLISHED_COROUTINE = 5,
	PUBLISHED_NODE,
	PUBLISHED_INTERPRETER_HEAD = 8,
	PUBLISHED_THREAD_LOOP = 10,
	PUBLISHED_THREAD_HEAD = 12,
	PUBLISHED_WORDS,
};

/* Words of a future's own members */
enum {
	FUTURE_LOOP,
	FUTURE_FIRST_CALLBACK,
	FUTURE_MORE_CALLBACKS = 3,
};

struct asyncio_reader {
	struct task_reader reader;
	const struct runtime *runtime;
	struct heap heap;
	struct task_lists lists;
	struct loops loops;
	/* In a task; 0 until it is known. The future comes just before it, then its name and context. */
	u32 coroutine;
	struct head heads[2 * TASKS_AT_ONCE];
};

struct task_fields {
	u64 future, coroutine, name;
	bool is_unreadable;
};

/* The module may be a part of the interpreter's own file. */
static void read_published(struct asyncio_reader *asyncio, struct binary *binary)
{
	Elf *elf = binary_open_elf(binary);
	GElf_Shdr header;
	const u8 *bytes = elf ? elf_section_bytes(elf, ".AsyncioDebug", &header) : NULL;
	u64 words[PUBLISHED_WORDS];

	if (bytes && header.sh_size >= sizeof(words)) {
		memcpy(words, bytes, sizeof(words));
		asyncio->coroutine = words[PUBLISHED_COROUTINE];
		asyncio->lists.task_node = words[PUBLISHED_NODE];
		asyncio->lists.interpreter_head = words[PUBLISHED_INTERPRETER_HEAD];
		asyncio->loops.in_thread = words[PUBLISHED_THREAD_LOOP];
		asyncio->lists.thread_head = words[PUBLISHED_THREAD_HEAD];
	}
	elf_end(elf);
}

static struct task_reader *open_reader(struct runtimes *runtimes, const struct mapping *mapping,
				       bool is_program)
{
	extern const struct language python_language;
	const struct python_details *details;
	struct runtime_instance instance;
	struct asyncio_reader *asyncio;

	if (!(is_program || runtimes_suspect(mapping)) ||
	    !runtimes_examine(runtimes, mapping, &instance) ||
	    instance.runtime->language != &python_language)
		return NULL;
	details = instance.runtime->details;
	if (!details->awaits.generator_frame)
		return NULL;
	asyncio = xcalloc(1, sizeof(*asyncio));
	asyncio->runtime = instance.runtime;
	asyncio->heap = (struct heap){ &asyncio->reader.memory,
				       (const void *)instance.runtime->description.layout,
				       .awaits = &details->awaits };
	asyncio->lists.heap = asyncio->loops.heap = &asyncio->heap;
	asyncio->loops.in_thread = details->awaits.thread_size;
	asyncio->lists.runtime = instance.runtime->description.root + instance.load_bias;
	if (details->awaits.has_task_lists)
		read_published(asyncio, mapping->binary);
	return &asyncio->reader;
}

static void note_file(struct task_reader *reader, struct binary *binary)
{
	struct asyncio_reader *asyncio = (struct asyncio_reader *)reader;

	if (asyncio->heap.awaits->has_task_lists && !asyncio->coroutine &&
	    !strncmp(text_basename(binary->dso.path), "_asyncio.", strlen("_asyncio.")))
		read_published(asyncio, binary);
}

static void deinit(struct task_reader *reader)
{
	struct asyncio_reader *asyncio = (struct asyncio_reader *)reader;

	task_lists_deinit(&asyncio->lists);
	map_free(&asyncio->loops.seen);
	heap_forget_types(&asyncio->heap);
}

static bool list(struct task_reader *reader)
{
	struct asyncio_reader *asyncio = (struct asyncio_reader *)reader;

	asyncio->loops.are_fresh = false;
	return task_lists_update(&asyncio->lists, &reader->list);
}

/* Before 3.14 nothing publishes it. A task's last context follows its coroutine and its name. */
static u32 find_coroutine(struct heap *heap, const struct head *task, u32 size)
{
	for (u32 at = min_u64(size, HEAD_BYTES) / sizeof(u64) * sizeof(u64) - sizeof(u64);
	     at > heap_first_member(heap) + 3 * sizeof(u64) && at < HEAD_BYTES; at -= sizeof(u64)) {
		enum type_kind name;

		if (heap_type_of(heap, head_word(heap, task, at))->kind != TYPE_CONTEXT)
			continue;
		name = heap_type_of(heap, head_word(heap, task, at - sizeof(u64)))->kind;
		return name == TYPE_STR || name == TYPE_INT ? at - 2 * sizeof(u64) : 0;
	}
	return 0;
}

/* One that has ended, or is something else by now, has no coroutine. */
static struct task_fields fields_of(struct asyncio_reader *asyncio, const struct head *task)
{
	struct heap *heap = &asyncio->heap;
	const struct type *type = head_type(heap, task);
	u32 node = asyncio->lists.task_node;

	if (type->kind != TYPE_TASK || (node && !head_word(heap, task, node)))
		return (struct task_fields){ .is_unreadable = !node && type->kind == TYPE_INVALID };
	if (asyncio->reader.forked_as &&
	    !loop_has_run(
		    &asyncio->loops, asyncio->lists.interpreter, asyncio->reader.forked_as,
		    head_word(heap, task, heap_first_member(heap) + FUTURE_LOOP * sizeof(u64))))
		return (struct task_fields){ 0 };
	asyncio->coroutine = asyncio->coroutine ?: find_coroutine(heap, task, type->size);
	if (!asyncio->coroutine)
		return (struct task_fields){ .is_unreadable = true };
	return (struct task_fields){ head_word(heap, task, asyncio->coroutine - sizeof(u64)),
				     head_word(heap, task, asyncio->coroutine),
				     .name = head_word(heap, task,
						       asyncio->coroutine + sizeof(u64)) };
}

static void read_fields(struct asyncio_reader *asyncio, const u64 *addresses, size_t count,
			struct task_fields *fields)
{
	for (size_t i = 0; i < count; i++)
		asyncio->heads[i].address = addresses[i];
	heap_read_heads(&asyncio->heap, asyncio->heads, count);
	for (size_t i = 0; i < count; i++)
		fields[i] = fields_of(asyncio, &asyncio->heads[i]);
}

/* A task makes its next future while the last is still alive, so the two differ in address. */
static u32 stamp_of(const struct task_fields *fields)
{
	return hash_u64(hash_u64(fields->future) + fields->coroutine);
}

static void glance(struct task_reader *reader, const u64 *addresses, size_t count, bool wants_kinds,
		   struct task_glance *glances)
{
	struct asyncio_reader *asyncio = (struct asyncio_reader *)reader;
	struct task_fields fields[TASKS_AT_ONCE];
	struct heap *heap = &asyncio->heap;

	read_fields(asyncio, addresses, count, fields);
	for (size_t i = 0; i < count; i++) {
		glances[i] = (struct task_glance){ .stamp = stamp_of(&fields[i]) };
		asyncio->heads[i].address = fields[i].future ? fields[i].coroutine : 0;
	}
	if (!wants_kinds)
		return;
	heap_read_heads(heap, asyncio->heads, count);
	for (size_t i = 0; i < count; i++)
		glances[i].kind = hash_u64(
			head_word(heap, &asyncio->heads[i],
				  heap->awaits->generator_frame + heap->layout->frame_instruction));
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

/* A future does not say what it stands for, but the function that awaits it does. */
static enum state state_at(const struct task_frame *frame)
{
	static const struct {
		const char *file_end, *name_start;
		enum state state;
	} places[] = {
		{ "asyncio/tasks.py", "sleep", STATE_SLEEP },
		{ "asyncio/tasks.py", "", STATE_TASK_WAIT },
		{ "asyncio/taskgroups.py", "", STATE_TASK_WAIT },
		{ "asyncio/locks.py", "Lock.", STATE_LOCK_WAIT },
		{ "asyncio/locks.py", "Semaphore.", STATE_LOCK_WAIT },
		{ "asyncio/queues.py", "", STATE_CHANNEL_WAIT },
		/* Of asyncio and of aiohttp */
		{ "/streams.py", "", STATE_IO_WAIT },
		{ "asyncio/base_events.py", "", STATE_IO_WAIT },
		{ "asyncio/selector_events.py", "", STATE_IO_WAIT },
		{ "asyncio/unix_events.py", "", STATE_IO_WAIT },
		{ "aiohttp/base_protocol.py", "", STATE_IO_WAIT },
		{ "aiohttp/web_protocol.py", "", STATE_IO_WAIT },
		{ "anyio/_backends/_asyncio.py", "SocketStream.", STATE_IO_WAIT },
		{ "anyio/_backends/_asyncio.py", "UNIXSocketStream.", STATE_IO_WAIT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (ends_with(frame->file, places[i].file_end) &&
		    !strncmp(frame->name, places[i].name_start, strlen(places[i].name_start)))
			return places[i].state;
	}
	return STATE_WAIT;
}

static enum state state_of(struct heap *heap, const struct chain *chain, const struct head *future)
{
	enum type_kind kind = future->address ? head_type(heap, future)->kind : TYPE_INVALID;
	const struct task_frame *leaf = chain->frames;
	u32 members = heap_first_member(heap);

	/* A future that is done has handed its callbacks to the loop, the task's among them. */
	if (!future->address ||
	    (kind >= TYPE_FUTURE &&
	     !head_word(heap, future, members + FUTURE_FIRST_CALLBACK * sizeof(u64)) &&
	     !head_word(heap, future, members + FUTURE_MORE_CALLBACKS * sizeof(u64))))
		return STATE_RUNNABLE;
	if (kind == TYPE_TASK || kind == TYPE_GATHERING)
		return STATE_TASK_WAIT;
	/* An event may stand for anything. */
	if (chain->nr_frames > 1 && !strcmp(leaf->name, "Event.wait"))
		leaf++;
	return state_at(leaf);
}

/* From 3.12 on, a task without a name of its own has only its number. */
static void name_task(struct heap *heap, const struct head *name, struct parked_task *task,
		      struct arena *arena)
{
	u64 tag = head_word(heap, name, heap_first_member(heap));
	u32 digits[2] = { 0 };
	const char *number;

	if (head_type(heap, name)->kind == TYPE_INT &&
	    head_bytes(heap, name, heap_first_member(heap) + sizeof(tag), digits,
		       min_u64(tag >> 3, ARRAY_SIZE(digits)) * sizeof(u32))) {
		char *text = xasprintf(DEFAULT_NAME "%" PRIu64,
				       (u64)digits[1] << DIGIT_BITS | digits[0]);

		task->name = arena_string(arena, text);
		free(text);
	} else {
		task->name = head_text(heap, name, arena);
	}
	if (!task->name || strncmp(task->name, DEFAULT_NAME, strlen(DEFAULT_NAME)) != 0)
		return;
	number = task->name + strlen(DEFAULT_NAME);
	if (!number[strspn(number, "0123456789")])
		task->family = DEFAULT_NAME "*";
}

static void take_chain(struct parked_task *task, const struct chain *chain)
{
	static const u8 outcomes[] = {
		[CHAIN_TORN] = TASK_TORN,	  [CHAIN_ENDED] = TASK_ABSENT,
		[CHAIN_RUNNING] = TASK_ON_THREAD, [CHAIN_UNSTARTED] = TASK_PARKED,
		[CHAIN_SUSPENDED] = TASK_PARKED,
	};

	task->noun = "task";
	task->state = STATE_WAIT;
	task->outcome = outcomes[chain->outcome];
	task->frames = chain->frames;
	task->nr_frames = chain->nr_frames;
	task->is_too_deep = chain->is_too_deep;
}

static void read_tasks(struct task_reader *reader, struct parked_task *tasks, size_t count,
		       struct arena *arena)
{
	struct asyncio_reader *asyncio = (struct asyncio_reader *)reader;
	struct task_fields before[TASKS_AT_ONCE], after[TASKS_AT_ONCE];
	struct head *futures = asyncio->heads, *names = futures + count;
	u64 addresses[TASKS_AT_ONCE] = { 0 };
	struct chain chains[TASKS_AT_ONCE];
	struct heap *heap = &asyncio->heap;

	for (size_t i = 0; i < count; i++)
		addresses[i] = tasks[i].address;
	read_fields(asyncio, addresses, count, before);
	for (size_t i = 0; i < count; i++) {
		chains[i] = (struct chain){ .first = before[i].coroutine };
		futures[i].address = before[i].future;
		names[i].address = before[i].name;
	}
	heap_read_heads(heap, asyncio->heads, 2 * count);
	awaits_follow(heap, asyncio->runtime, chains, count, reader->max_depth, arena);
	for (size_t i = 0; i < count; i++) {
		take_chain(&tasks[i], &chains[i]);
		tasks[i].stamp = stamp_of(&before[i]);
		if (tasks[i].outcome != TASK_ABSENT)
			name_task(heap, &names[i], &tasks[i], arena);
		if (tasks[i].outcome == TASK_PARKED)
			tasks[i].state = state_of(heap, &chains[i], &futures[i]);
		else
			addresses[i] = 0;
	}
	read_fields(asyncio, addresses, count, after);
	for (size_t i = 0; i < count; i++) {
		if (before[i].is_unreadable ||
		    (tasks[i].outcome == TASK_PARKED &&
		     (stamp_of(&after[i]) != tasks[i].stamp || after[i].name != before[i].name)))
			tasks[i].outcome = TASK_TORN;
	}
}

const struct task_runtime asyncio_tasks = {
	open_reader, list, glance, read_tasks, deinit, note_file
};
