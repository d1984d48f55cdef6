// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/annotation.h"

#include <string.h>

#include "base/similar.h"

static void count(struct spots *spots, struct spot place, const struct trace *trace, bool is_self,
		  u64 key)
{
	if (!map_get(&spots->spot_of, key)) {
		array_push(&spots->spots, place);
		map_set(&spots->spot_of, key, spots->spots.count);
	}

	struct spot *spot = &spots->spots.items[map_get(&spots->spot_of, key) - 1];

	spot->self_ns += is_self ? trace->tally.ns : 0;
	spot->total_ns += spot->counted != trace ? trace->tally.ns : 0;
	spot->counted = trace;
}

static void add_trace(struct annotation *annotation, const struct symbols *symbols,
		      const bool *wanted, const struct trace *trace, const struct path *path)
{
	bool in_leaf_frame = true, found = false;

	for (size_t i = path->sites.count; i-- > 0;) {
		const struct site *site = &symbols->sites.items[path->sites.items[i]];
		bool is_leaf = i + 1 == path->sites.count;

		if (wanted[site->symbol]) {
			struct spot place = { .source = site->source,
					      .line = site->line,
					      .file = site->file,
					      .address = site->address };

			count(&annotation->lines, place, trace, is_leaf,
			      hash_u64((uintptr_t)site->source) + site->line);
			count(&annotation->addresses, place, trace, in_leaf_frame,
			      hash_u64(place.file) + site->address);
			if (is_leaf)
				tally_add_trace(&annotation->self, &trace->tally);
			annotation->inlined |= site->inlined;
			in_leaf_frame = false;
			found = true;
		}
		in_leaf_frame &= site->inlined;
	}
	if (found)
		tally_add_trace(&annotation->total, &trace->tally);
}

static int compare_lines(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return a->source != b->source ? strcmp(a->source, b->source) :
					compare_u64(a->line, b->line);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return a->file != b->file ? compare_u64(a->file, b->file) :
				    compare_u64(a->address, b->address);
}

static int explain_unknown(const struct symbols *symbols, const char *name, struct error *err)
{
	struct similar similar = { .typed = name };

	array_for_each(symbol, &symbols->symbols) {
		if (symbol_is_code(symbol) && strcmp(symbol->name, name) != 0)
			similar_offer(&similar, symbol->name);
	}
	if (similar_list(&similar))
		return fail(err, "no sample is in a function named '%s'; did you mean %s?", name,
			    similar.text);
	return fail(err,
		    "no sample is in a function named '%s'; hrsample report --limit 0 lists them",
		    name);
}

static void build(struct annotation *annotation, const struct profile *profile, const bool *wanted)
{
	struct path path = { 0 };

	array_for_each(trace, &profile->traces) {
		if (trace_is_idle(profile, trace))
			continue;
		tally_add_trace(&annotation->whole, &trace->tally);
		profile_path(profile, trace, &path);
		add_trace(annotation, &profile->symbols, wanted, trace, &path);
	}
	array_sort(&annotation->lines.spots, compare_lines);
	array_sort(&annotation->addresses.spots, compare_addresses);
	array_free(&path.sites);
}

static bool is_called(const struct symbol *symbol, const char *name)
{
	return symbol_is_code(symbol) &&
	       (!strcmp(symbol->name, name) || !strcmp(symbol->label, name));
}

static int compare_annotations(const void *left, const void *right)
{
	const struct annotation *a = left, *b = right;

	return compare_u64(b->total.ns, a->total.ns) ?: strcmp(a->name, b->name);
}

static void drop_needless_dsos(struct annotations *annotations)
{
	struct map uses = { 0 };

	array_for_each(annotation, annotations)
		map_set(&uses, (uintptr_t)annotation->name,
			map_get(&uses, (uintptr_t)annotation->name) + 1);
	array_for_each(annotation, annotations) {
		if (map_get(&uses, (uintptr_t)annotation->name) == 1)
			annotation->dso = NULL;
	}
	map_free(&uses);
}

int annotations_build(struct annotations *annotations, const struct profile *profile,
		      const char *name, struct error *err)
{
	const struct symbols *symbols = &profile->symbols;
	bool *wanted = xcalloc(symbols->symbols.count, sizeof(*wanted)), is_known;
	const struct symbol *first = NULL;
	struct map done = { 0 };

	*annotations = (struct annotations){ 0 };
	array_for_each(symbol, &symbols->symbols) {
		struct annotation annotation = { .name = profile->view->lines ? symbol->name :
										symbol->label,
						 .dso = file_of_symbol(symbols, symbol)->name };

		if (!is_called(symbol, name) || map_get(&done, symbol->function))
			continue;
		map_set(&done, symbol->function, true);
		for (size_t i = 0; i < symbols->symbols.count; i++)
			wanted[i] = symbols->symbols.items[i].function == symbol->function &&
				    is_called(&symbols->symbols.items[i], name);
		build(&annotation, profile, wanted);
		if (!annotation.total.ns)
			continue;
		array_push(annotations, annotation);
		first = first ?: symbol;
	}
	is_known = done.count;
	map_free(&done);
	free(wanted);
	drop_needless_dsos(annotations);
	if (first && annotations->count == 1 && !strcmp(first->name, name))
		annotations->items->name = first->name;
	array_sort(annotations, compare_annotations);
	if (annotations->count)
		return 0;
	if (is_known && profile->nr_idle)
		return fail(err, "only idle threads were in '%s'; add --idle", name);
	return explain_unknown(symbols, name, err);
}

void annotations_free(struct annotations *annotations)
{
	array_for_each(annotation, annotations) {
		array_free(&annotation->lines.spots);
		map_free(&annotation->lines.spot_of);
		array_free(&annotation->addresses.spots);
		map_free(&annotation->addresses.spot_of);
	}
	array_free(annotations);
}
