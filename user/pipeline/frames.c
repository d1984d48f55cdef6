// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/frames.h"

#include "pipeline/jit_frames.h"
#include "pipeline/naming.h"
#include "process/target_file.h"

/* What an address in a module or a BPF program last turned out to be. */
struct loadable_frame {
	u64 changes, from_ns, until_ns;
	u32 frame;
};

struct frames {
	struct writer *writer;
	struct naming *naming;
	struct jit_frames jit;
	struct map by_binary;
	u32 unknown; /* plus 1, as is hidden_kernel */

	struct running_kernel *running;
	struct origin *kernel, *bpf;
	u32 hidden_kernel;
	struct map loadable_frames;
};

struct frames *frames_create(struct writer *writer, struct running_kernel *kernel,
			     const struct naming_options *options)
{
	struct frames *frames = xcalloc(1, sizeof(*frames));

	frames->writer = frames->jit.writer = writer;
	frames->running = kernel;
	frames->naming = naming_create(writer, options);
	return frames;
}

void frames_finish(struct frames *frames)
{
	jit_frames_finish(&frames->jit);
	naming_finish(frames->naming);
}

void frames_destroy(struct frames *frames)
{
	if (!frames)
		return;
	naming_destroy(frames->naming);
	jit_frames_free(&frames->jit);
	map_for_each(slot, &frames->loadable_frames)
		free(slot->pointer);
	map_free(&frames->loadable_frames);
	map_free(&frames->by_binary);
	free(frames);
}

static struct origin *add_origin(struct frames *frames, const struct module *module)
{
	struct origin *origin = xcalloc(1, sizeof(*origin));

	origin->module = *module;
	origin->module.path = xstrdup(module->path);
	origin->number = writer_add_module(frames->writer, module);
	naming_add_origin(frames->naming, origin);
	return origin;
}

static u32 frame_in(struct frames *frames, struct origin *origin, u64 address, u64 time_ns)
{
	u64 known = map_get(&origin->frame_at, address);

	if (known)
		return known - 1;

	u32 frame = writer_add_frame(frames->writer, origin->number, address);

	map_set(&origin->frame_at, address, frame + 1ULL);
	naming_add_frame(frames->naming, origin, (struct frame_job){ address, time_ns, frame });
	return frame;
}

/* One frame stands for all the addresses of a module that will never have names. */
static u32 nameless_frame(struct frames *frames, u32 *kept, const struct module *module,
			  const char *hint)
{
	if (!*kept) {
		u32 number = writer_add_module(frames->writer, module);

		writer_hint_module(frames->writer, number, hint);
		*kept = writer_add_frame(frames->writer, number, 0) + 1;
	}
	return *kept - 1;
}

static struct origin *origin_of_binary(struct frames *frames, struct binary *binary)
{
	struct origin *origin = map_get_pointer(&frames->by_binary, binary->index);

	if (origin)
		return origin;

	struct module module = { .kind = binary->module.kind, .path = binary->module.path };

	origin = add_origin(frames, binary_load(binary) ? &binary->module : &module);
	origin->binary = binary;
	map_set_pointer(&frames->by_binary, binary->index, origin);
	return origin;
}

struct frame_ref frames_user(struct frames *frames, const struct process_image *process,
			     const struct mapping *mapping, u64 address, u64 time_ns)
{
	static const struct module unknown = { .kind = MODULE_UNKNOWN, .path = "[unknown]" };

	if (!mapping)
		return (struct frame_ref){ nameless_frame(
						   frames, &frames->unknown, &unknown,
						   "these addresses lay in no known mapping"),
					   false };
	if (!mapping->binary || binary_is_generated_code(mapping->binary))
		return (struct frame_ref){ jit_frames_get(&frames->jit, process, address, time_ns),
					   false };
	return (struct frame_ref){ frame_in(frames, origin_of_binary(frames, mapping->binary),
					    address - mapping->start + mapping->offset, time_ns),
				   true };
}

/* The owner is "" for the kernel itself. */
static struct origin *add_kernel_origin(struct frames *frames, const char *owner, u64 loaded_ns)
{
	char *path = xasprintf("[%s]", *owner ? owner : "kernel");
	struct module module = { .kind = MODULE_KERNEL, .path = path };

	kernel_read_build_id(*owner ? owner : NULL, &module);

	struct origin *origin = add_origin(frames, &module);

	origin->kallsyms = frames->running->kallsyms;
	origin->owner = xstrdup(owner);
	origin->loaded_ns = loaded_ns;
	free(path);
	return origin;
}

static struct origin *kept_kernel_origin(struct frames *frames, struct origin **kept,
					 const char *owner)
{
	if (!*kept)
		*kept = add_kernel_origin(frames, owner, 0);
	return *kept;
}

