// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <zlib.h>

#include "base/progress.h"
#include "output/report.h"
#include "output/summary.h"
#include "profile/parked.h"
#include "recording/chunk_writer.h"

/* The numbers of profile.proto's fields. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING_TABLE,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
	PROFILE_DEFAULT_SAMPLE_TYPE,
};
enum {
	VALUE_TYPE = 1,
	VALUE_UNIT
};
enum {
	SAMPLE_LOCATION_ID = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_STR,
	LABEL_NUM
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING_ID,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION_ID = 1,
	LINE_LINE
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_FILENAME = 4,
	FUNCTION_START_LINE
};
enum {
	MAPPING_ID = 1,
	MAPPING_MEMORY_LIMIT = 3,
	MAPPING_FILENAME = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILENAMES,
	MAPPING_HAS_LINE_NUMBERS,
	MAPPING_HAS_INLINE_FRAMES,
};

#define GZIP_WINDOW_BITS (15 + 16)
#define BATCH_SIZE 65536

struct message {
	ARRAY(u8) bytes;
};

/* The profile is compressed as it grows; the other two are its parts while they are made. */
struct pprof {
	const struct profile *profile;
	FILE *out;
	z_stream gzip;
	struct message top, part, detail;
	struct string_table strings;
	struct map function_of, location_of;
	ARRAY(u64) locations; /* of the sample that is being made */
};

static void add_varint(struct message *message, u64 value)
{
	array_reserve(&message->bytes, message->bytes.count + VARINT_MAX);
	message->bytes.count = put_varint(message->bytes.items + message->bytes.count, value) -
			       message->bytes.items;
}

static void add_number(struct message *message, u32 field, u64 value)
{
	add_varint(message, field << 3);
	add_varint(message, value);
}

static void add_bytes(struct message *message, u32 field, const void *bytes, size_t size)
{
	add_varint(message, field << 3 | 2);
	add_varint(message, size);
	array_reserve(&message->bytes, message->bytes.count + size);
	if (size)
		memcpy(message->bytes.items + message->bytes.count, bytes, size);
	message->bytes.count += size;
}

/* Leaves the inner one empty. */
static void add_message(struct message *message, u32 field, struct message *inner)
{
	add_bytes(message, field, inner->bytes.items, inner->bytes.count);
	inner->bytes.count = 0;
}

static void add_string(struct pprof *pprof, struct message *message, u32 field, const char *text)
{
	add_number(message, field, string_table_add(&pprof->strings, text));
}

static void compress_top(struct pprof *pprof, bool last)
{
	u8 packed[BATCH_SIZE];

	if (!last && pprof->top.bytes.count < BATCH_SIZE)
		return;
	pprof->gzip.next_in = pprof->top.bytes.items;
	pprof->gzip.avail_in = pprof->top.bytes.count;
	do {
		pprof->gzip.next_out = packed;
		pprof->gzip.avail_out = sizeof(packed);
		deflate(&pprof->gzip, last ? Z_FINISH : Z_NO_FLUSH);
		fwrite(packed, 1, sizeof(packed) - pprof->gzip.avail_out, pprof->out);
	} while (!pprof->gzip.avail_out);
	pprof->top.bytes.count = 0;
}

static void add_value_type(struct pprof *pprof, u32 field, const char *type, const char *unit)
{
	add_string(pprof, &pprof->part, VALUE_TYPE, type);
	add_string(pprof, &pprof->part, VALUE_UNIT, unit);
	add_message(&pprof->top, field, &pprof->part);
}

static void add_header(struct pprof *pprof)
{
	static const char *const types[] = { "cpu", "wall", "off_cpu" };
	const struct profile *profile = pprof->profile;
	char *comments[] = { summary_title(profile), summary_account(profile) };

	string_table_add(&pprof->strings, "");
	add_value_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
	add_value_type(pprof, PROFILE_SAMPLE_TYPE, types[profile->header.mode], "nanoseconds");
	if (profile->parked) {
		add_value_type(pprof, PROFILE_SAMPLE_TYPE, "tasks", "nanoseconds");
		add_value_type(pprof, PROFILE_SAMPLE_TYPE, "idle_tasks", "nanoseconds");
		add_string(pprof, &pprof->top, PROFILE_DEFAULT_SAMPLE_TYPE,
			   parked_has_busy(profile) ? "tasks" : types[profile->header.mode]);
	}
	add_value_type(pprof, PROFILE_PERIOD_TYPE, types[profile->header.mode], "nanoseconds");
	add_number(&pprof->top, PROFILE_PERIOD, profile->header.period_ns);
	add_number(&pprof->top, PROFILE_TIME_NANOS,
		   profile->header.start_realtime_ns + profile->from_ns);
	add_number(&pprof->top, PROFILE_DURATION_NANOS, profile->to_ns - profile->from_ns);
	for (size_t i = 0; i < ARRAY_SIZE(comments); i++) {
		add_string(pprof, &pprof->top, PROFILE_COMMENT, comments[i]);
		free(comments[i]);
	}
}

