// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The Firefox Profiler's processed format, which it upgrades on load. Its simpler Gecko format has
 * no weights, and would count a wait of minutes as one sample.
 */
#include "base/progress.h"
#include "output/report.h"
#include "output/summary.h"
#include "profile/parked.h"
#include "profile/timeline.h"

#define PROCESSED_VERSION 46
#define GECKO_VERSION 24
#define RESOURCE_LIBRARY 1
/* A long wait is cut into slices, so that the graph shows it and a selection takes its part. */
#define PIECES_OF_SPAN 256

/* Numbers values from 0 in the order in which they come. */
struct numbering {
	ARRAY(u64) values;
	struct map number_of;
};

struct slice {
	u64 time_ns, weight_ns;
	u32 stack;
};

/* A thread has tables of its own. Frames and functions are one to one: both are its symbols. */
struct thread_tables {
	struct numbering symbols, files, stacks; /* a stack is (caller + 1, frame) */
	ARRAY(struct slice) slices;
};

static u32 number(struct numbering *numbering, u64 value)
{
	u64 found = map_get(&numbering->number_of, value);

	if (found)
		return found - 1;
	array_push(&numbering->values, value);
	map_set(&numbering->number_of, value, numbering->values.count);
	return numbering->values.count - 1;
}

static void numbering_free(struct numbering *numbering)
{
	array_free(&numbering->values);
	map_free(&numbering->number_of);
}

static void add_pieces(struct thread_tables *tables, const struct profile *profile,
		       const struct event *event, u32 stack)
{
	u64 period_ns = profile->header.period_ns, periods = event->weight_ns / period_ns;
	u64 longest_ns = max_u64((profile->to_ns - profile->from_ns) / PIECES_OF_SPAN, 1);
	u64 count = max_u64(min_u64(event->duration_ns / longest_ns, periods), 1);
	u64 given_ns = 0;

	for (u64 i = 1; i <= count; i++) {
		u64 sum_ns = i < count ? (u64)((unsigned __int128)periods * i / count) * period_ns :
					 event->weight_ns;

		array_push(&tables->slices,
			   (struct slice){ event->time_ns + event->duration_ns / count * (i - 1),
					   sum_ns - given_ns, stack });
		given_ns = sum_ns;
	}
}

static int compare_slices(const void *a, const void *b)
{
	return compare_u64(((const struct slice *)a)->time_ns, ((const struct slice *)b)->time_ns);
}

/* Returns false if they would take too much memory. */
static bool fill_tables(struct thread_tables *tables, const struct profile *profile,
			const struct timeline *timeline, size_t task, u32 *stack_of_trace)
{
	struct path path = { 0 };
	bool fits = true;

	for (size_t i = timeline->starts[task]; fits && i < timeline->starts[task + 1]; i++) {
		const struct event *event = timeline->events[i];
		u32 *stack = &stack_of_trace[event->trace];

		path.sites.count = 0;
		if (!*stack)
			profile_path(profile, &profile->traces.items[event->trace], &path);
		array_for_each(site, &path.sites) {
			u32 frame = number(&tables->symbols,
					   profile->symbols.sites.items[*site].symbol);

			*stack = number(&tables->stacks, (u64)*stack << 32 | frame) + 1;
		}
		add_pieces(tables, profile, event, *stack - 1);
		fits = tables->slices.count * sizeof(struct slice) +
			       tables->stacks.number_of.capacity * sizeof(struct map_slot) <=
		       profile->memory_limit;
		progress_set(i, profile->events.count);
	}
	array_sort(&tables->slices, compare_slices);
	array_free(&path.sites);
	return fits;
}

static void write_same(struct json *json, const char *key, size_t count, const char *literal)
{
	json_array(json, key);
	while (count--)
		json_literal(json, NULL, literal);
	json_end_array(json);
}

static void write_run(struct json *json, const char *key, size_t first, size_t count)
{
	json_array(json, key);
	for (size_t i = 0; i < count; i++)
		json_count(json, NULL, first + i);
	json_end_array(json);
}

static void write_samples(struct json *json, const struct thread_tables *tables, u64 period_ns)
{
	json_object(json, "samples");
	json_count(json, "length", tables->slices.count);
	json_string(json, "weightType", "samples");
	json_array(json, "stack");
	array_for_each(slice, &tables->slices)
		json_count(json, NULL, slice->stack);
	json_end_array(json);
	json_array(json, "time");
	array_for_each(slice, &tables->slices)
		json_number(json, NULL, (double)slice->time_ns / 1e6);
	json_end_array(json);
	json_array(json, "weight");
	array_for_each(slice, &tables->slices) {
		if (slice->weight_ns % period_ns)
			json_number(json, NULL, (double)slice->weight_ns / (double)period_ns);
		else
			json_count(json, NULL, slice->weight_ns / period_ns);
	}
	json_end_array(json);
	json_end_object(json);
}