/* A program's name came with its arrival, and one frame at its start stands for all of it. */
static u32 program_frame(struct frames *frames, struct kernel_range *program)
{
	if (!program->frame) {
		u32 module = kept_kernel_origin(frames, &frames->bpf, "bpf")->number;

		program->frame = writer_add_frame(frames->writer, module, program->start) + 1;
		if (program->name)
			writer_name_frame(frames->writer, program->frame - 1,
					  &(struct location){ .name = program->name }, 1);
	}
	return program->frame - 1;
}

static struct loadable_frame resolve_loadable(struct frames *frames, u64 address, u64 time_ns)
{
	bool ambiguous;
	struct kernel_range *range =
		kernel_code_find(&frames->running->code, address, time_ns, &ambiguous);
	struct loadable_frame result = { frames->running->code.changes, time_ns,
					 range ? range->until_ns : UINT64_MAX, 0 };
	struct origin *origin;

	if (ambiguous) {
		/* The kernel's own image has no name for it. */
		result.until_ns = time_ns;
		origin = kept_kernel_origin(frames, &frames->kernel, "");
	} else if (!range) {
		origin = kept_kernel_origin(frames, &frames->bpf, "bpf");
	} else if (range->is_module) {
		if (!range->user)
			range->user = add_kernel_origin(
				frames, range->name,
				range->from_ns ? frames->running->code.checked_ns : 0);
		origin = range->user;
	} else {
		result.frame = program_frame(frames, range);
		return result;
	}

	bool is_first = !origin->frame_at.count;

	result.frame = frame_in(frames, origin, address, time_ns);
	/* A module's symbols go when it does. */
	if (is_first && range)
		naming_hurry(frames->naming);
	return result;
}

static u32 loadable_frame(struct frames *frames, u64 address, u64 time_ns)
{
	struct loadable_frame *known = map_get_pointer(&frames->loadable_frames, address);

	kernel_code_update(&frames->running->code, time_ns);
	if (!known) {
		known = xcalloc(1, sizeof(*known));
		map_set_pointer(&frames->loadable_frames, address, known);
	}
	if (known->changes != frames->running->code.changes || time_ns < known->from_ns ||
	    time_ns >= known->until_ns)
		*known = resolve_loadable(frames, address, time_ns);
	return known->frame;
}

struct frame_ref frames_kernel(struct frames *frames, u64 address, u64 time_ns)
{
	static const struct module hidden = { .kind = MODULE_KERNEL, .path = "[kernel]" };
	struct kallsyms *kallsyms = running_kernel_symbols(frames->running);

	if (!kallsyms)
		return (struct frame_ref){
			nameless_frame(
				frames, &frames->hidden_kernel, &hidden,
				"its addresses are hidden; run sysctl kernel.kptr_restrict=1 and record again"),
			true
		};
	if (kallsyms_is_loadable(kallsyms, address))
		return (struct frame_ref){ loadable_frame(frames, address, time_ns), false };
	return (struct frame_ref){ frame_in(frames, kept_kernel_origin(frames, &frames->kernel, ""),
					    address, time_ns),
				   true };
}

const char *frames_kernel_function(struct frames *frames, u64 address)
{
	struct kallsyms *kallsyms = running_kernel_symbols(frames->running);
	struct kernel_symbol symbol;

	if (!kallsyms)
		return NULL;
	if (kallsyms_is_busy(kallsyms))
		naming_hurry(frames->naming);
	return kallsyms_find(kallsyms, address, 0, NULL, &symbol) ? symbol.name : NULL;
}

void frames_kernel_code_changed(struct frames *frames, u64 address, u32 size, const char *name,
				u64 time_ns)
{
	kernel_code_note_program(&frames->running->code, address, size, name, time_ns);
}

u64 frames_mark(struct frames *frames)
{
	jit_frames_mark(&frames->jit);
	return naming_mark(frames->naming);
}

bool frames_have_names(struct frames *frames, u64 mark)
{
	return jit_frames_have_names(&frames->jit) && naming_has_reached(frames->naming, mark);
}

void frames_retire_binary(struct frames *frames, struct binary *binary)
{
	struct origin *origin = map_get_pointer(&frames->by_binary, binary->index);

	map_remove(&frames->by_binary, binary->index);
	if (origin)
		naming_retire_origin(frames->naming, origin);
	else
		binary_destroy(binary);
}

void frames_forget_process(struct frames *frames, u32 pid)
{
	jit_frames_forget(&frames->jit, pid);
	if (target_process_ended(pid))
		naming_tidy_roots(frames->naming);
}
