// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/walks.h"

#include "base/clock.h"
#include "capture/perf/x86/registers.h"
#include "process/thread_stat.h"
#include "runtimes/definitions.h"

#define MAX_TRIES 4
#define HIGHEST_ADDRESS ((UINT64_C(1) << 47) - PAGE_SIZE - sizeof(u64))

#define ADDRESS_OF(language) [HRS_RUNTIME_##language] = &hrs_##language,
static const struct hrs_runtime *const walkers[] = { HRS_FOR_EACH_RUNTIME(ADDRESS_OF) };

struct walks {
	u32 max_depth;
	u64 seed;
	struct hrs_code_cache sent, none_sent;
	const u8 *watched;
	u64 loop_register; /* of the same sample */
	u8 windows[2][LATE_WINDOW_BYTES];
	u64 sections[2][HRS_MAX_INTERP_BYTES / sizeof(u64)];
};

struct reader {
	struct host_memory host;
	struct thread_walk *walk;
};

struct walks *walks_create(u32 max_depth)
{
	struct walks *walks = xcalloc(1, sizeof(*walks));

	walks->max_depth = max_depth;
	walks->seed = hash_u64(monotonic_ns()) | 1;
	return walks;
}

void walks_destroy(struct walks *walks)
{
	free(walks);
}

void thread_walk_free(struct thread_walk *walk)
{
	array_free(&walk->section);
	remote_free(&walk->memory);
}

static bool read_word(struct host_memory *host, u64 address, u64 *word)
{
	return remote_read(&((struct reader *)host)->walk->memory, address, word);
}

/* perf does not give a thread's pointer. It points at itself, and libc keeps the thread's id nearby. */
static bool is_thread_pointer(struct host_memory *host, u64 address)
{
	static const u16 offsets[] = THREAD_ID_OFFSETS;
	u64 word;

	if (address > HIGHEST_ADDRESS || !read_word(host, address, &word) || word != address)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		if (read_word(host, address + offsets[i], &word) &&
		    (u32)word == ((struct reader *)host)->walk->inner_tid)
			return true;
	}
	return false;
}

static struct hrs_interp_stack *run(struct walks *walks, struct thread_walk *walk,
				    const struct hrs_description *description, enum walk_kind kind)
{
	u64 *room = walks->sections[walk->memory.reads_second];
	struct reader reader = { { .read = read_word, .is_thread_pointer = is_thread_pointer },
				 walk };
	struct hrs_walker walker = {
		.section = (void *)room,
		.end = room + ARRAY_SIZE(walks->sections[0]),
		.max_depth = walks->max_depth,
		.work = HRS_ANY_WORK,
		.limit = HIGHEST_ADDRESS,
		.thread_pointer = walk->thread_pointer,
		.loop_register = kind == WALK_RUNNING ? walks->loop_register : 0,
		.seed = walks->seed,
		.process = walk->process_key,
		.now = monotonic_ns(),
		.codes = kind == WALK_TO_KEEP ? &walks->none_sent : &walks->sent,
		.memory = &reader,
	};

	*walker.section = (struct hrs_interp_stack){ 0 };
	hrs_run_walker(&walker, walkers[description->kind], description);
	walk->thread_pointer = walker.thread_pointer;
	if (!walk->memory.reads_second)
		walk->late = (struct late_read){ .code_start = reader.host.code_start,
						 .code_size = reader.host.code_size,
						 .code_frame = reader.host.code_frame };
	return walker.section;
}

/* Frames that came or went between the two reads may never have been on the stack together. */
static void keep_common_frames(struct thread_walk *walk, struct hrs_interp_stack *first,
			       const struct hrs_interp_stack *second)
{
	const struct hrs_interp_frame *ours = (const void *)(first + 1);
	const struct hrs_interp_frame *theirs = (const void *)(second + 1);
	size_t common = 0, skipped;

	while (common < min_u64(first->nr_written, second->nr_written) &&
	       ours[first->nr_written - 1 - common].code ==
		       theirs[second->nr_written - 1 - common].code)
		common++;
	if (common == first->nr_written)
		return;
	skipped = (first->nr_written - common) * sizeof(*ours);
	first->size -= skipped;
	memmove(first + 1, (u8 *)(first + 1) + skipped, first->size - sizeof(*first));
	first->nr_written = first->nr_frames = common;
	first->opcode = 0;
	walk->late = (struct late_read){ 0 };
}

