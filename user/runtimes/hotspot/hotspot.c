// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/hotspot/hotspot.h"

#include "base/clock.h"
#include "process/thread_stat.h"
#include "runtimes/vm/symbols.h"
#include "runtimes/vm/vms.h"

#define TRY_EVERY_NS (5 * NS_PER_MS)
#define LONGEST_COMMAND (128U << 10)

static bool read_code_heaps(struct vm *vm, const struct hotspot_tables *tables)
{
	struct vm_memory *memory = vm->memory;
	struct hotspot *jvm = vm->state;
	u64 list = memory_word(memory, tables->code_heaps + vm->load_bias);
	u64 items = memory_word(memory, list + tables->list_items);

	jvm->nr_heaps = min_u64(memory_int(memory, list + tables->list_length), MAX_CODE_HEAPS);
	for (u32 i = 0; i < jvm->nr_heaps; i++) {
		u64 heap = memory_word(memory, items + 8 * i), space = heap + tables->heap_memory;

		jvm->heaps[i] = (struct code_heap){
			{ memory_word(memory, space + tables->space_low),
			  memory_word(memory, space + tables->space_high) },
			memory_word(memory, heap + tables->heap_map + tables->space_low),
			memory_int(memory, heap + tables->heap_shift) & 15,
		};
	}
	jvm->code_cache = (struct extent){ memory_word(memory, tables->code_low + vm->load_bias),
					   memory_word(memory, tables->code_high + vm->load_bias) };
	jvm->call_stub_return = memory_word(memory, tables->call_stub_return + vm->load_bias);
	return jvm->nr_heaps && jvm->call_stub_return && !memory->has_failed;
}

/*
 * Classes and code are freed only after a collection has begun to unload, and in 17 after a pass of
 * the sweeper. A stripped libjvm tells only of collections of any kind.
 */
static bool find_counters(struct vm *vm, const struct hotspot_layout *layout)
{
	struct epochs *epochs = vm_heap(vm, 0);
	u64 heap = memory_word(vm->memory, layout->tables.collected_heap + vm->load_bias);

	epochs->counter_size = sizeof(u32);
	epochs->counters[0] = layout->unloadings ? layout->unloadings + vm->load_bias :
			      heap		 ? heap + layout->tables.heap_collections :
						   0;
	epochs->counters[1] = layout->sweeps ? layout->sweeps + vm->load_bias : 0;
	return epochs->counters[0] && epochs_look(epochs, vm->memory);
}

static void get_ready(struct vm *vm)
{
	const struct hotspot_layout *layout = vm->build->layout;
	struct hotspot *jvm = vm->state;

	if (vm->memory->is_gone || vm->build->problem || monotonic_ns() < jvm->next_try_ns)
		return;
	if (!hotspot_read_layout(vm)) {
		jvm->next_try_ns = monotonic_ns() + TRY_EVERY_NS;
		return;
	}
	if (vm->build->problem) {
		vm->unwinder.jit_hint = NULL;
		vm_warn(vm, vm->build->problem);
		return;
	}
	memory_refresh(vm->memory);
	jvm->version = layout->version;
	if (read_code_heaps(vm, &layout->tables) && find_counters(vm, layout))
		jvm->tables = &layout->tables;
}

static bool file_has_flag(u32 pid, const char *name)
{
	static const char flag[] = "-XX:+PreserveFramePointer";
	char *text = xcalloc(1, LONGEST_COMMAND);
	bool has_flag = thread_read_file(pid, name, text, LONGEST_COMMAND) &&
			memmem(text, LONGEST_COMMAND, flag, strlen(flag));

	free(text);
	return has_flag;
}

/* Without the flag, bp may be that of any outer frame, and following it would skip the rest. */
static bool keeps_frame_pointers(struct vm *vm)
{
	struct hotspot *jvm = vm->state;

	if (!jvm->keeps_frame_pointers)
		jvm->keeps_frame_pointers =
			file_has_flag(vm->pid, "cmdline") || file_has_flag(vm->pid, "environ") ? 1 :
												 -1;
	return jvm->keeps_frame_pointers > 0;
}

static bool owns(struct vm *vm, const struct frame *frame)
{
	struct hotspot *jvm = vm->state;

	if (likely(frame->file) || !frame_is(frame, FRAME_GENERATED))
		return false;
	if (unlikely(!jvm->tables))
		get_ready(vm);
	/* It is asked at once, since that cannot be done once the process has ended. */
	if (keeps_frame_pointers(vm) && (!jvm->tables || vm->memory->is_gone))
		return false;
	return !jvm->tables || extent_holds(jvm->code_cache, frame->address);
}

static enum thread_role role_of(const char *comm)
{
	static const char *const collectors[] = { "GC Thread#",
						  "G1 Main Marker",
						  "G1 Conc#",
						  "G1 Refine#",
						  "G1 Service",
						  "ZWorker",
						  "ZDriver",
						  "ZDirector",
						  "ZUncommitter",
						  "ZUnmapper",
						  "XWorker",
						  "XDriver",
						  "XDirector",
						  "XUncommitter",
						  "XUnmapper",
						  "Shenandoah ",
						  NULL };
	static const char *const compilers[] = { "C1 CompilerThre", "C2 CompilerThre",
						 "JVMCI CompilerT", "JVMCI-native Co", NULL };

	return text_begins_with_any(comm, collectors) ? ROLE_COLLECTOR :
	       text_begins_with_any(comm, compilers)  ? ROLE_COMPILER :
							ROLE_NONE;
}

static bool name_thread(struct vm *vm, u32 tid, const char *comm, char name[VM_NAME_BYTES])
{
	struct hotspot *jvm = vm->state;

	if (!jvm->tables)
		get_ready(vm);
	return jvm->tables && hotspot_name_thread(vm, tid, comm, name);
}

static void free_state(void *state)
{
	struct hotspot *jvm = state;

	array_free(&jvm->codelets);
	map_free(&jvm->java_threads);
}

const struct vm_kind hotspot_kind = {
	.files = { "libjvm.so" },
	.state_size = sizeof(struct hotspot),
	.recognise = hotspot_recognise,
	.owns = owns,
	.unwind = hotspot_unwind,
	.meet = get_ready,
	.role_of = role_of,
	.name_thread = name_thread,
	.free_state = free_state,
};
