// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/dump.h"

#include "base/text.h"
#include "output/summary.h"
#include "profile/parked.h"

#define MAX_LISTED_TASKS 20

/* Its frames from the root, without the one for its state. */
static void frames_of(const struct profile *profile, const struct actor *actor, struct path *path)
{
	size_t kept = 0;

	path->sites.count = 0;
	if (!actor->trace || (actor->noun && actor->state == STATE_RUNNING && !actor->trace->stack))
		return;
	profile_path(profile, actor->trace, path);
	array_for_each(site, &path->sites) {
		enum symbol_kind kind = symbol_at(&profile->symbols, *site)->kind;

		if (kind != SYMBOL_WAIT && kind != SYMBOL_RUNNABLE && *site != profile->missed_site)
			path->sites.items[kept++] = *site;
	}
	path->sites.count = kept;
}

static const char *state_of(const struct actor *actor)
{
	return actor->noun && actor->state == STATE_RUNNING ? "on a thread" :
							      state_name(actor->state);
}

static const char *labels_of(const struct profile *profile, const struct actor *actor)
{
	return actor->noun ? trace_labels(profile, actor->trace) : NULL;
}

static void print_frame(struct destination *dest, const struct symbols *symbols, u32 number)
{
	const struct site *site = &symbols->sites.items[number];
	const struct symbol *symbol = symbol_at(symbols, number);
	const char *file = symbols->files.items[site->file].name;

	fputs("    ", dest->out);
	destination_cell(dest, style_of_kind(symbol->kind), symbol->name, 0, false);
	destination_style(dest, STYLE_FAINT);
	if (*site->source && site->line)
		fprintf(dest->out, " (%s:%u)", site->source, site->line);
	else if (*file && !symbol->unnamed)
		fprintf(dest->out, *file == '[' ? " %s" : " (%s)", file);
	destination_style(dest, STYLE_PLAIN);
	fputc('\n', dest->out);
}

/* next[] leads from an actor to the following one of its group, plus 1. */
static void print_heading(struct destination *dest, const struct actor *actors, size_t first,
			  const size_t *next)
{
	const struct actor *actor = &actors[first];
	size_t count = 0, listed = 0;

	for (size_t at = first + 1; at; at = next[at - 1])
		count++;
	fputc('\n', dest->out);
	destination_style(dest, STYLE_BOLD);
	if (count > 1)
		fprintf(dest->out, "%s ", format_count(count).text);
	fprintf(dest->out, "%s%s", actor->noun ?: "thread", count > 1 ? "s:" : "");
	for (size_t at = first + 1; at; at = next[at - 1], listed++) {
		if (actor->noun && listed == MAX_LISTED_TASKS) {
			fputs(", ...", dest->out);
			break;
		}
		fputs(listed ? ", " : " ", dest->out);
		if (actor->noun)
			fputs(actors[at - 1].name, dest->out);
		else
			fprintf(dest->out, "%u (%s)", actors[at - 1].tid, actors[at - 1].name);
	}
	destination_style(dest, STYLE_PLAIN);
	destination_style(dest, STYLE_CYAN);
	fprintf(dest->out, " [%s]", state_of(actor));
	destination_style(dest, STYLE_PLAIN);
	fputc('\n', dest->out);
}

static void print_body(struct destination *dest, const struct profile *profile,
		       const struct actor *actor, struct path *path)
{
	const char *lines = labels_of(profile, actor);

	frames_of(profile, actor, path);
	if (!path->sites.count && !actor->noun)
		fputs("    [no stack]\n", dest->out);
	for (size_t i = path->sites.count; i--;)
		print_frame(dest, &profile->symbols, path->sites.items[i]);
	if (actor->noun && *actor->creator)
		fprintf(dest->out, "  created by %s\n", actor->creator);
	for (char *label; (label = labels_next(&lines)); free(label))
		fprintf(dest->out, "  label %s\n", label);
}

static u64 key_of(const struct profile *profile, const struct actor *actor)
{
	const char *labels = labels_of(profile, actor) ?: "";
	u64 key = hash_u64(hash_u64((u64)actor->pid << 8 | actor->state) + (uintptr_t)actor->noun);

	key = hash_u64(key + (uintptr_t)actor->creator) + hash_bytes(labels, strlen(labels));
	return actor->trace ?
		       hash_u64(key) + ((u64)actor->trace->flags << 32 | actor->trace->stack) :
		       key;
}