void walks_watch_stack(struct walks *walks, struct thread_walk *walk,
		       const struct taken_stack *stack)
{
	walks->watched = stack->bytes;
	walks->loop_register = stack->registers[DWARF_R15];
	walk->memory.window =
		(struct remote_window){ .address = stack->registers[DWARF_SP],
					.size = min_u64(stack->size, LATE_WINDOW_BYTES),
					.copies = { walks->windows[0], walks->windows[1] } };
}

static void note_unchanged(const struct walks *walks, struct thread_walk *walk)
{
	const struct remote_window *window = &walk->memory.window;

	for (size_t line = 0; window->is_fetched && line < window->size / LATE_LINE_BYTES; line++) {
		size_t at = line * LATE_LINE_BYTES;

		if (!memcmp(walks->watched + at, window->copies[0] + at, LATE_LINE_BYTES) &&
		    !memcmp(walks->watched + at, window->copies[1] + at, LATE_LINE_BYTES))
			walk->late.unchanged[line / 8] |= 1 << line % 8;
	}
}

/* Returns NULL if every try was torn. */
static const struct hrs_interp_stack *read_running(struct walks *walks, struct thread_walk *walk,
						   u32 tid,
						   const struct hrs_description *description)
{
	for (int i = 0; i < MAX_TRIES; i++) {
		bool was_fetched_at_once = remote_refresh(&walk->memory, tid);
		struct hrs_interp_stack *first = run(walks, walk, description, WALK_RUNNING),
					*second;

		if (first->outcome > HRS_INTERP_CUT || first->nr_frames == walks->max_depth)
			return first;
		if (!was_fetched_at_once || first->outcome != HRS_INTERP_WHOLE)
			continue;
		walk->memory.reads_second = true;
		second = run(walks, walk, description, WALK_RUNNING);
		if (second->outcome != HRS_INTERP_WHOLE)
			continue;
		note_unchanged(walks, walk);
		keep_common_frames(walk, first, second);
		return first;
	}
	return NULL;
}

bool walks_read(struct walks *walks, struct thread_walk *walk, u32 pid, u32 tid,
		const struct interpreted_process *process, enum walk_kind kind)
{
	struct hrs_description description = runtime_describe(&process->instance, tid);
	u64 key = hrs_fold(hrs_fold(walks->seed, pid), process->since_ns);
	const struct hrs_interp_stack *section;

	if (walk->process_key != key) {
		walk->process_key = key;
		walk->thread_pointer = 0;
		walk->inner_tid = thread_inner_id(tid);
	}
	if (kind == WALK_RUNNING) {
		section = read_running(walks, walk, tid, &description);
	} else {
		remote_refresh(&walk->memory, tid);
		section = run(walks, walk, &description, kind);
	}
	walk->ended_ns = monotonic_ns();
	walk->section.count = section && !walk->memory.is_refused ? section->size / sizeof(u64) : 0;
	if (walk->section.count)
		memcpy(array_reserve(&walk->section, walk->section.count), section, section->size);
	if (kind == WALK_TO_KEEP)
		remote_free(&walk->memory);
	return !walk->memory.is_refused;
}

struct hrs_interp_stack walks_unread(const struct interpreted_process *process)
{
	struct hrs_description description = runtime_describe(&process->instance, 0);

	return (struct hrs_interp_stack){ .size = sizeof(struct hrs_interp_stack),
					  .cookie = { description.cookie[0],
						      description.cookie[1] },
					  .outcome = HRS_INTERP_CUT };
}

void walks_note_sent(struct walks *walks, const struct hrs_interp_stack *section, u64 time_ns)
{
	hrs_remember_section(&walks->sent, section, time_ns);
}