/* Addresses are offsets in their files, so each mapping spans all of them. */
static void add_mapping(struct pprof *pprof, u32 file)
{
	const struct dso *dso = &pprof->profile->symbols.files.items[file].dso;

	add_number(&pprof->part, MAPPING_ID, file);
	add_number(&pprof->part, MAPPING_MEMORY_LIMIT, UINT64_MAX);
	add_string(pprof, &pprof->part, MAPPING_FILENAME, dso->path);
	add_string(pprof, &pprof->part, MAPPING_BUILD_ID, format_build_id(dso).text);
	for (u32 field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
		add_number(&pprof->part, field, true);
	add_message(&pprof->top, PROFILE_MAPPING, &pprof->part);
}

/* The first is taken for the main program. */
static void add_mappings(struct pprof *pprof)
{
	const struct symbols *symbols = &pprof->profile->symbols;
	u32 program = 0;

	for (u32 i = 1; i < symbols->files.count && !program; i++) {
		const struct code_file *file = &symbols->files.items[i];

		if (file->dso.kind == DSO_FILE && !strstr(file->name, ".so"))
			add_mapping(pprof, program = i);
	}
	for (u32 i = 1; i < symbols->files.count; i++) {
		if (i != program)
			add_mapping(pprof, i);
	}
}

/* Without a system name, pprof leaves the name as it is. */
static u64 function_of(struct pprof *pprof, const struct site *site)
{
	const char *label = pprof->profile->symbols.symbols.items[site->symbol].label;
	u64 name = string_table_add(&pprof->strings, label);
	u64 source = string_table_add(&pprof->strings, site->source);
	u64 key = (name << 32 | source) + hash_u64(site->first_line);
	u64 id = map_get(&pprof->function_of, key);

	if (id)
		return id;
	id = pprof->function_of.count + 1;
	map_set(&pprof->function_of, key, id);
	add_number(&pprof->detail, FUNCTION_ID, id);
	add_number(&pprof->detail, FUNCTION_NAME, name);
	add_number(&pprof->detail, FUNCTION_FILENAME, source);
	add_number(&pprof->detail, FUNCTION_START_LINE, site->first_line);
	add_message(&pprof->top, PROFILE_FUNCTION, &pprof->detail);
	return id;
}

/* A location is a run of one frame's sites, innermost first: all of them, unless --mine took some. */
static u64 location_of(struct pprof *pprof, u32 first, u32 end)
{
	const struct site *sites = pprof->profile->symbols.sites.items;
	u64 id = map_get(&pprof->location_of, (u64)first << 32 | end);

	if (id)
		return id;
	id = pprof->location_of.count + 1;
	map_set(&pprof->location_of, (u64)first << 32 | end, id);
	add_number(&pprof->part, LOCATION_ID, id);
	add_number(&pprof->part, LOCATION_MAPPING_ID, sites[first].file);
	add_number(&pprof->part, LOCATION_ADDRESS, sites[first].address);
	while (end-- > first) {
		add_number(&pprof->detail, LINE_FUNCTION_ID, function_of(pprof, &sites[end]));
		add_number(&pprof->detail, LINE_LINE, sites[end].line);
		add_message(&pprof->part, LOCATION_LINE, &pprof->detail);
	}
	add_message(&pprof->top, PROFILE_LOCATION, &pprof->part);
	return id;
}

static void add_label(struct pprof *pprof, const char *key, const char *text, u64 number)
{
	add_string(pprof, &pprof->detail, LABEL_KEY, key);
	if (text)
		add_string(pprof, &pprof->detail, LABEL_STR, text);
	else
		add_number(&pprof->detail, LABEL_NUM, number);
	add_message(&pprof->part, SAMPLE_LABEL, &pprof->detail);
}

static void add_source_labels(struct pprof *pprof, const struct profile_input *source)
{
	add_label(pprof, "host", source->host, 0);
	for (u32 i = 0; i < source->recording->header.nr_labels; i++) {
		char *key = xstrdup(source->labels[i]), *value = key;

		strsep(&value, "=");
		add_label(pprof, key, value ? value : "", 0);
		free(key);
	}
}

static void add_task_labels(struct pprof *pprof, const char *lines)
{
	for (char *key; (key = labels_next(&lines)); free(key)) {
		char *value = key;

		strsep(&value, "=");
		add_label(pprof, key, value ?: "", 0);
	}
}

/* Tasks have types of their own, so that no sum is of both. */
static void add_values(struct pprof *pprof, const struct trace *trace)
{
	u64 period_ns = pprof->profile->header.period_ns;
	u64 tasks_ns = trace_is_of_tasks(trace) ? trace->tally.ns : 0;
	u64 thread_ns = trace->tally.ns - tasks_ns;

	add_number(&pprof->part, SAMPLE_VALUE, (thread_ns + period_ns / 2) / period_ns);
	add_number(&pprof->part, SAMPLE_VALUE, thread_ns);
	if (!pprof->profile->parked)
		return;
	add_number(&pprof->part, SAMPLE_VALUE, trace->is_idle_task ? 0 : tasks_ns);
	add_number(&pprof->part, SAMPLE_VALUE, trace->is_idle_task ? tasks_ns : 0);
}

static void add_sample(struct pprof *pprof, const struct trace *trace, struct path *path)
{
	const struct profile *profile = pprof->profile;
	const struct site *sites = profile->symbols.sites.items;
	const struct task *task = &profile->tasks.items[trace->task];

	profile_path(profile, trace, path);
	pprof->locations.count = 0;
	for (const u32 *at = path->sites.items + path->sites.count; at > path->sites.items;) {
		u32 end = *--at + 1;

		while (at > path->sites.items && sites[*at].inlined && at[-1] == *at - 1)
			at--;
		array_push(&pprof->locations, location_of(pprof, *at, end));
	}
	array_for_each(id, &pprof->locations)
		add_varint(&pprof->detail, *id);
	add_message(&pprof->part, SAMPLE_LOCATION_ID, &pprof->detail);
	add_values(pprof, trace);
	add_label(pprof, "thread", trace_thread_name(profile, trace), 0);
	add_label(pprof, "state", state_name(trace->state), 0);
	add_label(pprof, "pid", NULL, task->pid);
	if (trace_is_of_tasks(trace))
		add_task_labels(pprof, trace_labels(profile, trace));
	else
		add_label(pprof, "tid", NULL, task->tid);
	add_source_labels(pprof, &profile->sources.items[trace->source]);
	add_message(&pprof->top, PROFILE_SAMPLE, &pprof->part);
}

int write_pprof(struct destination *dest, const struct profile *profile,
		const struct report_options *options, struct error *err)
{
	struct pprof pprof = { .profile = profile, .out = dest->out };
	struct path path = { 0 };

	(void)options;
	if (deflateInit2(&pprof.gzip, 3, Z_DEFLATED, GZIP_WINDOW_BITS, 8, Z_DEFAULT_STRATEGY))
		return fail(err, "out of memory; raise the memory limit and try again");
	add_header(&pprof);
	add_mappings(&pprof);
	for (size_t i = 0; i < profile->traces.count; i++) {
		add_sample(&pprof, &profile->traces.items[i], &path);
		compress_top(&pprof, false);
		progress_set(i, profile->traces.count);
	}
	array_for_each(text, &pprof.strings.strings) {
		add_bytes(&pprof.top, PROFILE_STRING_TABLE, *text, strlen(*text));
		compress_top(&pprof, false);
	}
	compress_top(&pprof, true);

	deflateEnd(&pprof.gzip);
	array_free(&path.sites);
	array_free(&pprof.top.bytes);
	array_free(&pprof.part.bytes);
	array_free(&pprof.detail.bytes);
	string_table_free(&pprof.strings);
	map_free(&pprof.function_of);
	map_free(&pprof.location_of);
	array_free(&pprof.locations);
	return 0;
}
