// SPDX-License-Identifier: GPL-2.0-or-later
#include <hrsampler/runtimes/python.h>

#include "base/cursor.h"
#include "runtimes/runtime.h"

#define DEBUG_COOKIE "xdebugpy"
#define INSTRUCTION_SIZE 2
/* From PyGC_Collect(), whose callees may or may not have been inlined. */
#define COLLECTOR_DEPTH 2

/* Where _Py_DebugOffsets has the offsets that can move between the patch releases of a version. */
struct published {
	u32 is_free_threaded, runtime_interpreters;
	u32 interpreter_next, interpreter_threads, interpreter_gc, gc_collecting;
	u32 interpreter_gil_holder;
	u32 thread_next, thread_interpreter, thread_id, thread_frame;
};

static const struct release {
	u32 major, minor;
	struct hrs_python_layout layout;
	struct published published;
	const char *calls;
} releases[] = {
	{
#include "runtimes/python/layouts/3.11.inc"
	},
	{
#include "runtimes/python/layouts/3.12.inc"
	},
	{
#include "runtimes/python/layouts/3.13.inc"
	},
	{
#include "runtimes/python/layouts/3.14.inc"
	},
};

static s32 published_at(const struct image *image, u64 table, u32 at)
{
	s32 value = 0;

	image_read(image, table + at, &value, sizeof(value));
	return value;
}

static void apply_published(const struct image *image, const struct published *at,
			    struct runtime *runtime)
{
	struct hrs_python_layout *layout = (void *)runtime->description.layout;
	u64 table = runtime->description.root;
	char cookie[sizeof(DEBUG_COOKIE) - 1];

	if (!image_read(image, table, cookie, sizeof(cookie)) ||
	    memcmp(cookie, DEBUG_COOKIE, sizeof(cookie)) != 0) {
		runtime->problem = "it does not publish its offsets";
		return;
	}
	if (published_at(image, table, at->is_free_threaded))
		runtime->problem = "free-threaded builds are not known to this hrsample";
	layout->runtime_interpreters = published_at(image, table, at->runtime_interpreters);
	layout->interpreter_next = published_at(image, table, at->interpreter_next);
	layout->interpreter_threads = published_at(image, table, at->interpreter_threads);
	layout->interpreter_collecting = (s32)((u32)published_at(image, table, at->interpreter_gc) +
					       published_at(image, table, at->gc_collecting));
	layout->interpreter_gil_holder = published_at(image, table, at->interpreter_gil_holder);
	layout->thread_next = published_at(image, table, at->thread_next);
	layout->thread_interpreter = published_at(image, table, at->thread_interpreter);
	layout->thread_id = published_at(image, table, at->thread_id);
	layout->thread_frame = published_at(image, table, at->thread_frame);
}

static const struct release *find_release(u32 major, u32 minor)
{
	for (size_t i = 0; i < ARRAY_SIZE(releases); i++) {
		if (releases[i].major == major && releases[i].minor == minor)
			return &releases[i];
	}
	return NULL;
}

static bool recognise(const struct image *image, struct runtime *runtime)
{
	const struct release *release;
	u8 version[4]; /* the kind of release, then micro, minor and major */

	if (!image_export(image, "Py_InitializeEx"))
		return false;
	if (!image_read(image, image_export(image, "Py_Version"), version, sizeof(version))) {
		runtime->title = xstrdup("Python");
		runtime->problem = "versions before 3.11 are not known to this hrsample";
		return true;
	}
	runtime->title = xasprintf("Python %u.%u.%u", version[3], version[2], version[1]);
	release = find_release(version[3], version[2]);
	/* Layouts are settled from the first release candidate on. */
	if (!release || version[0] < 0xc0) {
		runtime->problem = "that version is not known to this hrsample";
		return true;
	}
	memcpy(runtime->description.layout, &release->layout, sizeof(release->layout));
	runtime->description.root = image_export(image, "_PyRuntime");
	runtime->calls = release->calls;
	if (release->published.thread_frame)
		apply_published(image, &release->published, runtime);
	image_add_function(image, image_export(image, "_PyEval_EvalFrameDefault"), &runtime->loop);
	image_add_private_callees(image, image_export(image, "PyGC_Collect"), COLLECTOR_DEPTH,
				  &runtime->collector);
	return true;
}

/* From 3.13 on, a call of a class may put a frame of its own making under __init__. */
static void finish_code(struct code *code, const char *owner, u32 flags)
{
	(void)owner;
	(void)flags;
	code->is_hidden = !strcmp(code->name, "__init__") && !strcmp(code->file, "__init__");
}

/* Six bits a byte, the lowest first, and the sign in the lowest bit. */
static s64 take_signed(struct cursor *cursor)
{
	u32 value = 0;

	for (u32 shift = 0, byte = 0x40; byte & 0x40 && shift < 32; shift += 6) {
		byte = cursor_fixed(cursor, 1);
		value |= (byte & 0x3f) << shift;
	}
	return value & 1 ? -(s64)(value >> 1) : value >> 1;
}

enum entry_kind {
	ENTRY_SAME_LINE = 10, /* and the next two step one and two lines on */
	ENTRY_NO_COLUMNS = 13,
	ENTRY_LONG,
	ENTRY_NO_LINE,
};

/*
 * Each entry of co_linetable starts with a byte that has the top bit, a kind and a number of
 * instructions. An instruction that the compiler gave no line gets that of the one before.
 */
static u32 line_at(const struct runtime *runtime, const struct code *code, u32 position)
{
	struct cursor table = cursor_over(code->lines, code->lines_size);
	s64 line = code->first_line;
	u64 end = 0;

	(void)runtime;
	if ((s32)position < 0)
		return code->first_line;
	while (cursor_left(&table)) {
		u32 first = cursor_fixed(&table, 1), kind = first >> 3 & 15;

		if (!(first & 0x80))
			continue;
		if (kind == ENTRY_NO_COLUMNS || kind == ENTRY_LONG)
			line += take_signed(&table);
		else if (kind >= ENTRY_SAME_LINE && kind != ENTRY_NO_LINE)
			line += kind - ENTRY_SAME_LINE;
		end += ((first & 7) + 1ULL) * INSTRUCTION_SIZE;
		if (position < end)
			return line > 0 && !table.failed ? line : 0;
	}
	return 0;
}

const struct language python_language = {
	.file_prefix = "python",
	.recognise = recognise,
	.finish_code = finish_code,
	.line_at = line_at,
};
