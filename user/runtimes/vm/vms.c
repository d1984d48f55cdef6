// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/vm/vms.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "runtimes/vm/symbols.h"
#include "runtimes/vm/vm.h"
#include "runtimes/x86/code_path.h"

#define LARGEST_STORE (48U << 20)
#define MAX_REMEMBERED_FILES 65536
#define UNUSED_FOR_NS (60 * NS_PER_SEC)
#define QUIET_AFTER_NS NS_PER_SEC
#define SHORTEST_DELAY_MS 15
#define LONGEST_DELAY_MS 100
/* A process that ends takes the names of its unread samples with it: at most this part of its time. */
#define DELAYS_IN_A_STEADY_RUN 32

extern const struct vm_kind hotspot_kind, v8_kind;
static const struct vm_kind *const kinds[] = { &hotspot_kind, &v8_kind };

struct vms {
	struct map builds, other_files; /* by the binary's index */
	ARRAY(struct vm *) all;
	struct path_reader *paths; /* or NULL */
	struct vm_walk walk;
	u64 nr_stores;
	u64 used_ns, learnt_ns; /* the latest of any VM */
	struct map said; /* warnings, by their hashes */
	ARRAY(char *) warnings;
};

struct vms *vms_create(void)
{
	return xcalloc(1, sizeof(struct vms));
}

static void free_build(struct vm_build *build)
{
	if (build->layout && build->kind->free_layout)
		build->kind->free_layout(build->layout);
	free(build->layout);
	free(build->path);
	array_free(&build->segments);
	array_free(&build->collector);
	array_free(&build->compiler);
	free(build);
}

static bool free_heap_if_stale(void *before_ns, const struct map_slot *slot)
{
	struct epochs *epochs = slot->pointer;

	if (epochs->looked_ns >= *(u64 *)before_ns)
		return false;
	array_free(&epochs->recent);
	free(epochs);
	return true;
}

static void free_vm(struct vm *vm)
{
	if (vm->build->kind->free_state)
		vm->build->kind->free_state(vm->state);
	if (vm->memory)
		memory_close(vm->memory);
	map_remove_if(&vm->heaps, free_heap_if_stale, &(u64){ UINT64_MAX });
	map_free(&vm->heaps);
	store_free(&vm->store);
	free(vm->memory);
	free(vm->state);
	free(vm);
}

void vms_destroy(struct vms *vms)
{
	if (!vms)
		return;
	array_for_each(vm, &vms->all)
		free_vm(*vm);
	array_free(&vms->all);
	map_for_each(slot, &vms->builds)
		free_build(slot->pointer);
	map_free(&vms->builds);
	map_free(&vms->other_files);
	map_free(&vms->said);
	array_for_each(warning, &vms->warnings)
		free(*warning);
	array_free(&vms->warnings);
	path_reader_destroy(vms->paths);
	free(vms);
}

void vm_warn(struct vm *vm, const char *why)
{
	char *text = xasprintf("%s (%s) shows native frames only: %s", vm->build->title,
			       vm->build->path, why);
	u64 key = hash_bytes(text, strlen(text));

	if (map_get(&vm->set->said, key)) {
		free(text);
		return;
	}
	map_set(&vm->set->said, key, 1);
	array_push(&vm->set->warnings, text);
}

char *vms_take_warning(struct vms *vms)
{
	return vms->warnings.count ? vms->warnings.items[--vms->warnings.count] : NULL;
}

static void mark_role_pages(struct vm_build *build, const struct extents *extents)
{
	array_for_each(extent, extents) {
		u64 pages = (extent->end - extent->start) / ROLE_PAGE_BYTES + 2;

		for (u64 i = 0; i < pages && i < ROLE_PAGES; i++)
			build->may_have_role[role_page(extent->start + i * ROLE_PAGE_BYTES)] = true;
	}
}

static struct vm_build *recognise(struct binary *binary)
{
	Elf *elf = binary->dso.kind == DSO_FILE && binary_load(binary) && !binary->is_32_bit ?
			   binary_open_elf(binary) :
			   NULL;
	struct vm_build build = { .binary = binary->index };
	struct image image;

	if (!elf)
		return NULL;
	image_init(&image, elf);
	for (size_t i = 0; i < ARRAY_SIZE(kinds) && !build.kind; i++)
		build.kind = kinds[i]->recognise(&image, binary, &build) ? kinds[i] : NULL;
	if (build.kind) {
		elf_code_segments(elf, &build.segments);
		mark_role_pages(&build, &build.collector);
		mark_role_pages(&build, &build.compiler);
		build.path = xstrdup(binary->dso.path);
		binary_release_pages(binary);
	}
	elf_end(elf);
	return build.kind ? xmemdup(&build, sizeof(build)) : NULL;
}

