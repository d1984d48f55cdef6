// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "base/alloc.h"

/* Returns the character's length, or 0 if it is not valid UTF-8. */
static size_t decode(const char *text, u32 *character)
{
	static const u32 least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const u8 *at = (const u8 *)text;
	size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;

	*character = *at;
	if (!length)
		return *at < 0x80;
	*character &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		*character = *character << 6 | (at[i] & 0x3f);
	}
	if (*character < least[length] || *character > 0x10ffff || *character >> 11 == 0xd800 >> 11)
		return 0;
	return length;
}

/* Beyond C0 and C1: line separators, changes of direction, and the two that XML forbids. */
static bool is_control(u32 c)
{
	return c < ' ' || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069) || c == 0xfffe || c == 0xffff;
}

char *text_clean(const char *text)
{
	char *clean = xmalloc(4 * strlen(text) + 1), *to = clean;

	while (*text) {
		u32 character;
		size_t length = decode(text, &character);

		if (length && !is_control(character))
			to = mempcpy(to, text, length);
		else if (*text == '\n')
			to = stpcpy(to, "\\n");
		else
			to += snprintf(to, 5, "\\x%02x", (u8)*text);
		text += length && !is_control(character) ? length : 1;
	}
	*to = 0;
	return clean;
}

/* Names are UTF-8 whatever the user's locale is. */
static size_t character_width(u32 character)
{
	static locale_t utf8;

	if (character < 0x300)
		return 1;
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

	locale_t before = uselocale(utf8);
	int width = wcwidth((wchar_t)character);

	uselocale(before);
	return width < 0 ? 1 : width;
}

/* Moves past one character, and returns its width. */
static size_t step(const char **text)
{
	u32 character;

	*text += max_u64(decode(*text, &character), 1);
	return character_width(character);
}

size_t text_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += step(&text);
	return width;
}

char *text_fit(const char *text, size_t width)
{
	size_t left = text_width(text), head_width = 0;
	const char *head_end = text, *tail = text;

	if (left <= width)
		return xstrdup(text);
	if (width < 2)
		return xstrdup(width ? "." : "");
	width -= 2;
	while (left > width - head_width) {
		bool in_head = head_end == tail;
		size_t passed = step(&tail);

		left -= passed;
		if (in_head && head_width + passed <= width / 2) {
			head_width += passed;
			head_end = tail;
		}
	}
	return xasprintf("%.*s..%s", (int)(head_end - text), text, tail);
}

const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
