// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/sink.h"

void sink_forget_dso(struct sink *sink, u32 dso)
{
	if (sink->ops->forget_dso)
		sink->ops->forget_dso(sink, dso);
}

void sink_forget_thread(struct sink *sink, u32 thread)
{
	if (sink->ops->forget_thread)
		sink->ops->forget_thread(sink, thread);
}

void sink_forget_object(struct sink *sink, u32 object)
{
	if (sink->ops->forget_object)
		sink->ops->forget_object(sink, object);
}

static __attribute__((noinline)) u32
intern_other_stack(struct sink *sink, struct stack_trail *trail, const u32 *frames, u32 depth)
{
	if (depth > FORMAT_MAX_DEPTH) {
		frames += depth - FORMAT_MAX_DEPTH;
		depth = FORMAT_MAX_DEPTH;
	}
	if (sink->ops->add_stack)
		trail->stack = sink->ops->add_stack(sink, trail, frames, depth);
	array_reserve(&trail->frames, depth);
	memcpy(trail->frames.items, frames, depth * sizeof(*frames));
	trail->frames.count = depth;
	trail->family = 0;
	return trail->stack;
}

static u32 intern_sibling(struct sink *sink, struct stack_trail *trail, const u32 *frames,
			  u32 depth)
{
	u32 leaf = frames[depth - 1], family = trail->family ?: trail->stack;
	struct sibling *sibling = sink_sibling_slot(sink, family, leaf);

	if (sink->ops->add_stack && (sibling->family != family || sibling->leaf != leaf))
		*sibling = (struct sibling){ family, leaf,
					     sink->ops->add_stack(sink, trail, frames, depth) };
	trail->frames.items[depth - 1] = leaf;
	trail->family = family;
	trail->stack = sibling->stack;
	return trail->stack;
}

u32 sink_intern_stack(struct sink *sink, struct stack_trail *trail, const u32 *frames, u32 depth)
{
	const u32 *latest = trail->frames.items;

	if (!depth)
		return 0;
	/* The leaf's caller is what differs most often. */
	if (depth != trail->frames.count || (depth > 1 && frames[depth - 2] != latest[depth - 2]) ||
	    memcmp(frames, latest, (depth - 1) * sizeof(*frames)) != 0)
		return intern_other_stack(sink, trail, frames, depth);
	return frames[depth - 1] == latest[depth - 1] ? trail->stack :
							intern_sibling(sink, trail, frames, depth);
}

bool sink_is_full(const struct sink *sink)
{
	return sink->ops->is_full && sink->ops->is_full(sink);
}

int sink_flush(struct sink *sink, const struct account *account, struct error *err)
{
	return sink->ops->flush ? sink->ops->flush(sink, account, err) : 0;
}

int sink_finish(struct sink *sink, const struct account *account, struct error *err)
{
	return sink->ops->finish ? sink->ops->finish(sink, account, err) : 0;
}

u64 sink_bytes_written(const struct sink *sink)
{
	return sink->ops->bytes_written ? sink->ops->bytes_written(sink) : 0;
}

void sink_destroy(struct sink *sink)
{
	if (sink && sink->ops->destroy)
		sink->ops->destroy(sink);
}