static struct vm_build *build_of(struct vms *vms, struct binary *binary)
{
	struct vm_build *build;

	if (!binary || map_get(&vms->other_files, binary->index))
		return NULL;
	build = map_get_pointer(&vms->builds, binary->index) ?: recognise(binary);
	if (build) {
		map_set_pointer(&vms->builds, binary->index, build);
		return build;
	}
	if (vms->other_files.count == MAX_REMEMBERED_FILES)
		map_free(&vms->other_files);
	map_set(&vms->other_files, binary->index, 1);
	return NULL;
}

static bool take_frames(struct own_unwinder *unwinder, struct unwinding *unwinding,
			struct frame *frame, struct unwind_state *state, struct unwound *stack,
			enum step *step)
{
	struct vm *vm = (struct vm *)unwinder;
	struct vm_walk *walk = &vm->set->walk;

	if (state->abi != &abi_x86_64 || !vm->build->kind->owns(vm, frame))
		return false;
	walk->has_native_leaf |= !walk->stack && !frame->is_exact;
	walk->unwinding = unwinding;
	walk->state = state;
	walk->frame = frame;
	walk->stack = stack;
	walk_move(walk, frame->address + !frame->is_exact, walk_register(walk, DWARF_SP),
		  walk_register(walk, DWARF_BP));
	walk->is_exact = frame->is_exact;
	state->read_outside = false;
	*step = vm->build->kind->unwind(walk);
	vm->set->used_ns = vm->used_ns = max_u64(vm->used_ns, unwinding->time_ns);
	vm->set->learnt_ns = max_u64(vm->set->learnt_ns, vm->learnt_ns);
	return true;
}

/* A mapping begins at a page, which may lie before its segment. */
static bool find_bias(const struct vm_build *build, const struct mapping *mapping, u64 *bias)
{
	array_for_each(segment, &build->segments) {
		*bias = mapping->start - mapping->offset - (segment->address - segment->offset);
		if (mapping->offset < segment->offset + segment->size &&
		    segment->offset < mapping->offset + (mapping->end - mapping->start))
			return true;
	}
	return false;
}

/* Finds the one that vms_meet() has added, if it is the same. */
static struct vm *add_vm(struct vms *vms, u32 pid, const struct mapping *mapping)
{
	struct vm_build *build = build_of(vms, mapping->binary);
	struct vm *vm;
	u64 bias;

	if (!build || !find_bias(build, mapping, &bias))
		return NULL;
	array_for_each(met, &vms->all) {
		if (!(*met)->space_serial && (*met)->pid == pid && (*met)->build == build &&
		    (*met)->load_bias == bias)
			return *met;
	}
	vm = xmemdup(&(struct vm){ { .take = take_frames },
				   vms,
				   build,
				   pid,
				   .load_bias = bias,
				   .state = xcalloc(1, build->kind->state_size),
				   .used_ns = monotonic_ns() },
		     sizeof(*vm));
	array_push(&vms->all, vm);
	if (build->problem)
		vm_warn(vm, build->problem);
	return vm;
}

static void examine(struct vms *vms, struct address_space *space, const struct mapping *mapping)
{
	struct vm *vm = add_vm(vms, space->pid, mapping);

	if (!vm)
		return;
	vm->space_serial = space->serial;
	space->unwinder = &vm->unwinder;
	/* A short script's first samples should not wait for a slow read. */
	vms->used_ns = vms->learnt_ns = monotonic_ns();
}

static bool is_suspect(const char *path)
{
	const char *name = text_basename(path);

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(kinds[i]->files) && kinds[i]->files[j]; j++) {
			if (text_after(name, kinds[i]->files[j]))
				return true;
		}
	}
	return false;
}

void vms_note_mapping(struct vms *vms, struct address_space *space, const struct mapping *mapping)
{
	if (space && !space->unwinder && mapping->binary && is_suspect(mapping->binary->dso.path))
		examine(vms, space, mapping);
}

void vms_note_stack(struct vms *vms, struct address_space *space, const struct unwound *stack)
{
	for (u32 i = 0; i < stack->depth && !space->unwinder; i++) {
		if (stack->ranges[i] && (!i || stack->ranges[i] != stack->ranges[i - 1]))
			examine(vms, space, &stack->ranges[i]->mapping);
	}
}

