// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/parked_waits.h"

#include "profile/own_code.h"
#include "profile/parked.h"

/* Every goroutine waits in these. */
static bool is_scheduler(const struct symbol *symbol)
{
	return !strncmp(symbol->name, "runtime.", strlen("runtime.")) ||
	       !strncmp(symbol->name, "internal/", strlen("internal/"));
}

static struct parked_wait place_of(const struct symbols *symbols, const bool *own,
				   const struct path *path)
{
	struct parked_wait place = { 0 };
	bool is_own = false;

	array_for_each(number, &path->sites) {
		const struct site *site = &symbols->sites.items[*number];
		const struct symbol *symbol = symbol_at(symbols, *number);

		if (!symbol_is_code(symbol))
			continue;
		if (own[site->symbol] || (!is_own && (!place.site || !is_scheduler(symbol)))) {
			const struct symbol *before =
				place.site ? &symbols->symbols.items[place.site->symbol] : NULL;

			place.caller =
				before && is_own == own[site->symbol] && !is_scheduler(before) ?
					before :
					NULL;
			place.site = site;
			place.callee = NULL;
			is_own = own[site->symbol];
		} else if (!place.callee && !is_scheduler(symbol)) {
			place.callee = symbol;
		}
	}
	return place;
}

static void add_part(struct parked_parts *parts, const char *text, u64 ns)
{
	u32 index = string_table_add(&parts->texts, text);

	if (index == parts->count)
		array_push(parts, (struct parked_part){ parts->texts.strings.items[index], 0 });
	parts->items[index].ns += ns;
}

static void add_to_totals(struct parked_waits *waits, const struct profile *parked,
			  const struct trace *trace)
{
	const char *lines = trace_labels(parked, trace);

	if (trace->is_idle_task) {
		waits->idle_ns += trace->tally.ns;
		return;
	}
	tally_add_trace(&waits->total, &trace->tally);
	add_part(&waits->names, trace_thread_name(parked, trace), trace->tally.ns);
	for (char *label; (label = labels_next(&lines)); free(label))
		add_part(&waits->labels, label, trace->tally.ns);
}

static int compare_parts(const void *left, const void *right)
{
	const struct parked_part *a = left, *b = right;

	return compare_u64(b->ns, a->ns) ?: strcmp(a->text, b->text);
}

static int compare_rows(const void *left, const void *right)
{
	const struct parked_wait *a = left, *b = right;

	return a->is_idle - b->is_idle			     ?:
		       compare_u64(b->tally.ns, a->tally.ns) ?:
		       compare_u64((uintptr_t)a->site, (uintptr_t)b->site);
}

void parked_waits_build(struct parked_waits *waits, const struct profile *parked)
{
	bool *own = own_code_find(parked);
	struct map row_of = { 0 };
	struct path path = { 0 };

	*waits = (struct parked_waits){ 0 };
	array_reserve(&waits->rows, 1);
	array_for_each(trace, &parked->traces) {
		struct parked_wait place, *row;
		u64 key;

		profile_path(parked, trace, &path);
		place = place_of(&parked->symbols, own, &path);
		place.state = trace->flags & SAMPLE_LOST ? STATE_LOST_WAIT : trace->state;
		place.is_idle = trace->is_idle_task;
		key = hash_u64(place.site ? (place.site->symbol + 1ULL) << 32 | place.site->line :
					    0) +
		      2ULL * place.state + place.is_idle;
		if (!map_get(&row_of, key)) {
			array_push(&waits->rows, place);
			map_set(&row_of, key, waits->rows.count);
			waits->nr_busy += !place.is_idle;
		}
		row = &waits->rows.items[map_get(&row_of, key) - 1];
		tally_add_trace(&row->tally, &trace->tally);
		if (trace->tally.ns > row->heaviest_ns) {
			row->heaviest_ns = trace->tally.ns;
			row->callee = place.callee;
			row->caller = place.caller;
		}
		add_to_totals(waits, parked, trace);
	}
	array_sort(&waits->rows, compare_rows);
	array_sort(&waits->names, compare_parts);
	array_sort(&waits->labels, compare_parts);
	array_free(&path.sites);
	map_free(&row_of);
	free(own);
}

void parked_waits_free(struct parked_waits *waits)
{
	array_free(&waits->rows);
	array_free(&waits->names);
	array_free(&waits->labels);
	string_table_free(&waits->names.texts);
	string_table_free(&waits->labels.texts);
}
