// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/vm/text.h"

#define HIGH_SURROGATES 0xd800
#define LOW_SURROGATES 0xdc00
#define REPLACEMENT 0xfffd

bool wide_text_read(struct wide_text *text, struct vm_memory *memory, u64 address, u64 length,
		    u32 width)
{
	u8 bytes[sizeof(text->units)];

	length = min_u64(length, ARRAY_SIZE(text->units) - text->length);
	if (length && !memory_read(memory, address, bytes, length * width))
		return false;
	for (const u8 *at = bytes; length--; at += width)
		text->units[text->length++] = width == 2 ? at[0] | at[1] << 8 : at[0];
	return true;
}

const char *wide_text_to_utf8(const struct wide_text *text, char utf8[VM_NAME_BYTES])
{
	static const u8 first_bits[] = { 0, 0xc0, 0xe0, 0xf0 };
	char *to = utf8;

	for (const u16 *at = text->units, *end = at + text->length; at < end;) {
		u32 point = *at++, more;

		if ((point & 0xfc00) == HIGH_SURROGATES && at < end &&
		    (*at & 0xfc00) == LOW_SURROGATES)
			point = 0x10000 + ((point & 0x3ff) << 10 | (*at++ & 0x3ff));
		else if (!point || (point & 0xf800) == HIGH_SURROGATES)
			point = REPLACEMENT;
		more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
		*to++ = (char)(first_bits[more] | point >> 6 * more);
		while (more--)
			*to++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	}
	*to = '\0';
	return utf8;
}
