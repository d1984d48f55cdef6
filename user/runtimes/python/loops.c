// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/python/loops.h"

#define MAX_THREADS 4096
#define MAX_LOOPS 4096

/* From 3.12 on, a child clears it. Before, a holder has it with the PID that it is good for. */
static u64 running_loop(const struct loops *loops, u64 thread, u32 pid)
{
	struct heap *heap = loops->heap;
	u64 dict, found, holder[2];

	if (loops->in_thread)
		return memory_word(heap->memory, thread + loops->in_thread);
	dict = memory_word(heap->memory, thread + heap->awaits->thread_dict);
	found = dict ? heap_item(heap, dict, "__asyncio_running_event_loop__") : 0;
	if (!found || strcmp(heap_type_of(heap, found)->name, "_RunningLoopHolder") != 0)
		return found;
	if (!memory_read(heap->memory, found + heap_first_member(heap), holder, sizeof(holder)))
		return 0;
	return (u32)holder[1] == pid ? holder[0] : 0;
}

static void look_at_threads(struct loops *loops, u64 interpreter, u32 pid)
{
	const struct heap *heap = loops->heap;
	u64 thread = memory_word(heap->memory, interpreter + heap->layout->interpreter_threads);

	if (loops->seen.count > MAX_LOOPS)
		map_free(&loops->seen);
	for (u32 i = 0; thread && i < MAX_THREADS; i++) {
		u64 loop = running_loop(loops, thread, pid);

		if (loop)
			map_set(&loops->seen, loop, true);
		thread = memory_word(heap->memory, thread + heap->layout->thread_next);
	}
	loops->are_fresh = true;
}

bool loop_has_run(struct loops *loops, u64 interpreter, u32 pid, u64 loop)
{
	if (!map_get(&loops->seen, loop) && !loops->are_fresh)
		look_at_threads(loops, interpreter, pid);
	return map_get(&loops->seen, loop);
}
