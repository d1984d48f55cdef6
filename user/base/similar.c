// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/similar.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define LONGEST 63
#define FAR UINT32_MAX

static bool same_letter(char a, char b)
{
	return tolower((u8)a) == tolower((u8)b);
}

/* Letters to add, drop, change or swap with a neighbour. */
static u32 edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	u8 steps[LONGEST + 1][LONGEST + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			u64 best = i + j;

			if (i && j) {
				best = min_u64(steps[i - 1][j], steps[i][j - 1]) + 1;
				best = min_u64(best, steps[i - 1][j - 1] +
							     !same_letter(a[i - 1], b[j - 1]));
			}
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				best = min_u64(best, steps[i - 2][j - 2] + 1);
			steps[i][j] = best;
		}
	}
	return steps[a_length][b_length];
}

static u32 distance(const char *typed, const char *name)
{
	size_t typed_length = strlen(typed), length = strlen(name);
	u32 allowed = min_u64(1 + typed_length / 5, 3);

	if (typed_length <= LONGEST && length <= LONGEST && length <= typed_length + allowed) {
		u32 edits = edit_distance(typed, typed_length, name, length);

		if (edits <= allowed)
			return edits;
	}
	return typed_length > 1 && strcasestr(name, typed) ? allowed + 1 : FAR;
}

void similar_offer(struct similar *similar, const char *name)
{
	u32 away = distance(similar->typed, name), at = similar->count;

	for (u32 i = 0; i < similar->count; i++) {
		if (!strcmp(similar->names[i], name))
			return;
	}
	if (away == FAR || (at == SIMILAR_MAX && away >= similar->distances[--at]))
		return;
	similar->count = at + 1;
	for (; at && away < similar->distances[at - 1]; at--) {
		similar->names[at] = similar->names[at - 1];
		similar->distances[at] = similar->distances[at - 1];
	}
	similar->names[at] = name;
	similar->distances[at] = away;
}

const char *similar_list(struct similar *similar)
{
	size_t length = 0;

	for (u32 i = 0; i < similar->count; i++) {
		const char *joint = !i ? "" : i + 1 < similar->count ? ", " : " or ";

		length += snprintf(similar->text + length, sizeof(similar->text) - length,
				   "%s%.70s", joint, similar->names[i]);
	}
	return similar->count ? similar->text : NULL;
}