static void write_stacks(struct json *json, const struct thread_tables *tables,
			 const struct symbol *symbols)
{
	json_object(json, "stackTable");
	json_count(json, "length", tables->stacks.values.count);
	json_array(json, "prefix");
	array_for_each(stack, &tables->stacks.values) {
		if (*stack >> 32)
			json_count(json, NULL, (*stack >> 32) - 1);
		else
			json_literal(json, NULL, "null");
	}
	json_end_array(json);
	json_array(json, "frame");
	array_for_each(stack, &tables->stacks.values)
		json_count(json, NULL, (u32)*stack);
	json_end_array(json);
	json_array(json, "category");
	array_for_each(stack, &tables->stacks.values)
		json_count(json, NULL, symbols[tables->symbols.values.items[(u32)*stack]].kind);
	json_end_array(json);
	write_same(json, "subcategory", tables->stacks.values.count, "0");
	json_end_object(json);
}

static void write_frames(struct json *json, const struct thread_tables *tables,
			 const struct symbol *symbols)
{
	static const char *const unused[] = { "nativeSymbol", "innerWindowID", "implementation",
					      "line", "column" };
	size_t count = tables->symbols.values.count;

	json_object(json, "frameTable");
	json_count(json, "length", count);
	write_run(json, "func", 0, count);
	json_array(json, "category");
	array_for_each(symbol, &tables->symbols.values)
		json_count(json, NULL, symbols[*symbol].kind);
	json_end_array(json);
	write_same(json, "subcategory", count, "0");
	write_same(json, "address", count, "-1");
	write_same(json, "inlineDepth", count, "0");
	for (size_t i = 0; i < ARRAY_SIZE(unused); i++)
		write_same(json, unused[i], count, "null");
	json_end_object(json);
}

static void write_functions(struct json *json, struct thread_tables *tables,
			    const struct symbol *symbols)
{
	size_t count = tables->symbols.values.count;

	json_object(json, "funcTable");
	json_count(json, "length", count);
	write_run(json, "name", 0, count);
	json_array(json, "resource");
	array_for_each(symbol, &tables->symbols.values) {
		if (symbols[*symbol].file)
			json_count(json, NULL, number(&tables->files, symbols[*symbol].file));
		else
			json_literal(json, NULL, "-1");
	}
	json_end_array(json);
	write_same(json, "isJS", count, "false");
	write_same(json, "relevantForJS", count, "false");
	write_same(json, "fileName", count, "null");
	write_same(json, "lineNumber", count, "null");
	write_same(json, "columnNumber", count, "null");
	json_end_object(json);
}

/* The strings are the functions' names, then the files'. */
static void write_resources(struct json *json, const struct thread_tables *tables,
			    const struct symbols *symbols)
{
	size_t count = tables->files.values.count;

	json_object(json, "resourceTable");
	json_count(json, "length", count);
	json_array(json, "lib");
	array_for_each(file, &tables->files.values)
		json_count(json, NULL, *file - 1);
	json_end_array(json);
	write_run(json, "name", tables->symbols.values.count, count);
	write_same(json, "host", count, "null");
	json_array(json, "type");
	while (count--)
		json_count(json, NULL, RESOURCE_LIBRARY);
	json_end_array(json);
	json_end_object(json);

	json_array(json, "stringArray");
	array_for_each(symbol, &tables->symbols.values)
		json_string(json, NULL, symbols->symbols.items[*symbol].label);
	array_for_each(file, &tables->files.values)
		json_string(json, NULL, symbols->files.items[*file].name);
	json_end_array(json);
}

static void write_thread(struct json *json, const struct profile *profile, const struct task *task,
			 const char *process_name, struct thread_tables *tables)
{
	char *name = task->is_parked ? xasprintf("%s %s", parked_root_of(task), task->name) :
				       xstrdup(task->name);
	char pid[16];

	snprintf(pid, sizeof(pid), "%u", task->pid);
	json_object(json, NULL);
	json_string(json, "name", name);
	free(name);
	json_string(json, "processName", process_name);
	json_string(json, "processType", "default");
	json_string(json, "pid", pid);
	json_count(json, "tid", task->tid);
	json_bool(json, "isMainThread", task->pid == task->tid);
	json_count(json, "processStartupTime", 0);
	json_count(json, "registerTime", 0);
	json_literal(json, "processShutdownTime", "null");
	json_literal(json, "unregisterTime", "null");
	json_literal(json, "pausedRanges", "[]");
	json_literal(json, "markers",
		     "{\"length\":0,\"category\":[],\"data\":[],\"endTime\":[],\"name\":[],"
		     "\"phase\":[],\"startTime\":[]}");
	json_literal(
		json, "nativeSymbols",
		"{\"length\":0,\"address\":[],\"functionSize\":[],\"libIndex\":[],\"name\":[]}");
	write_samples(json, tables, profile->header.period_ns);
	write_stacks(json, tables, profile->symbols.symbols.items);
	write_frames(json, tables, profile->symbols.symbols.items);
	write_functions(json, tables, profile->symbols.symbols.items);
	write_resources(json, tables, &profile->symbols);
	json_end_object(json);
}

