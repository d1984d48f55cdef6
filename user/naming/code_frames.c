// SPDX-License-Identifier: GPL-2.0-or-later
#include "naming/code_frames.h"

#include <string.h>

#define EPOCH_SHIFT 36
#define CACHE_SIZE (sizeof(struct cached_code_frame) << CODE_FRAME_CACHE_BITS)
/* A program that keeps making functions in one file gets a fresh DSO for it now and then. */
#define MAX_FRAMES_A_FILE 65536

struct source_file {
	u32 dso;
	u32 epoch; /* of its latest use */
	struct map frames; /* by the hash of name and line, plus 1 */
};

void code_frames_init(struct code_frames *frames, struct sink *sink)
{
	*frames = (struct code_frames){ .sink = sink, .cache = xcalloc(1, CACHE_SIZE) };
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
		file->dso = sink_add_dso(frames->sink,
					 &(struct dso){ .kind = DSO_INTERPRETED, .path = path });
		map_set_pointer(&frames->files, key, file);
	}
	file->epoch = frames->epoch;
	return file;
}

u32 code_frames_at(struct code_frames *frames, const struct code *code, u32 line)
{
	struct source_file *file = file_at(frames, code->file);
	u64 key = hash_u64(hash_bytes(code->name, strlen(code->name))) + line;
	u64 known = map_get(&file->frames, key);
	u32 frame;

	if (known)
		return known - 1;
	frame = sink_add_frame(frames->sink, file->dso, line);
	sink_name_frame(
		frames->sink, frame,
		&(struct location){ .name = code->name,
				    .file = code->file,
				    .line = line,
				    .first_line = code->first_line > 0 ? code->first_line : 0 },
		1);
	map_set(&file->frames, key, frame + 1ULL);
	return frame;
}

u32 code_frames_look_up(struct code_frames *frames, const struct codes *codes,
			const struct runtime *runtime, const struct hrs_interp_frame *frame)
{
	const struct code *code = codes_find(codes, frame->code);
	u32 number = CODE_FRAME_HIDDEN;

	if (!code)
		return CODE_FRAME_UNKNOWN;
	if (!code->is_hidden)
		number = code_frames_at(frames, code,
					runtime->language->line_at(runtime, code, frame->position));
	*code_frames_slot(frames, frame) =
		(struct cached_code_frame){ frame->code, frame->position, number };
	return number;
}

static bool free_if_stale(void *context, const struct map_slot *slot)
{
	struct source_file *file = slot->pointer;
	struct code_frames *frames = context;

	if (file->epoch == frames->epoch && file->frames.count <= MAX_FRAMES_A_FILE)
		return false;
	sink_forget_dso(frames->sink, file->dso);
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
