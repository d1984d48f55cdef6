// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/codes.h"

#include "base/cursor.h"

/* A sample with a deep stack may have no time to define all of its codes again. */
#define ALWAYS_KEPT_BYTES (8U << 20)

static size_t size_of(const struct code *code)
{
	return sizeof(*code) + strlen(code->name) + strlen(code->file) + code->lines_size +
	       code->positions_size;
}

static void free_code(struct code *code)
{
	free(code->name);
	free(code->file);
	free(code->lines);
	free(code->positions);
	free(code);
}

void codes_free(struct codes *codes)
{
	map_for_each(slot, &codes->by_key)
		free_code(slot->pointer);
	map_free(&codes->by_key);
}

static char *put_code_point(char *to, u32 point)
{
	static const u8 first_bits[] = { 0, 0xc0, 0xe0, 0xf0 };
	u32 more;

	/* These surrogates stand for the bytes of a file's name that are not UTF-8. */
	if (point >= 0xdc80 && point <= 0xdcff) {
		*to++ = (char)point;
		return to;
	}
	point = point > 0x10ffff ? 0xfffd : point;
	more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
	*to++ = (char)(first_bits[more] | point >> 6 * more);
	while (more--)
		*to++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	return to;
}

void bytes_to_utf8(const struct hrs_bytes *bytes, char text[MAX_UTF8_BYTES])
{
	struct cursor from = cursor_over(bytes->bytes, min_u64(bytes->size, HRS_MAX_TEXT_BYTES));

	if (bytes->width != 1 && bytes->width != 2 && bytes->width != 4) {
		text = mempcpy(text, from.at, cursor_left(&from));
	} else {
		while (cursor_left(&from) >= bytes->width)
			text = put_code_point(text, cursor_fixed(&from, bytes->width));
	}
	*text = '\0';
}

static const struct hrs_bytes *take_bytes(struct cursor *cursor)
{
	const struct hrs_bytes *bytes = cursor_take(cursor, sizeof(*bytes));

	return bytes && cursor_take(cursor, (bytes->size + 7ULL) & ~7ULL) ? bytes : NULL;
}

static struct code *make_code(const struct language *language, const struct hrs_code *raw,
			      const struct hrs_bytes *const *parts)
{
	struct code *code = xcalloc(1, sizeof(*code));
	char text[MAX_UTF8_BYTES];

	bytes_to_utf8(parts[HRS_CODE_NAME], text);
	code->name = xstrdup(text);
	bytes_to_utf8(parts[HRS_CODE_FILE], text);
	code->file = xstrdup(text);
	code->lines_size = parts[HRS_CODE_LINES]->size;
	code->lines = xmemdup(parts[HRS_CODE_LINES]->bytes, code->lines_size);
	code->positions_size = parts[HRS_CODE_POSITIONS]->size;
	code->positions = xmemdup(parts[HRS_CODE_POSITIONS]->bytes, code->positions_size);
	code->first_line = raw->first_line;
	code->is_in_c = raw->flags & HRS_CODE_IN_C;
	bytes_to_utf8(parts[HRS_CODE_OWNER], text);
	language->finish_code(code, text, raw->flags);
	return code;
}

static void take_definition(struct codes *codes, const struct language *language, u32 epoch,
			    struct cursor *cursor)
{
	const struct hrs_code *raw = cursor_take(cursor, sizeof(*raw));
	const struct hrs_bytes *parts[HRS_CODE_PARTS];
	struct code *code;

	for (int i = 0; i < HRS_CODE_PARTS; i++)
		parts[i] = take_bytes(cursor);
	if (cursor->failed)
		return;
	code = map_get_pointer(&codes->by_key, raw->key);
	/* Pages of its lines that were absent may have come in since. */
	if (!code || parts[HRS_CODE_LINES]->size > code->lines_size) {
		if (code) {
			epoch = max_u64(epoch, code->epoch);
			codes->bytes -= size_of(code);
			free_code(code);
		}
		code = make_code(language, raw, parts);
		codes->bytes += size_of(code);
		map_set_pointer(&codes->by_key, raw->key, code);
	}
	code->epoch = max_u64(code->epoch, epoch);
}

bool codes_read_stack(struct codes *codes, const struct language *language, u64 time_ns,
		      struct interp_stack *stack)
{
	const struct hrs_interp_stack *section = stack->section;
	struct cursor rest = cursor_over(section + 1, section->size - sizeof(*section));

	stack->frames = cursor_take(&rest, section->nr_written * sizeof(*stack->frames));
	stack->nr_frames = min_u64(section->nr_frames, section->nr_written);
	stack->thread_name = section->flags & HRS_INTERP_NAMED ? take_bytes(&rest) : NULL;
	while (unlikely(section->flags & HRS_INTERP_DEFINES) && !rest.failed && cursor_left(&rest))
		take_definition(codes, language, time_ns >> HRS_CODE_EPOCH_SHIFT, &rest);
	return !rest.failed;
}

static bool free_if_stale(void *context, const struct map_slot *slot)
{
	struct codes *codes = context;
	struct code *code = slot->pointer;

	if (code->epoch + 1 >= codes->epoch)
		return false;
	codes->bytes -= size_of(code);
	free_code(code);
	return true;
}

void codes_collect(struct codes *codes, u64 horizon_ns)
{
	u32 epoch = horizon_ns >> HRS_CODE_EPOCH_SHIFT;

	if (epoch <= codes->epoch)
		return;
	codes->epoch = epoch;
	if (codes->bytes > ALWAYS_KEPT_BYTES)
		map_remove_if(&codes->by_key, free_if_stale, codes);
}
