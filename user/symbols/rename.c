// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/rename.h"

#include <unistd.h>

#include "symbols/file_names.h"

struct place {
	u64 address;
	u32 dso, frame;
};

struct renaming {
	struct recording *recording;
	struct namer namer;
	struct locations found;
	struct rename_result result;
};

static int by_dso_and_address(const void *a, const void *b)
{
	const struct place *first = a, *second = b;

	if (first->dso != second->dso)
		return compare_u64(first->dso, second->dso);
	return compare_u64(first->address, second->address);
}

static const char *function_of(const struct frame *frame)
{
	return frame->nr_locations ? frame->locations[0].name : NULL;
}

static bool is_richer(const struct locations *found, const struct frame *frame)
{
	if (!found->count || !frame->nr_locations)
		return found->count;
	return found->count > frame->nr_locations ||
	       (found->items[found->count - 1].line &&
		!frame->locations[frame->nr_locations - 1].line);
}

/* Returns whether it has a name now. */
static bool rename_frame(struct renaming *renaming, struct file_names *names, bool in_kernel,
			 u32 number)
{
	const struct frame *frame = &renaming->recording->frames.items[number];
	struct locations *found = &renaming->found;

	found->count = 0;
	if (!in_kernel)
		file_names_at_offset(names, frame->address, found);
	else if (function_of(frame))
		file_names_in_kernel(names, frame->address, function_of(frame), found);
	if (is_richer(found, frame) && file_names_are_intact(names)) {
		*(frame->nr_locations ? &renaming->result.improved : &renaming->result.named) += 1;
		recording_name_frame(renaming->recording, number, found->items, found->count);
	}
	renaming->result.frames++;
	renaming->result.unnamed += !frame->nr_locations;
	return frame->nr_locations;
}

static void rename_dso(struct renaming *renaming, const struct place *first,
		       const struct place *end)
{
	struct recording *recording = renaming->recording;
	const struct dso *dso = &recording->dsos.items[first->dso].dso;
	struct file_names *names = file_names_create(&renaming->namer, dso, NULL, 0, 0);
	bool in_kernel = dso->kind == DSO_KERNEL, all_named = true;

	file_names_load(names);
	file_names_fetch(names);
	for (const struct place *place = first; in_kernel && place < end; place++) {
		if (file_names_place_kernel(names, place->address,
					    function_of(&recording->frames.items[place->frame])))
			break;
	}
	for (const struct place *place = first; place < end; place++)
		all_named &= rename_frame(renaming, names, in_kernel, place->frame);
	if (all_named) {
		recording_hint_dso(recording, first->dso, NULL);
	} else if (!in_kernel && file_names_has_all_symbols(names)) {
		char *hint = file_names_hint(names);

		recording_hint_dso(recording, first->dso, hint);
		free(hint);
	}
	file_names_destroy(names);
	array_for_each(warning, &renaming->namer.warnings) {
		notice("%s", *warning);
		free(*warning);
	}
	renaming->namer.warnings.count = 0;
}

struct rename_result rename_recording(struct recording *recording,
				      const struct naming_options *options)
{
	struct renaming renaming = {
		.recording = recording,
		.namer = { .options = *options,
			   .inflate_limit = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2 },
	};
	ARRAY(struct place) places = { 0 };

	for (u32 i = 0; i < recording->frames.count; i++) {
		const struct frame *frame = &recording->frames.items[i];
		enum dso_kind kind = recording->dsos.items[frame->dso].dso.kind;

		if (kind == DSO_FILE || kind == DSO_VDSO || kind == DSO_KERNEL)
			array_push(&places, (struct place){ frame->address, frame->dso, i });
	}
	array_sort(&places, by_dso_and_address);
	for (size_t first = 0, end = 0; first < places.count; first = end) {
		while (end < places.count && places.items[end].dso == places.items[first].dso)
			end++;
		rename_dso(&renaming, places.items + first, places.items + end);
	}
	array_free(&places);
	array_free(&renaming.found);
	namer_free(&renaming.namer);
	return renaming.result;
}