static void open_memory(struct vm *vm, u32 tid)
{
	int failure;

	vm->memory = xcalloc(1, sizeof(*vm->memory));
	failure = memory_open(vm->memory, vm->pid);
	/* The first thread may have ended before the others. */
	if (failure == ESRCH && tid != vm->pid)
		failure = memory_open(vm->memory, tid);
	vm->is_refused = failure == EACCES || failure == EPERM;
	if (vm->is_refused)
		vm_warn(vm,
			"reading its memory takes the right to trace it; record with sudo, or start it as the command");
	else if (failure && failure != ENOENT && failure != ESRCH)
		vm_warn(vm, strerror(failure));
	if (!failure && !vm->build->problem)
		vm->unwinder.jit_hint =
			"this code was freed or moved, or its process ended, before it could be read; or it is WebAssembly";
}

struct meeting {
	struct vms *vms;
	struct binaries *binaries;
};

static void meet_mapping(void *context, const struct mapping_report *report)
{
	const struct meeting *meeting = context;
	struct mapping mapping = { report->start, report->end, .offset = report->offset };
	struct vm *vm;

	if (!is_suspect(report->path))
		return;
	mapping.binary = binaries_get(meeting->binaries, report);
	vm = add_vm(meeting->vms, report->pid, &mapping);
	if (!vm || vm->memory)
		return;
	open_memory(vm, report->pid);
	if (vm->build->kind->meet)
		vm->build->kind->meet(vm);
	meeting->vms->used_ns = meeting->vms->learnt_ns = monotonic_ns();
}

void vms_meet(struct vms *vms, struct binaries *binaries, const struct pid_list *pids)
{
	array_for_each(pid, pids)
		procfs_read_mappings(*pid, meet_mapping, &(struct meeting){ vms, binaries });
}

const struct vm_walk *vm_begin_sample(struct vm *vm, u32 tid)
{
	struct vms *vms = vm->set;

	if (unlikely(!vms->paths))
		vms->paths = path_reader_create();
	if (unlikely(!vm->memory))
		open_memory(vm, tid);
	vm->memory->spent = 0;
	if (unlikely(store_size(&vm->store) > LARGEST_STORE))
		store_free(&vm->store);
	if (unlikely(!vm->store.number))
		vm->store.number = ++vms->nr_stores;
	vms->walk = (struct vm_walk){ vm, vms->paths, .tid = tid };
	return &vms->walk;
}

u32 vms_wanted_delay_ms(const struct vms *vms)
{
	u64 now = vms->used_ns ? monotonic_ns() : 0;

	if (!now || now > vms->used_ns + QUIET_AFTER_NS)
		return 0;
	return min_u64(max_u64(earlier_by(now, vms->learnt_ns) / DELAYS_IN_A_STEADY_RUN / NS_PER_MS,
			       SHORTEST_DELAY_MS),
		       LONGEST_DELAY_MS);
}

static bool has_space(const struct vm *vm, const struct processes *processes)
{
	const struct address_space *space = map_get_pointer(&processes->by_pid, vm->pid);

	while (space && space->serial != vm->space_serial)
		space = space->earlier;
	return space;
}

static bool free_build_if_stale(void *before_ns, const struct map_slot *slot)
{
	struct vm_build *build = slot->pointer;

	if (build->used_ns >= *(u64 *)before_ns)
		return false;
	free_build(build);
	return true;
}

void vms_collect(struct vms *vms, const struct processes *processes)
{
	u64 now = monotonic_ns(), stale_ns = earlier_by(now, UNUSED_FOR_NS);
	size_t kept = 0;

	array_for_each(item, &vms->all) {
		struct vm *vm = *item;

		if (vm->space_serial ? !has_space(vm, processes) : vm->used_ns < stale_ns) {
			free_vm(vm);
			continue;
		}
		if (vm->used_ns < stale_ns)
			store_free(&vm->store);
		/* So that the epoch of a sample after a pause is known, and heaps that have ended are seen to. */
		map_for_each(slot, &vm->heaps) {
			struct epochs *epochs = slot->pointer;

			if (!epochs->has_ended)
				epochs_look(epochs, vm->memory);
		}
		map_remove_if(&vm->heaps, free_heap_if_stale, &stale_ns);
		vm->build->used_ns = now;
		vms->all.items[kept++] = vm;
	}
	vms->all.count = kept;
	map_remove_if(&vms->builds, free_build_if_stale, &stale_ns);
}
