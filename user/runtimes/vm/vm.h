/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "runtimes/image.h"
#include "runtimes/vm/epochs.h"
#include "runtimes/vm/store.h"
#include "unwind/own_unwinder.h"

/*
 * A virtual machine runs its programs on the native stack, in code that it generates. Its frames are
 * in the sample's copy of that stack, and what they mean is read from the live process afterwards.
 *
 * As with interpreters there are three lifetimes: a kind lasts for ever, a build is what is known
 * of one file, and a vm is that file in one process.
 */
struct path_reader;
struct vm;
struct vm_build;
struct vm_walk;

enum thread_role {
	ROLE_NONE,
	ROLE_COLLECTOR,
	ROLE_COMPILER,
};

#define VM_NAME_BYTES 1025

struct vm_kind {
	const char *files[2]; /* how the names of its files begin */
	size_t state_size; /* of what it keeps for each process, which starts as zeroes */
	/* False if the file is not of this kind. It may set the build's problem. */
	bool (*recognise)(const struct image *image, struct binary *binary, struct vm_build *build);
	/* Whether a frame is one of its own. The process's memory is open, unless that failed. */
	bool (*owns)(struct vm *vm, const struct frame *frame);
	/* Adds that frame and its callers to the walk's stack, for as long as they are its own. */
	enum step (*unwind)(struct vm_walk *walk);

	/* The rest may be NULL. */
	/* Takes a first look at a process's epochs, before any sample. */
	void (*meet)(struct vm *vm);
	enum thread_role (*role_of)(const char *comm);
	/* The whole name of a thread, of which the kernel has the start. */
	bool (*name_thread)(struct vm *vm, u32 tid, const char *comm, char name[VM_NAME_BYTES]);
	void (*free_layout)(void *layout);
	void (*free_state)(void *state);
};

#define ROLE_PAGES 1024
#define ROLE_PAGE_BYTES 4096

static inline u32 role_page(u64 address)
{
	return address / ROLE_PAGE_BYTES % ROLE_PAGES;
}

struct vm_build {
	const struct vm_kind *kind;
	char title[48]; /* the runtime and its version, for messages */
	const char *problem; /* why its frames cannot be named, as a clause; or NULL */
	void *layout; /* the kind's own, from malloc() */
	u32 binary; /* its index */
	char *path;
	struct code_segments segments;
	/* Functions of which one is on the stack of such work, by the addresses it was linked for. */
	struct extents collector, compiler;
	bool may_have_role[ROLE_PAGES]; /* by role_page(): whether one of those is in such a page */
	u64 used_ns;
};

struct vm {
	struct own_unwinder unwinder;
	struct vms *set;
	struct vm_build *build;
	u32 pid;
	u64 space_serial; /* 0 until its address space is known */
	u64 load_bias;
	struct vm_memory *memory; /* NULL until the first sample */
	bool is_refused; /* we may not read its memory */
	void *state;
	struct vm_store store;
	struct map heaps; /* struct epochs, by the kind's own keys */
	u32 nr_heaps;
	u64 used_ns; /* when its latest sample was unwound */
	u64 learnt_ns; /* when it last had a new object */
};

/* Its counters are zeroes at first. */
struct epochs *vm_heap(struct vm *vm, u64 key);

/* No address has this top byte. The rest of such a frame is a struct vm_location *, or 0 for none. */
#define VM_FRAME_SHIFT 56
#define VM_FRAME (0x80ULL << VM_FRAME_SHIFT)

/* The unwinding of one sample through a VM's frames. */
struct vm_walk {
	struct vm *vm;
	struct path_reader *paths;
	u32 tid;
	/* The heap of the frames so far, or NULL. */
	struct epochs *epochs;
	struct moment moment;
	u64 salt; /* changes with whatever could give an address another meaning; 0 if that is not known */
	enum cut cut; /* why the VM's own step failed, if one did */
	bool has_native_leaf; /* the innermost of its frames has called other code */

	struct unwinding *unwinding;
	struct unwind_state *state;
	struct frame *frame; /* the first of a run; afterwards, the native one that follows it */
	struct unwound *stack;
	/* The frame in hand. */
	u64 pc, sp, bp;
	bool is_exact;
};

void walk_enter_heap(struct vm_walk *walk, struct epochs *epochs);

static inline bool walk_is_full(const struct vm_walk *walk)
{
	return walk->stack->depth == walk->stack->max_depth;
}

static inline void walk_add(struct vm_walk *walk, u64 frame, struct code_range *range)
{
	if (walk_is_full(walk))
		return;
	walk->stack->ranges[walk->stack->depth] = range;
	walk->stack->frames[walk->stack->depth++] = frame;
}

/* NULL stands for a function that has no name, and no generated code of its own either. */
static inline void walk_add_location(struct vm_walk *walk, struct vm_location *location)
{
	walk_add(walk, VM_FRAME | (uintptr_t)location, NULL);
}

static inline void walk_add_locations(struct vm_walk *walk, struct vm_locations locations)
{
	for (u32 i = 0; i < locations.count; i++)
		walk_add_location(walk, locations.items[i]);
}

/* The frame in hand, as any other code: a file or a perf map may have a name for it. */
static inline void walk_add_address(struct vm_walk *walk)
{
	walk_add(walk, walk->pc - !walk->is_exact, NULL);
}

/* A word of the copied stack, or 0. */
static inline u64 walk_word(struct vm_walk *walk, u64 address)
{
	u64 word;

	return unwind_state_load(walk->state, address, &word) ? word : 0;
}

/* A register of the first frame of the run, or 0. */
static inline u64 walk_register(const struct vm_walk *walk, u8 number)
{
	u64 value;

	return unwind_state_get(walk->state, number, &value) ? value : 0;
}

static inline void walk_move(struct vm_walk *walk, u64 pc, u64 sp, u64 bp)
{
	walk->pc = pc;
	walk->sp = sp;
	walk->bp = bp;
	walk->is_exact = false;
}

/* Moves to the caller of the frame at bp. */
static inline bool walk_follow_bp(struct vm_walk *walk)
{
	u64 bp = walk->bp;

	if (bp < walk->sp || bp % 8)
		return false;
	walk_move(walk, walk_word(walk, bp + 8), bp + 16, walk_word(walk, bp));
	return walk->pc;
}

/* Hands the frame in hand, which is native, back to the ordinary rules. */
enum step walk_leave(struct vm_walk *walk);
enum step walk_cut(struct vm_walk *walk);
