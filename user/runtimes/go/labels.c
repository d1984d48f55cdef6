// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/go/labels.h"

#include "base/text.h"
#include "recording/types.h"

#define FIRST_MINOR_WITH_LIST 24
#define LONGEST_TEXT 256 /* longer ones are cut */
#define LARGEST_SET 4096
#define BUCKET_SLOTS 8
#define MAX_BUCKETS 64
#define FIRST_LIVE_MARK 5 /* lower ones are for slots that are empty or have moved */

struct string {
	u64 bytes, size;
};

struct pair {
	struct string key, value;
};

struct pairs {
	struct pair all[MAX_LABELS];
	size_t count;
};

/* A map[string]string up to Go 1.23. */
struct map_head {
	u64 count;
	u8 flags, log2_buckets;
	u16 overflows;
	u32 seed;
	u64 buckets, old_buckets;
};

struct bucket {
	u8 marks[BUCKET_SLOTS];
	struct string keys[BUCKET_SLOTS], values[BUCKET_SLOTS];
	u64 overflow;
};

static bool read_list(struct target_memory *memory, u64 set, struct pairs *pairs)
{
	struct string list;

	if (!memory_read(memory, set, &list, sizeof(list)) || list.size > LARGEST_SET)
		return false;
	pairs->count = min_u64(list.size, MAX_LABELS);
	return memory_read(memory, list.bytes, pairs->all, pairs->count * sizeof(struct pair));
}

static bool read_buckets(struct target_memory *memory, u64 first, u64 count, struct pairs *pairs)
{
	u32 left = MAX_BUCKETS;
	struct bucket bucket;

	for (u64 i = 0; first && i < count && left; i++) {
		for (u64 at = first + i * sizeof(bucket); at && left;
		     at = bucket.overflow, left--) {
			if (!memory_read(memory, at, &bucket, sizeof(bucket)))
				return false;
			for (u32 slot = 0; slot < BUCKET_SLOTS && pairs->count < MAX_LABELS;
			     slot++) {
				if (bucket.marks[slot] >= FIRST_LIVE_MARK)
					pairs->all[pairs->count++] =
						(struct pair){ bucket.keys[slot],
							       bucket.values[slot] };
			}
		}
	}
	return true;
}

static bool read_map(struct target_memory *memory, u64 set, struct pairs *pairs)
{
	struct map_head map;
	u64 address, count;

	if (!memory_read(memory, set, &address, sizeof(address)))
		return false;
	/* A context without labels gives a set without a map. */
	if (!address)
		return true;
	if (!memory_read(memory, address, &map, sizeof(map)) || map.count > LARGEST_SET ||
	    map.log2_buckets > 16)
		return false;
	count = 1U << map.log2_buckets;
	return read_buckets(memory, map.buckets, count, pairs) &&
	       read_buckets(memory, map.old_buckets, count / 2, pairs) &&
	       pairs->count == min_u64(map.count, MAX_LABELS);
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static const char *join(char texts[][LONGEST_TEXT + 1], size_t count, struct arena *arena)
{
	char *lines[MAX_LABELS], line[2 * LONGEST_TEXT + 2], *joined, *end;
	size_t size = 0;

	for (size_t i = 0; i < count; i++) {
		stpcpy(stpcpy(stpcpy(line, texts[2 * i]), "="), texts[2 * i + 1]);
		lines[i] = text_clean(line);
		size += strlen(lines[i]) + 1;
	}
	qsort(lines, count, sizeof(*lines), compare_lines);
	joined = end = arena_alloc(arena, size);
	for (size_t i = 0; i < count; i++) {
		end = stpcpy(end, lines[i]);
		*end++ = i + 1 < count ? '\n' : '\0';
		free(lines[i]);
	}
	return joined;
}

bool go_labels_read(struct target_memory *memory, u32 minor, u64 set, struct arena *arena,
		    const char **labels)
{
	char texts[2 * MAX_LABELS][LONGEST_TEXT + 1];
	struct memory_piece pieces[2 * MAX_LABELS];
	struct pairs pairs = { .count = 0 };

	if (!(minor >= FIRST_MINOR_WITH_LIST ? read_list : read_map)(memory, set, &pairs))
		return false;
	if (!pairs.count)
		return true;
	for (size_t i = 0; i < 2 * pairs.count; i++) {
		struct string text = i % 2 ? pairs.all[i / 2].value : pairs.all[i / 2].key;

		if (text.size > UINT32_MAX)
			return false;
		pieces[i] = (struct memory_piece){ text.bytes, texts[i],
						   .size = min_u64(text.size, LONGEST_TEXT) };
		texts[i][pieces[i].size] = '\0';
	}
	memory_read_pieces(memory, pieces, 2 * pairs.count);
	for (size_t i = 0; i < 2 * pairs.count; i++) {
		if (!pieces[i].is_read)
			return false;
	}
	*labels = join(texts, pairs.count, arena);
	return true;
}
