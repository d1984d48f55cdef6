// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/sources.h"

#include <string.h>

#include "base/clock.h"
#include "profile/causes.h"
#include "recording/account.h"

static void take_header(struct profile *profile, const struct recording_header *from)
{
	struct recording_header *to = &profile->header;
	const char **texts[] = { &to->target, &to->thread_filter, &to->unwind,
				 &to->drain,  &to->command_line,  &to->host,
				 &to->kernel, &to->tool_version,  &to->capture };

	*to = *from;
	to->nr_labels = 0;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = symbols_clean(&profile->symbols, *texts[i]);
}

static int check_fit(const struct recording *known, const struct recording *added,
		     struct error *err)
{
	const struct recording_header *a = &known->header, *b = &added->header;

	if (a->mode != b->mode)
		return fail(err, "%s is in %s mode and %s in %s mode; give files of one mode",
			    known->path, mode_name(a->mode), added->path, mode_name(b->mode));
	if (a->start_realtime_ns == b->start_realtime_ns &&
	    a->start_monotonic_ns == b->start_monotonic_ns && !strcmp(a->host, b->host))
		return fail(err, "%s and %s are the same recording; give it once", known->path,
			    added->path);
	return 0;
}

int profile_add_source(struct profile *profile, const struct recording *recording,
		       struct error *err)
{
	struct recording_header *header = &profile->header;
	const struct view *view = profile->view;
	struct profile_input added = { .recording = recording };

	array_for_each(source, &profile->sources) {
		if (check_fit(source->recording, recording, err))
			return -1;
	}
	if (!profile->sources.count)
		take_header(profile, &recording->header);
	if (!profile->sources.count && header->mode != MODE_CPU &&
	    (view->causes || view->tells_causes))
		profile->causes = xcalloc(1, sizeof(*profile->causes));
	added.host = symbols_clean(&profile->symbols, recording->header.host);
	for (u32 i = 0; i < recording->header.nr_labels; i++)
		added.labels[i] = symbols_clean(&profile->symbols, recording->header.labels[i]);
	array_push(&profile->sources, added);
	header->period_ns = min_u64(header->period_ns, recording->header.period_ns);
	header->start_realtime_ns =
		min_u64(header->start_realtime_ns, recording->header.start_realtime_ns);
	array_for_each(source, &profile->sources)
		source->offset_ns =
			source->recording->header.start_realtime_ns - header->start_realtime_ns;
	profile->from_ns = moment_resolve(&view->from, header->start_realtime_ns);
	profile->to_ns =
		view->to.kind ? moment_resolve(&view->to, header->start_realtime_ns) : UINT64_MAX;
	return 0;
}

static u64 length_of(const struct profile_input *source)
{
	return source->recording->account.count[COUNT_ELAPSED_NS];
}

/* Of one target on one machine, as two snapshots of a flight recorder may be. */
static u64 overlap_ns(const struct profile_input *one, const struct profile_input *other)
{
	const struct recording_header *a = &one->recording->header, *b = &other->recording->header;
	/* Machines may share a name, but hardly the instant at which they booted. */
	u64 boots_apart_ns = (a->start_realtime_ns - a->start_monotonic_ns) -
			     (b->start_realtime_ns - b->start_monotonic_ns);
	u64 from_ns = max_u64(a->start_monotonic_ns, b->start_monotonic_ns);
	u64 to_ns = min_u64(a->start_monotonic_ns + length_of(one),
			    b->start_monotonic_ns + length_of(other));

	if (to_ns <= from_ns || one->host != other->host ||
	    min_u64(boots_apart_ns, -boots_apart_ns) > 100 * NS_PER_MS ||
	    strcmp(a->target, b->target) != 0 || strcmp(a->thread_filter, b->thread_filter) != 0)
		return 0;
	return to_ns - from_ns;
}

static int check_overlaps(const struct profile *profile, struct error *err)
{
	array_for_each(later, &profile->sources) {
		for (const struct profile_input *other = profile->sources.items; other < later;
		     other++) {
			if (overlap_ns(other, later) > NS_PER_MS)
				return fail(
					err,
					"%s and %s hold the same %s of one target, which would count twice; "
					"give one of them",
					other->recording->path, later->recording->path,
					format_duration(overlap_ns(other, later)).text);
		}
	}
	return 0;
}

static void gather_notes(struct profile *profile)
{
	struct map seen = { 0 };

	array_for_each(source, &profile->sources) {
		array_for_each(note, &source->recording->notes) {
			const char *clean = symbols_clean(&profile->symbols, *note);

			if (!map_get(&seen, (uintptr_t)clean))
				array_push(&profile->notes, clean);
			map_set(&seen, (uintptr_t)clean, 1);
		}
	}
	map_free(&seen);
}

static void sum_up_accounts(struct profile *profile)
{
	enum counter sampled = profile->header.mode == MODE_OFFCPU ? COUNT_WAIT_NS : COUNT_CPU_NS;
	u64 *count = profile->account.count, longest_ns = 0, table_bytes = 0;
	double asked = 0;

	array_for_each(source, &profile->sources) {
		const u64 *more = source->recording->account.count;

		for (u32 i = 0; i < COUNTER_COUNT; i++)
			count[i] += more[i];
		longest_ns = max_u64(longest_ns, more[COUNT_LONGEST_SAMPLE_NS]);
		table_bytes = max_u64(table_bytes, more[COUNT_TABLE_BYTES]);
		asked += source->recording->header.asked_hz * (double)more[sampled];
	}
	count[COUNT_LONGEST_SAMPLE_NS] = longest_ns;
	count[COUNT_TABLE_BYTES] = table_bytes;
	if (profile->sources.count > 1 && count[sampled])
		profile->header.asked_hz = asked / (double)count[sampled];
}

int sources_sum_up(struct profile *profile, struct error *err)
{
	sum_up_accounts(profile);
	gather_notes(profile);
	array_for_each(source, &profile->sources) {
		u64 end_ns = source->offset_ns + length_of(source);
		u64 from_ns = max_u64(source->offset_ns, profile->from_ns);

		profile->span_ns = max_u64(profile->span_ns, end_ns);
		profile->covered_ns += max_u64(min_u64(end_ns, profile->to_ns), from_ns) - from_ns;
	}

	u64 end_ns = profile->span_ns;

	array_for_each(event, &profile->events)
		end_ns = max_u64(end_ns, event->time_ns + max_u64(event->duration_ns, 1));
	profile->to_ns = max_u64(min_u64(profile->to_ns, end_ns), profile->from_ns);
	return check_overlaps(profile, err);
}
