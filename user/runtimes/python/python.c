// SPDX-License-Identifier: GPL-2.0-or-later
#include <hrsampler/runtimes/python.h>

#include "base/cursor.h"
#include "runtimes/python/objects.h"
#include "runtimes/version.h"

#define DEBUG_COOKIE "xdebugpy"
#define INSTRUCTION_SIZE 2
/* From PyGC_Collect(), whose callees may or may not have been inlined. */
#define COLLECTOR_DEPTH 2

/* Of _Py_DebugOffsets, after its cookie and the version. */
#define FREE_THREADED_AT 16
#define CANDIDATE_LEVEL 0xc0

// clang-format off
/* These can move between the patch releases of a version. */
#define FOR_EACH_MOVABLE(X) \
	X(runtime_interpreters) X(interpreter_next) X(interpreter_threads) X(interpreter_gil) \
	X(thread_next) X(thread_interpreter) X(thread_id) X(thread_frame) X(thread_base_frame) \
	X(thread_awaits_gil)
/* A build in which these have moved differs in ways that it does not publish, too. */
#define FOR_EACH_FIXED(X) \
	X(frame_previous) X(frame_instruction) X(frame_owner) X(frame_locals) X(code_name) \
	X(code_file) X(code_lines) X(code_first_line) X(code_instructions) X(str_state)
// clang-format on

#define DECLARE(field) u32 field;

/* Where _Py_DebugOffsets has each offset, or 0. */
struct published {
	FOR_EACH_MOVABLE(DECLARE)
	FOR_EACH_FIXED(DECLARE)
	u32 interpreter_gc, gc_collecting;
};

static const struct release {
	u32 major, minor;
	struct hrs_python_layout layout;
	struct published published;
	const char *calls;
	struct await_layout awaits;
} releases[] = {
	{
#include "runtimes/python/layouts/3.8.inc"
	},
	{
#include "runtimes/python/layouts/3.9.inc"
	},
	{
#include "runtimes/python/layouts/3.10.inc"
	},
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
#include "runtimes/python/layouts/3.13t.inc"
	},
	{
#include "runtimes/python/layouts/3.14.inc"
	},
	{
#include "runtimes/python/layouts/3.14t.inc"
	},
	{
#include "runtimes/python/layouts/3.15.inc"
	},
	{
#include "runtimes/python/layouts/3.15t.inc"
	},
};

static s32 published_at(const struct image *image, u64 table, u32 at)
{
	s32 value = 0;

	if (at)
		image_read(image, table + at, &value, sizeof(value));
	return value;
}

static bool publishes_offsets(const struct image *image, u64 table)
{
	char cookie[sizeof(DEBUG_COOKIE) - 1];

	return image_read(image, table, cookie, sizeof(cookie)) &&
	       !memcmp(cookie, DEBUG_COOKIE, sizeof(cookie));
}

static void apply_published(const struct image *image, const struct published *at,
			    struct runtime *runtime)
{
	struct hrs_python_layout *layout = (void *)runtime->description.layout;
	u64 table = runtime->description.root;
	bool agrees = true;

	if (!publishes_offsets(image, table)) {
		runtime->problem = "it does not publish its offsets";
		return;
	}
#define TAKE(field) layout->field = published_at(image, table, at->field);
	FOR_EACH_MOVABLE(TAKE)
#define COMPARE(field) agrees &= layout->field == published_at(image, table, at->field);
	FOR_EACH_FIXED(COMPARE)
	layout->interpreter_collecting = (s32)((u32)published_at(image, table, at->interpreter_gc) +
					       published_at(image, table, at->gc_collecting));
	if (!agrees)
		runtime->problem = UNKNOWN_BUILD;
}