static void print_process(struct destination *dest, const struct actor *first,
			  const struct actor *end)
{
	size_t threads = 0, tasks = 0;
	const char *noun = NULL;

	for (const struct actor *actor = first; actor < end && actor->pid == first->pid; actor++) {
		threads += !actor->noun;
		tasks += !!actor->noun;
		noun = actor->noun;
	}
	fprintf(dest->out, "PID %u: %s thread%s", first->pid, format_count(threads).text,
		threads == 1 ? "" : "s");
	if (tasks)
		fprintf(dest->out, " and %s %s%s", format_count(tasks).text, noun,
			tasks == 1 ? "" : "s");
	fputs(", each with its innermost call first\n", dest->out);
}

void write_dump_text(struct destination *dest, const struct profile *profile,
		     const struct instant *instant)
{
	const struct actor *actors = instant->actors.items;
	size_t count = instant->actors.count, *next = xcalloc(count, sizeof(*next));
	struct map first_of = { 0 };
	struct path path = { 0 };

	for (size_t i = count; i--;) {
		next[i] = map_get(&first_of, key_of(profile, &actors[i]));
		map_set(&first_of, key_of(profile, &actors[i]), i + 1);
	}
	for (size_t i = 0; i < count && !ferror(dest->out); i++) {
		if (!i || actors[i].pid != actors[i - 1].pid) {
			fputs(i ? "\n" : "", dest->out);
			print_process(dest, &actors[i], actors + count);
		}
		if (map_get(&first_of, key_of(profile, &actors[i])) != i + 1)
			continue;
		print_heading(dest, actors, i, next);
		print_body(dest, profile, &actors[i], &path);
	}
	array_free(&path.sites);
	map_free(&first_of);
	free(next);
}

static void json_frames(struct json *json, const struct profile *profile, const struct actor *actor,
			struct path *path)
{
	const struct symbols *symbols = &profile->symbols;

	frames_of(profile, actor, path);
	json_bool(json, "whole",
		  path->sites.count && actor->trace->stack &&
			  !(actor->trace->flags & SAMPLE_TRUNCATED));
	json_array(json, "frames");
	for (size_t i = path->sites.count; i--;) {
		const struct site *site = &symbols->sites.items[path->sites.items[i]];
		const struct symbol *symbol = &symbols->symbols.items[site->symbol];

		json_object(json, NULL);
		json_string(json, "name", symbol->name);
		json_string(json, "kind", symbol_kind_name(symbol->kind));
		json_string(json, "module", symbols->files.items[site->file].dso.path);
		json_string(json, "file", site->source);
		json_count(json, "line", site->line);
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_actor(struct json *json, const struct profile *profile, const struct actor *actor,
		       struct path *path)
{
	const char *lines = labels_of(profile, actor);

	json_object(json, NULL);
	json_count(json, "pid", actor->pid);
	if (actor->noun) {
		json_string(json, "kind", actor->noun);
		json_count(json, "id", actor->id);
		json_string(json, "created_by", actor->creator);
		json_array(json, "labels");
		for (char *label; (label = labels_next(&lines)); free(label))
			json_string(json, NULL, label);
		json_end_array(json);
	} else {
		json_count(json, "tid", actor->tid);
	}
	json_string(json, "name", actor->name);
	json_string(json, "state", state_of(actor));
	json_frames(json, profile, actor, path);
	json_end_object(json);
}

void write_dump_json(struct destination *dest, const struct profile *profile,
		     const struct instant *instant)
{
	struct json json = { .out = dest->out };
	struct path path = { 0 };

	json_object(&json, NULL);
	json_string(&json, "host", profile->header.host);
	json_string(&json, "time", format_date(profile->header.start_realtime_ns).text);
	json_string(&json, "capture", profile->header.capture);
	for (int wants_tasks = 0; wants_tasks < 2; wants_tasks++) {
		json_array(&json, wants_tasks ? "tasks" : "threads");
		array_for_each(actor, &instant->actors) {
			if (!!actor->noun == wants_tasks)
				json_actor(&json, profile, actor, &path);
		}
		json_end_array(&json);
	}
	json_array(&json, "notes");
	array_for_each(note, &profile->notes)
		json_string(&json, NULL, *note);
	json_end_array(&json);
	json_end_object(&json);
	fputc('\n', dest->out);
	array_free(&path.sites);
}
