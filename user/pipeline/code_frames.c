// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/code_frames.h"

#include <string.h>

#define EPOCH_SHIFT 36
#define CACHE_SIZE (sizeof(struct cached_code_frame) << CODE_FRAME_CACHE_BITS)
/* A program that keeps making functions in one file gets a fresh module for it now and then. */
#define MOST_FRAMES_A_FILE 65536

struct source_file {
	u32 module;
	u32 epoch; /* of its latest use */
	struct map frames; /* by the hash of name and line, plus 1 */
};

void code_frames_init(struct code_frames *frames, struct writer *writer)
{
	*frames = (struct code_frames){ .writer = writer, .cache = xcalloc(1, CACHE_SIZE) };
}

static void free_file(struct source_file *file)
{
	map_free(&file->frames);
	free(file);
}

void code_frames_deinit(struct code_frames *frames)
{
	map_for_each(slot, &frames->files)
		free_file(slot->pointer);
	map_free(&frames->files);
	free(frames->cache);
}

static struct source_file *file_at(struct code_frames *frames, const char *path)
{
	u64 key = hash_bytes(path, strlen(path));
	struct source_file *file = map_get_pointer(&frames->files, key);

	if (!file) {
		file = xcalloc(1, sizeof(*file));
		file->module = writer_add_module(
			frames->writer,
			&(struct module){ .kind = MODULE_INTERPRETED, .path = path });
		map_set_pointer(&frames->files, key, file);
	}
	file->epoch = frames->epoch;
	return file;
}

static u32 frame_at(struct code_frames *frames, const struct code *code, u32 line)
{
	struct source_file *file = file_at(frames, code->file);
	u64 key = hash_u64(hash_bytes(code->name, strlen(code->name))) + line;
	u64 known = map_get(&file->frames, key);
	u32 frame;

	if (known)
		return known - 1;
	frame = writer_add_frame(frames->writer, file->module, line);
	writer_name_frame(
		frames->writer, frame,
		&(struct location){ .name = code->name, .file = code->file, .line = line }, 1);
	map_set(&file->frames, key, frame + 1ULL);
	return frame;
}

u32 code_frames_look_up(struct code_frames *frames, const struct codes *codes,
			const struct runtime *runtime, const struct hrs_chain_frame *frame)
{
	const struct code *code = codes_find(codes, frame->code);
	u32 number = CODE_FRAME_HIDDEN;

	if (!code)
		return CODE_FRAME_UNKNOWN;
	if (!code->is_hidden)
		number = frame_at(frames, code,
				  runtime->language->line_at(runtime, code, frame->position));
	*code_frames_slot(frames, frame) =
		(struct cached_code_frame){ frame->code, frame->position, number };
	return number;
}

static bool free_if_stale(void *context, const struct map_slot *slot)
{
	struct source_file *file = slot->pointer;
	struct code_frames *frames = context;

	if (file->epoch == frames->epoch && file->frames.count <= MOST_FRAMES_A_FILE)
		return false;
	writer_forget_module(frames->writer, file->module);
	free_file(file);
	return true;
}

void code_frames_collect(struct code_frames *frames, u64 horizon_ns)
{
	u32 epoch = horizon_ns >> EPOCH_SHIFT;

	if (epoch <= frames->epoch)
		return;
	/* This also makes each file that is still in use say so. */
	if (frames->files.count)
		memset(frames->cache, 0, CACHE_SIZE);
	map_remove_if(&frames->files, free_if_stale, frames);
	frames->epoch = epoch;
}