static bool write_threads(struct json *json, const struct profile *profile)
{
	u32 *stack_of_trace = xcalloc(profile->traces.count, sizeof(*stack_of_trace));
	struct map name_of_pid = { 0 };
	struct timeline timeline;
	bool fits = true;

	timeline_build(&timeline, profile);
	array_for_each(task, &profile->tasks) {
		if (task->pid == task->tid || !map_get(&name_of_pid, task->pid))
			map_set_pointer(&name_of_pid, task->pid, task->name);
	}
	json_array(json, "threads");
	for (size_t i = 0; fits && i < profile->tasks.count; i++) {
		const struct task *task = &profile->tasks.items[i];
		struct thread_tables tables = { 0 };

		fits = fill_tables(&tables, profile, &timeline, i, stack_of_trace);
		if (fits)
			write_thread(json, profile, task, map_get_pointer(&name_of_pid, task->pid),
				     &tables);
		numbering_free(&tables.symbols);
		numbering_free(&tables.files);
		numbering_free(&tables.stacks);
		array_free(&tables.slices);
	}
	json_end_array(json);
	timeline_free(&timeline);
	map_free(&name_of_pid);
	free(stack_of_trace);
	return fits;
}

static void write_meta(struct json *json, const struct profile *profile)
{
	static const char *const categories[][2] = {
		[SYMBOL_USER] = { "User", "yellow" },
		[SYMBOL_KERNEL] = { "Kernel", "orange" },
		[SYMBOL_JIT] = { "JIT", "green" },
		[SYMBOL_INTERPRETED] = { "Interpreted", "green" },
		[SYMBOL_WAIT] = { "Waiting", "blue" },
		[SYMBOL_RUNNABLE] = { "Runnable", "lightblue" },
		[SYMBOL_GC] = { "Garbage collection", "purple" },
		[SYMBOL_MARK] = { "Other", "grey" },
	};
	char *title = summary_title(profile);

	json_object(json, "meta");
	json_count(json, "version", GECKO_VERSION);
	json_count(json, "preprocessedProfileVersion", PROCESSED_VERSION);
	json_string(json, "product", title);
	json_number(json, "interval", (double)profile->header.period_ns / 1e6);
	json_number(json, "startTime", (double)profile->header.start_realtime_ns / 1e6);
	json_count(json, "processType", 0);
	json_count(json, "stackwalk", 1);
	json_bool(json, "symbolicated", true);
	json_bool(json, "symbolicationNotSupported", true);
	json_bool(json, "usesOnlyOneStackType", true);
	json_bool(json, "sourceCodeIsNotOnSearchfox", true);
	json_literal(json, "markerSchema", "[]");
	json_array(json, "categories");
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++) {
		json_object(json, NULL);
		json_string(json, "name", categories[i][0]);
		json_string(json, "color", categories[i][1]);
		json_literal(json, "subcategories", "[\"Other\"]");
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
	free(title);
}

static void write_libraries(struct json *json, const struct symbols *symbols)
{
	json_array(json, "libs");
	for (size_t i = 1; i < symbols->files.count; i++) {
		const struct code_file *file = &symbols->files.items[i];

		json_object(json, NULL);
		json_string(json, "name", file->name);
		json_string(json, "debugName", file->name);
		json_string(json, "path", file->dso.path);
		json_string(json, "debugPath", file->dso.path);
		json_string(json, "codeId", format_build_id(&file->dso).text);
		json_string(json, "breakpadId", "");
		json_string(json, "arch", "");
		json_end_object(json);
	}
	json_end_array(json);
}

int write_firefox(struct destination *dest, const struct profile *profile,
		  const struct report_options *options, struct error *err)
{
	struct json json = { .out = dest->out };

	(void)options;
	json_object(&json, NULL);
	write_meta(&json, profile);
	write_libraries(&json, &profile->symbols);
	json_literal(&json, "pages", "[]");
	if (!write_threads(&json, profile))
		return profile_too_large(err);
	json_end_object(&json);
	fputc('\n', dest->out);
	return 0;
}