/* Before 3.11 there is only a text. */
static bool find_version(const struct image *image, struct version *version)
{
	u8 parts[4];

	if (!image_read(image, image_export(image, "Py_Version"), parts, sizeof(parts)))
		return version_used_by(image, image_export(image, "Py_GetVersion"), version);
	*version = (struct version){ parts[3], parts[2], parts[1], parts[0] >= CANDIDATE_LEVEL };
	return true;
}

static const struct release *find_release(struct version version, bool is_free_threaded)
{
	for (size_t i = 0; i < ARRAY_SIZE(releases) && version.is_settled; i++) {
		if (releases[i].major == version.major && releases[i].minor == version.minor &&
		    releases[i].layout.is_free_threaded == is_free_threaded)
			return &releases[i];
	}
	return NULL;
}

static struct python_details *details_of(const struct image *image, const struct release *release,
					 u64 root)
{
	struct python_details details = { release->awaits };

	if (details.awaits.published_modules) {
		details.awaits.interpreter_modules =
			published_at(image, root, details.awaits.published_modules);
		details.awaits.thread_size =
			published_at(image, root, details.awaits.published_thread_size);
	}
	return xmemdup(&details, sizeof(details));
}

static bool recognise(const struct image *image, struct runtime *runtime)
{
	const struct release *release = NULL;
	struct version version;
	u64 root;

	if (!image_export(image, "Py_InitializeEx"))
		return false;
	root = image_export(image, "_PyRuntime");
	if (find_version(image, &version)) {
		bool is_free_threaded = publishes_offsets(image, root) &&
					published_at(image, root, FREE_THREADED_AT);

		runtime->title = xasprintf("Python %u.%u.%u%s", version.major, version.minor,
					   version.micro, is_free_threaded ? "t" : "");
		release = find_release(version, is_free_threaded);
	} else {
		runtime->title = xstrdup("Python");
	}
	if (!release) {
		runtime->problem = UNKNOWN_VERSION;
		return true;
	}
	memcpy(runtime->description.layout, &release->layout, sizeof(release->layout));
	runtime->description.root = root;
	runtime->calls = release->calls;
	runtime->details = details_of(image, release, root);
	if (!release->layout.runtime_thread_key)
		((struct hrs_python_layout *)runtime->description.layout)->libc_specific =
			image_thread_local(image,
					   image_export(image, "PyGILState_GetThisThreadState"));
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
static u32 line_by_entries(const struct code *code, u32 position)
{
	struct cursor table = cursor_over(code->lines, code->lines_size);
	s64 line = code->first_line;
	u64 end = 0;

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

/*
 * Before 3.11 the table has pairs of bytes: a step in the instructions and one in the lines. Up to 3.9
 * a pair leads to where its line begins. In 3.10 it spans its line, and -128 stands for none.
 */
static u32 line_by_pairs(const struct code *code, u32 position, bool pairs_span)
{
	s64 line = code->first_line;
	u64 end = 0;
	u32 at;

	for (at = 0; at + 1 < code->lines_size; at += 2) {
		int step = code->lines[at + 1] - (code->lines[at + 1] & 0x80) * 2;

		end += code->lines[at];
		if (pairs_span ? step != INT8_MIN : position >= end)
			line += step;
		if (position < end)
			return line > 0 ? line : 0;
	}
	return !pairs_span && at < HRS_MAX_LINE_BYTES && line > 0 ? line : 0;
}

static u32 line_at(const struct runtime *runtime, const struct code *code, u32 position)
{
	const struct hrs_python_layout *layout = (const void *)runtime->description.layout;

	if ((s32)position < 0)
		return code->first_line;
	return layout->index_unit ?
		       line_by_pairs(code, position, layout->index_unit == INSTRUCTION_SIZE) :
		       line_by_entries(code, position);
}

const struct language python_language = {
	.file_prefix = "python",
	.lock_name = "[GIL]",
	/* Its other locks are semaphores. */
	.has_one_condition = true,
	.jit = JIT_CALLED_BY_LOOP,
	.recognise = recognise,
	.finish_code = finish_code,
	.line_at = line_at,
};
