// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit_formats.h"

#include <ctype.h>

#include "base/cursor.h"

#define JITDUMP_MAGIC 0x4a695444
#define JITDUMP_HEADER_SIZE 40
#define JITDUMP_CYCLE_COUNTER 1
#define JITDUMP_RECORD_HEAD 16
/* A record is parsed once this much of it is there, or all of it: the rest is machine code. */
#define JITDUMP_ENOUGH 8192

enum jitdump_record {
	JITDUMP_LOAD,
	JITDUMP_MOVE,
};

static void skip_blanks(struct cursor *line)
{
	while (cursor_left(line) && isblank(*line->at))
		line->at++;
}

/* Java writes 0x, although the format has none. A blank must follow. */
static u64 take_hex(struct cursor *line)
{
	u64 value = 0;
	size_t digits = 0;

	skip_blanks(line);
	if (cursor_left(line) > 2 && line->at[0] == '0' && tolower(line->at[1]) == 'x')
		line->at += 2;
	for (; cursor_left(line) && isxdigit(*line->at) && !(value >> 60); line->at++, digits++)
		value = value << 4 | ((*line->at & 0xf) + (*line->at >> 6) * 9);
	if (!digits || !cursor_left(line) || !isblank(*line->at))
		cursor_fail(line);
	return value;
}

static void parse_line(struct jit_table *table, struct cursor line, u64 time_ns)
{
	if (cursor_left(&line) >= 3 && !memcmp(line.at, "\xef\xbb\xbf", 3))
		line.at += 3;
	while (cursor_left(&line) && isspace(line.end[-1]))
		line.end--;

	u64 start = take_hex(&line), size = take_hex(&line);

	skip_blanks(&line);
	if (!line.failed)
		jit_table_add(table, start, size, time_ns, (const char *)line.at,
			      cursor_left(&line));
}

/* A last line without its end may be half a name, so it waits. */
size_t perf_map_parse(struct jit_table *table, const u8 *bytes, size_t size, u64 time_ns)
{
	const u8 *at = bytes, *end;

	while ((end = memchr(at, '\n', bytes + size - at))) {
		parse_line(table, cursor_over(at, end - at), time_ns);
		at = end + 1;
	}
	return at - bytes;
}

static u64 parse_header(struct jitdump_state *state, struct cursor header)
{
	u32 magic = cursor_fixed(&header, 4);

	cursor_take(&header, 4);

	u32 size = cursor_fixed(&header, 4);

	cursor_take(&header, 20);
	state->has_times = !(cursor_fixed(&header, 8) & JITDUMP_CYCLE_COUNTER);
	if (header.failed)
		return 0;
	state->is_damaged = magic != JITDUMP_MAGIC || size < JITDUMP_HEADER_SIZE;
	state->past_header = true;
	return size;
}

static void parse_record(struct jit_table *table, u32 type, struct cursor body, u64 time_ns)
{
	const char *name = NULL;

	cursor_take(&body, 16); /* the process, the thread and a copy of the address */

	u64 start = cursor_fixed(&body, 8), size = 0;

	if (type == JITDUMP_LOAD) {
		size = cursor_fixed(&body, 8);
		cursor_take(&body, 8);
		name = (const char *)body.at;
	} else if (type == JITDUMP_MOVE) {
		const struct jit_code *moved = jit_table_find(table, start, time_ns).code;

		name = moved ? moved->name : NULL;
		start = cursor_fixed(&body, 8);
		size = cursor_fixed(&body, 8);
	}
	if (name && !body.failed)
		jit_table_add(table, start, size, time_ns, name,
			      type == JITDUMP_LOAD ? strnlen(name, cursor_left(&body)) :
						     strlen(name));
}

u64 jitdump_parse(struct jitdump_state *state, struct jit_table *table, const u8 *bytes,
		  size_t size, u64 time_ns)
{
	u64 done = state->past_header ? 0 : parse_header(state, cursor_over(bytes, size));

	while (state->past_header && !state->is_damaged && done + JITDUMP_RECORD_HEAD <= size) {
		struct cursor record = cursor_over(bytes + done, size - done);
		u32 type = cursor_fixed(&record, 4), length = cursor_fixed(&record, 4);
		u64 stamp = cursor_fixed(&record, 8), needed = min_u64(length, JITDUMP_ENOUGH);

		state->is_damaged = length < JITDUMP_RECORD_HEAD;
		if (state->is_damaged || needed > size - done)
			break;
		record.end = bytes + done + needed;
		if (state->has_times)
			state->latest_ns = max_u64(state->latest_ns, stamp);
		parse_record(table, type, record, state->has_times ? stamp : time_ns);
		done += length;
	}
	return done;
}

static const char *copy_of(struct arena *arena, const char *start, const char *end)
{
	char *copy = arena_alloc(arena, end - start + 1);

	memcpy(copy, start, end - start);
	copy[end - start] = '\0';
	return copy;
}

static const char *after_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* "JS:*parse /app/index.js:12:7", where the mark is the tier and the name may be empty. */
static bool tidy_v8(struct location *location, struct arena *arena)
{
	static const char *const kinds[] = {
		"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"
	};
	const char *name = NULL;

	for (size_t i = 0; !name && i < ARRAY_SIZE(kinds); i++)
		name = after_prefix(location->name, kinds[i]);
	if (!name)
		return false;
	name += strspn(name, "~^+*'");

	const char *gap = strstr(name, " /"), *end = name + strlen(name);

	gap = gap ? gap : strrchr(name, ' ');
	if (!gap)
		return false;
	for (int i = 0; i < 2; i++) {
		const char *colon = memrchr(gap, ':', end - gap);

		if (colon && isdigit((u8)colon[1]))
			end = colon;
	}
	if (end > gap + 1)
		location->file = copy_of(arena, gap + 1, end);
	if (gap > name) {
		location->name = copy_of(arena, name, gap);
	} else {
		char *made = xasprintf("(anonymous %s)", basename(gap + 1));

		location->name = arena_string(arena, made);
		free(made);
	}
	return true;
}

/* "long com.example.Sum.add(int, long)" */
static bool tidy_java(struct location *location, struct arena *arena)
{
	const char *text = location->name, *gap = strchr(text, ' '), *open = strchr(text, '(');

	if (!gap || !open || gap > open || memchr(gap + 1, ' ', open - gap - 1) ||
	    !memchr(gap, '.', open - gap) || text[strlen(text) - 1] != ')')
		return false;
	location->name = copy_of(arena, gap + 1, open);
	return true;
}

struct location jit_location(const char *name, struct arena *arena)
{
	struct location location = { .name = name };

	if (tidy_v8(&location, arena) || tidy_java(&location, arena))
		location.full_name = name;
	return location;
}
