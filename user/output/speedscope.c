// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/progress.h"
#include "output/report.h"
#include "output/summary.h"
#include "profile/parked.h"
#include "profile/timeline.h"

static void write_frames(struct json *json, const struct symbols *symbols)
{
	json_object(json, "shared");
	json_array(json, "frames");
	array_for_each(symbol, &symbols->symbols) {
		json_object(json, NULL);
		json_string(json, "name", symbol->label);
		if (symbol->file)
			json_string(json, "file",
				    *symbol->source ? symbol->source :
						      file_of_symbol(symbols, symbol)->dso.path);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

/* Neighbours with the same stack become one sample. */
static void write_samples(struct json *json, const struct profile *profile,
			  const struct timeline *timeline, size_t task)
{
	const struct event **events = timeline->events;
	ARRAY(u64) weights = { 0 };
	struct path path = { 0 };

	json_array(json, "samples");
	for (size_t i = timeline->starts[task]; i < timeline->starts[task + 1]; i++) {
		if (weights.count && events[i - 1]->trace == events[i]->trace) {
			weights.items[weights.count - 1] += events[i]->weight_ns;
			continue;
		}
		array_push(&weights, events[i]->weight_ns);
		profile_path(profile, &profile->traces.items[events[i]->trace], &path);
		json_array(json, NULL);
		array_for_each(site, &path.sites)
			json_count(json, NULL, profile->symbols.sites.items[*site].symbol);
		json_end_array(json);
		progress_set(i, profile->events.count);
	}
	json_end_array(json);
	json_array(json, "weights");
	array_for_each(weight, &weights)
		json_count(json, NULL, *weight);
	json_end_array(json);
	array_free(&weights);
	array_free(&path.sites);
}

int write_speedscope(struct destination *dest, const struct profile *profile,
		     const struct report_options *options, struct error *err)
{
	struct json json = { .out = dest->out };
	char *title = summary_title(profile);
	struct timeline timeline;

	(void)options;
	(void)err;
	timeline_build(&timeline, profile);
	json_object(&json, NULL);
	json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_string(&json, "name", title);
	json_string(&json, "exporter", "hrsample");
	json_count(&json, "activeProfileIndex", 0);
	write_frames(&json, &profile->symbols);
	json_array(&json, "profiles");
	for (size_t i = 0; i < profile->tasks.count && !ferror(dest->out); i++) {
		const struct task *task = &profile->tasks.items[i];
		char *name = task->is_parked ? xasprintf("%s %s (PID %u)", parked_root_of(task),
							 task->name, task->pid) :
					       xasprintf("%s (PID %u, TID %u)", task->name,
							 task->pid, task->tid);

		json_object(&json, NULL);
		json_string(&json, "type", "sampled");
		json_string(&json, "name", name);
		json_string(&json, "unit", "nanoseconds");
		json_count(&json, "startValue", 0);
		json_count(&json, "endValue", task->all.ns);
		write_samples(&json, profile, &timeline, i);
		json_end_object(&json);
		free(name);
	}
	json_end_array(&json);
	json_end_object(&json);
	fputc('\n', dest->out);
	timeline_free(&timeline);
	free(title);
	return 0;
}
