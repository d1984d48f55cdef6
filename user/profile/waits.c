// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/waits.h"

#include <string.h>

#include "base/text.h"
#include "profile/path.h"

#define PLACE_DEPTH 3
#define WIDEST_PLACE 500

static bool is_system_library(const struct symbols *symbols, const struct symbol *symbol)
{
	static const char *const prefixes[] = { "libc.so", "libc-",	"libpthread",
						"ld-musl", "libstdc++", "[vdso]" };
	const char *name = file_of_symbol(symbols, symbol)->name;

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	}
	return false;
}

static bool is_scheduler(const struct symbol *symbol)
{
	return strstr(symbol->name, "schedule") || strstr(symbol->name, "finish_task_switch");
}

/* Where the path ends for a programmer: at the program's own call into the system. */
static size_t end_of_place(const struct symbols *symbols, const struct path *path)
{
	size_t own_end = 0, user_end = 0, code_end = 0, scheduler = 0;

	for (size_t i = 0; i < path->sites.count; i++) {
		const struct symbol *symbol = symbol_at(symbols, path->sites.items[i]);

		if (!symbol_is_code(symbol))
			continue;
		code_end = i + 1;
		if (symbol->kind != SYMBOL_KERNEL) {
			user_end = i + 1;
			own_end = is_system_library(symbols, symbol) ? own_end : i + 1;
		} else if (!scheduler && is_scheduler(symbol)) {
			scheduler = i;
		}
	}
	if (user_end)
		return own_end ? min_u64(own_end + 1, user_end) : user_end;
	return scheduler ? scheduler : code_end;
}

char *wait_place(const struct symbols *symbols, const struct path *path)
{
	size_t end = end_of_place(symbols, path);
	const struct symbol *first = symbol_at(symbols, path->sites.items[end ? end - 1 : 0]);
	char *place = text_fit(
		end || (first->kind == SYMBOL_MARK && path->sites.count > 1) ? first->label : "?",
		WIDEST_PLACE);

	for (size_t depth = 2; depth <= min_u64(PLACE_DEPTH, end); depth++) {
		const struct symbol *caller = symbol_at(symbols, path->sites.items[end - depth]);

		if (is_system_library(symbols, caller))
			break;

		char *longer = xasprintf("%s < %s", place, caller->label);

		free(place);
		place = text_fit(longer, WIDEST_PLACE);
		free(longer);
	}
	return place;
}

static int compare_rows(const void *left, const void *right)
{
	const struct wait_row *a = left, *b = right;

	if (a->waker != b->waker)
		return a->waker_ns != b->waker_ns ? compare_u64(b->waker_ns, a->waker_ns) :
						    strcmp(a->waker, b->waker);
	return a->tally.ns != b->tally.ns ? compare_u64(b->tally.ns, a->tally.ns) :
					    strcmp(a->place, b->place);
}

static void sort_rows(struct wait_table *table)
{
	struct map ns_of = { 0 };

	array_for_each(row, &table->rows)
		map_set(&ns_of, (uintptr_t)row->waker,
			map_get(&ns_of, (uintptr_t)row->waker) + row->tally.ns);
	array_for_each(row, &table->rows)
		row->waker_ns = map_get(&ns_of, (uintptr_t)row->waker);
	array_sort(&table->rows, compare_rows);
	map_free(&ns_of);
}

void wait_table_build(struct wait_table *table, const struct profile *profile, bool idle)
{
	const struct symbols *symbols = &profile->symbols;
	struct string_table keys = { 0 };
	struct map counted_tasks = { 0 };
	struct path path = { 0 };

	*table = (struct wait_table){ 0 };
	array_reserve(&table->rows, 1);
	array_for_each(trace, &profile->traces) {
		if (trace->state == STATE_RUNNING || trace_is_idle(profile, trace) != idle)
			continue;
		path_of_stack(profile, trace, &path);

		const char *waker =
			trace->waker && !idle ? symbol_at(symbols, trace->waker_site)->label : "";
		u8 state = wait_state(trace);
		char *place = wait_place(symbols, &path);
		char *key = xasprintf("%u\n%s\n%s", state, waker, place);
		u64 index = string_table_add(&keys, key);

		if (index == table->rows.count)
			array_push(&table->rows,
				   (struct wait_row){
					   .place = string_table_intern(&table->strings, place),
					   .thread = trace_thread_name(profile, trace),
					   .waker = waker,
					   .state = state });

		struct wait_row *row = &table->rows.items[index];

		tally_add_trace(&row->tally, &trace->tally);
		row->mixed_names |= row->thread != trace_thread_name(profile, trace);
		row->nr_threads += !map_get(&counted_tasks, index << 32 | trace->task);
		map_set(&counted_tasks, index << 32 | trace->task, 1);
		free(place);
		free(key);
	}
	sort_rows(table);
	array_free(&path.sites);
	map_free(&counted_tasks);
	string_table_free(&keys);
}

void wait_table_free(struct wait_table *table)
{
	array_free(&table->rows);
	string_table_free(&table->strings);
}
