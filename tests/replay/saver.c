// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>

#include "player.h"
#include "stream.h"

/* There is one source in a process. It keeps its own structure, and gets a table with hooks. */
static const struct source_ops *inner_ops;
static struct source_ops ops;
static FILE *out;

static int start(struct source *source, struct error *err)
{
	struct source_stats stats;

	if (inner_ops->start(source, err))
		return -1;
	inner_ops->stats(source, &stats);
	stream_write(out, &(struct item){ ITEM_CPUS, .number = source->nr_cpus });
	stream_write(out, &(struct item){ ITEM_HORIZON, .event.horizon.time_ns = stats.start_ns });
	return 0;
}

static enum event_kind next(struct source *source, union raw_event *event)
{
	static const enum item_kind kinds[] = { [EVENT_NONE] = ITEM_PAUSE,
						[EVENT_SAMPLE] = ITEM_SAMPLE,
						[EVENT_LOSS] = ITEM_LOSS,
						[EVENT_HORIZON] = ITEM_HORIZON };
	enum event_kind kind = inner_ops->next(source, event);
	struct item item = { .kind = kinds[kind], .event = *event };

	/* The kernel that plays them would give them its own names. */
	if (kind == EVENT_SAMPLE) {
		item.event.sample.frames += item.event.sample.nr_kernel;
		item.event.sample.nr_kernel = 0;
	}
	stream_write(out, &item);
	return kind;
}

static void take_changes(struct source *source, struct changes *changes)
{
	inner_ops->take_changes(source, changes);
	array_for_each(change, changes) {
		const struct binary *binary = change->mapping.binary;

		if (change->kind != CHANGE_KERNEL_CODE)
			stream_write(out, &(struct item){ ITEM_CHANGE, .change = *change,
							  .path = binary ? binary->dso.path : "" });
	}
}

static void close_saver(struct source *source)
{
	struct item last = { .kind = ITEM_HORIZON };

	inner_ops->stats(source, &last.event.horizon.stats);
	last.event.horizon.time_ns = last.event.horizon.stats.end_ns;
	stream_write(out, &last);
	if (fclose(out))
		err(2, "cannot write the stream");
	inner_ops->close(source);
}

struct source *saver_open(struct source *inner, const char *path)
{
	out = fopen(path, "we");
	if (!out)
		err(2, "%s", path);
	inner_ops = inner->ops;
	ops = *inner_ops;
	ops.start = start;
	ops.next = next;
	ops.take_changes = take_changes;
	ops.close = close_saver;
	inner->ops = &ops;
	return inner;
}
