// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/recording.h"

#include "base/memory_cap.h"

static const char *copy(struct recording *recording, const char *text)
{
	return text ? arena_string(&recording->arena, text) : NULL;
}

void recording_name_frame(struct recording *recording, u32 frame, const struct location *locations,
			  u32 count)
{
	struct location *copies = arena_alloc(&recording->arena, count * sizeof(*copies));

	for (u32 i = 0; i < count; i++) {
		copies[i] = (struct location){
			.name = locations[i].name ? copy(recording, locations[i].name) : "",
			.full_name = copy(recording, locations[i].full_name),
			.file = copy(recording, locations[i].file),
			.line = locations[i].line,
			.first_line = locations[i].first_line,
			.home = copy(recording, locations[i].home),
		};
	}
	recording->frames.items[frame].locations = copies;
	recording->frames.items[frame].nr_locations = count;
}

void recording_hint_dso(struct recording *recording, u32 dso, const char *hint)
{
	recording->dsos.items[dso].hint = copy(recording, hint);
}

void recording_free(struct recording *recording)
{
	array_free(&recording->dsos);
	array_free(&recording->threads);
	array_free(&recording->objects);
	array_free(&recording->frames);
	array_free(&recording->stacks);
	array_free(&recording->notes);
	arena_free(&recording->arena);
}

u64 recording_memory_limit(u64 size)
{
	static u64 cap;

	if (!cap)
		cap = memory_cap();
	return min_u64(cap / 4, (UINT64_C(256) << 20) + size * 2048);
}
