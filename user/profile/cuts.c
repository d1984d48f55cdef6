// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/cuts.h"

static const struct {
	const char *name, *text;
} reasons[CUT_COUNT] = {
	[CUT_UNKNOWN] = { "unknown", "the recording does not say why" },
	[CUT_NO_RULE] = { "no_rule", "no unwind rule covers this code" },
	[CUT_NO_FILE] = { "no_file", "its file could not be read" },
	[CUT_GENERATED_CODE] = { "generated_code", "generated code without a frame pointer" },
	[CUT_UNKNOWN_CODE] = { "unknown_code", "it lies in no known mapping" },
	[CUT_BAD_CALLER] = { "bad_caller", "its unwind rule leads to no caller" },
	[CUT_END_OF_COPY] = { "end_of_copy", "its caller lies outside the copy of the stack" },
	[CUT_NO_COPY] = { "no_copy",
			  "the ring had no room for a copy, or the thread had moved on" },
	[CUT_TOO_DEEP] = { "too_deep", "the stack is deeper than --max-depth" },
	[CUT_INTERPRETER] = { "interpreter", "the interpreter's frames could not all be read" },
	[CUT_KERNEL] = { "kernel", "the kernel's frames end here" },
};

const char *cut_name(enum cut reason)
{
	return reasons[reason].name;
}

const char *cut_text(enum cut reason)
{
	return reasons[reason].text;
}

/* The outermost function of the part of the stack that was cut, or NULL. */
static const struct symbol *last_reached(const struct profile *profile, const struct trace *trace,
					 enum cut reason)
{
	const struct profile_input *source = &profile->sources.items[trace->source];
	const struct stack *stacks = source->recording->stacks.items;
	enum symbol_kind part = reason == CUT_KERNEL ? SYMBOL_KERNEL : SYMBOL_INTERPRETED;
	const struct symbol *outermost = NULL, *of_part = NULL;

	for (u32 at = trace->stack; at; at = stacks[at].caller) {
		outermost = symbol_at(&profile->symbols,
				      source->sites_of_frame[stacks[at].frame].first);
		if (outermost->kind == part)
			of_part = outermost;
	}
	return of_part && (reason == CUT_KERNEL || reason == CUT_INTERPRETER) ? of_part : outermost;
}

static int heaviest_first(const void *left, const void *right)
{
	const struct cut_place *a = left, *b = right;

	return compare_u64(b->ns, a->ns)		?:
		       strcmp(a->function, b->function) ?:
							  compare_u64(a->reason, b->reason);
}

struct cut_places cuts_find(const struct profile *profile)
{
	struct cut_places places = { 0 };
	struct map place_of = { 0 };

	array_for_each(trace, &profile->traces) {
		if (!(trace->flags & SAMPLE_TRUNCATED))
			continue;

		enum cut reason = cut_of_flags(trace->flags);
		const struct symbol *symbol = last_reached(profile, trace, reason);
		u64 key = (symbol ? symbol - profile->symbols.symbols.items + 1 : 0) * CUT_COUNT +
			  reason;

		if (!map_get(&place_of, key)) {
			array_push(&places,
				   (struct cut_place){
					   symbol ? symbol->label : "",
					   symbol ?
						   file_of_symbol(&profile->symbols, symbol)->name :
						   "",
					   .reason = reason });
			map_set(&place_of, key, places.count);
		}

		struct cut_place *place = &places.items[map_get(&place_of, key) - 1];

		place->ns += trace->tally.ns;
		place->samples += trace->flags & SAMPLE_MISSED ? 0 : trace->tally.samples;
	}
	map_free(&place_of);
	array_sort(&places, heaviest_first);
	return places;
}
