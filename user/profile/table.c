// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/table.h"

#include <string.h>

#include "profile/own_code.h"

struct builder {
	struct table *table;
	const struct symbols *symbols;
	enum grouping grouping;
	u32 *row_of_symbol; /* plus 1 */
	struct map row_of_group;
	const struct trace **counted; /* for each row, the latest trace in its total */
};

static struct builder start(struct table *table, const struct profile *profile,
			    enum grouping grouping)
{
	const struct symbols *symbols = &profile->symbols;

	*table = (struct table){ 0 };
	array_reserve(&table->rows, 1);
	return (struct builder){
		.table = table,
		.symbols = symbols,
		.grouping = grouping,
		.row_of_symbol = xcalloc(symbols->symbols.count, sizeof(u32)),
		.counted = xcalloc(symbols->symbols.count, sizeof(struct trace *)),
	};
}

static u32 add_row(struct builder *builder, u32 index)
{
	const struct symbol *symbol = &builder->symbols->symbols.items[index];
	const char *dso = file_of_symbol(builder->symbols, symbol)->name;
	bool by_file = builder->grouping == BY_DSO && symbol->file;
	/* Names are interned. */
	u64 group = by_file ? (uintptr_t)dso << 1 | 1 :
			      ((uintptr_t)symbol->label + hash_u64(symbol->function)) << 1;

	if ((by_file || builder->grouping == BY_NAME) && map_get(&builder->row_of_group, group))
		return map_get(&builder->row_of_group, group);
	array_push(&builder->table->rows, (struct row){ .name = by_file ? dso : symbol->label,
							.dso = by_file ? "" : dso,
							.kind = symbol->kind,
							.symbol = index });
	map_set(&builder->row_of_group, group, builder->table->rows.count);
	return builder->table->rows.count;
}

static void count(struct builder *builder, u32 site, const struct trace *trace, bool is_self)
{
	u32 symbol = builder->symbols->sites.items[site].symbol;

	if (unlikely(!builder->row_of_symbol[symbol]))
		builder->row_of_symbol[symbol] = add_row(builder, symbol);

	u32 index = builder->row_of_symbol[symbol] - 1;
	struct row *row = &builder->table->rows.items[index];

	if (is_self)
		tally_add_trace(&row->self, &trace->tally);
	if (builder->counted[index] != trace)
		tally_add_trace(&row->total, &trace->tally);
	builder->counted[index] = trace;
}

static int compare_by_self(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->self.ns != b->self.ns)
		return compare_u64(b->self.ns, a->self.ns);
	if (a->total.ns != b->total.ns)
		return compare_u64(b->total.ns, a->total.ns);
	return compare_u64(a->symbol, b->symbol);
}

static int compare_by_total(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return a->total.ns != b->total.ns ? compare_u64(b->total.ns, a->total.ns) :
					    compare_by_self(a, b);
}

static void finish(struct builder *builder)
{
	array_sort(&builder->table->rows, compare_by_self);
	free(builder->row_of_symbol);
	map_free(&builder->row_of_group);
	free(builder->counted);
}

static u32 site_of_whole(const struct profile *profile, const struct trace *trace,
			 enum grouping grouping)
{
	if (grouping == BY_OBJECT)
		return trace->is_by_object ? trace->object_site : profile->no_object_site;
	return grouping == BY_PROCESS && trace_has_thread(profile, trace) ?
		       profile->tasks.items[trace->task].process_site :
		       trace->thread_site;
}

void table_build(struct table *table, const struct profile *profile, enum grouping grouping)
{
	struct builder builder = start(table, profile, grouping);
	struct path path = { 0 };

	array_for_each(trace, &profile->traces) {
		if (trace_is_idle(profile, trace))
			continue;
		tally_add_trace(&table->total, &trace->tally);
		if (grouping == BY_THREAD || grouping == BY_PROCESS || grouping == BY_OBJECT) {
			count(&builder, site_of_whole(profile, trace, grouping), trace, true);
			continue;
		}
		profile_path(profile, trace, &path);

		size_t payer = profile->view->mine.count && !profile->view->keeps_others ?
				       own_code_payer(&profile->symbols, &path) :
				       path.sites.count - 1;

		for (size_t i = 0; i < path.sites.count; i++)
			count(&builder, path.sites.items[i], trace, i == payer);
	}
	array_free(&path.sites);
	finish(&builder);
}

void table_build_callers(struct table *table, const struct profile *profile, const char *label,
			 const char *dso)
{
	const struct symbols *symbols = &profile->symbols;
	struct builder builder = start(table, profile, BY_FUNCTION);
	struct path path = { 0 };

	array_for_each(trace, &profile->traces) {
		if (trace_is_idle(profile, trace))
			continue;
		profile_path(profile, trace, &path);
		/* Of recursive calls the outermost counts, so that the shares add up. */
		for (size_t i = 0; i < path.sites.count; i++) {
			const struct symbol *symbol = symbol_at(symbols, path.sites.items[i]);

			if (strcmp(symbol->label, label) != 0 ||
			    strcmp(file_of_symbol(symbols, symbol)->name, dso) != 0)
				continue;
			count(&builder, i ? path.sites.items[i - 1] : trace->thread_site, trace,
			      true);
			tally_add_trace(&table->total, &trace->tally);
			break;
		}
	}
	array_free(&path.sites);
	finish(&builder);
}

void table_sort_by_total(struct table *table)
{
	array_sort(&table->rows, compare_by_total);
}

void table_free(struct table *table)
{
	array_free(&table->rows);
}
