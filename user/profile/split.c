// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/split.h"

#include <string.h>

struct counted_row {
	struct split_row row;
	const struct trace *latest; /* so that recursion counts once */
};

/* By the stack as recorded, so that --user-only does not change what the time was. */
static bool ends_in_kernel(const struct profile *profile, const struct trace *trace)
{
	const struct profile_input *source = &profile->sources.items[trace->source];
	u32 leaf = source->recording->stacks.items[trace->stack].frame;

	return trace->stack &&
	       symbol_at(&profile->symbols, source->sites_of_frame[leaf].first)->kind ==
		       SYMBOL_KERNEL;
}

static enum activity activity_of(const struct profile *profile, const struct trace *trace)
{
	if (trace->state != STATE_RUNNING)
		return ACTIVITY_WAITING;
	if (trace->flags & SAMPLE_GARBAGE_COLLECTION)
		return ACTIVITY_GC;
	if (ends_in_kernel(profile, trace))
		return ACTIVITY_SYSTEM;
	return trace->flags & SAMPLE_NATIVE_CALL ? ACTIVITY_NATIVE : ACTIVITY_INTERPRETED;
}

static void add_time(struct activity_times *times, enum activity activity, u64 ns)
{
	times->ns[activity] += ns;
	times->all_ns += ns;
}

/* The time of a method whose source the user cannot open is its caller's. */
static bool is_built_in(const struct symbol *symbol)
{
	return !strcmp(symbol->source, C_METHOD_SOURCE) ||
	       !strcmp(symbol->source, BUILT_IN_SOURCE) ||
	       !strncmp(symbol->source, "<internal:", strlen("<internal:"));
}

static void count_path(struct counted_row *rows, const struct profile *profile,
		       const struct trace *trace, const struct path *path)
{
	enum activity activity = activity_of(profile, trace);
	bool is_innermost = true;

	for (size_t i = path->sites.count; i--;) {
		const struct site *site = &profile->symbols.sites.items[path->sites.items[i]];
		const struct symbol *symbol = &profile->symbols.symbols.items[site->symbol];
		struct counted_row *counted = &rows[site->symbol];

		if (symbol->kind != SYMBOL_INTERPRETED || is_built_in(symbol))
			continue;
		counted->row.symbol = symbol;
		if (is_innermost)
			add_time(&counted->row.self, activity, trace->tally.ns);
		if (counted->latest != trace)
			add_time(&counted->row.total, activity, trace->tally.ns);
		counted->latest = trace;
		is_innermost = false;
	}
}

static int compare_totals(const void *left, const void *right)
{
	const struct split_row *a = left, *b = right;

	return compare_u64(b->total.all_ns, a->total.all_ns) ?:
		       strcmp(a->symbol->label, b->symbol->label);
}

static int compare_selves(const void *left, const void *right)
{
	const struct split_row *a = left, *b = right;

	return compare_u64(b->self.all_ns, a->self.all_ns) ?: compare_totals(a, b);
}

void split_build(struct split *split, const struct profile *profile, bool by_total)
{
	size_t count = profile->symbols.symbols.count;
	struct counted_row *rows = xcalloc(count, sizeof(*rows));
	struct path path = { 0 };

	*split = (struct split){ 0 };
	array_for_each(trace, &profile->traces) {
		if (trace_is_idle(profile, trace))
			continue;
		split->total_ns += trace->tally.ns;
		profile_path(profile, trace, &path);
		count_path(rows, profile, trace, &path);
	}
	for (size_t i = 0; i < count; i++) {
		if (rows[i].row.total.all_ns)
			array_push(&split->rows, rows[i].row);
	}
	array_sort(&split->rows, by_total ? compare_totals : compare_selves);
	array_free(&path.sites);
	free(rows);
}

void split_free(struct split *split)
{
	array_free(&split->rows);
}
