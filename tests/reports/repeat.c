// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * repeat IN OUT SAMPLES [vary] makes a long recording from a real one, by playing its samples again
 * and again. With "vary", each gets two leaf frames by chance, so that hardly a stack repeats.
 */
#include <fcntl.h>

#include "base/map.h"
#include "base/units.h"
#include "recording/reader.h"
#include "recording/writer.h"

static void copy_tables(struct sink *sink, const struct recording *recording)
{
	array_for_each(dso, &recording->dsos)
		sink_add_dso(sink, &dso->dso);
	array_for_each(thread, &recording->threads)
		sink_add_thread(sink, thread);
	array_for_each(object, &recording->objects)
		sink_add_object(sink, object);
	array_for_each(frame, &recording->frames)
		sink_name_frame(sink, sink_add_frame(sink, frame->dso, frame->address),
				frame->locations, frame->nr_locations);
}

static u32 copy_stack(struct sink *sink, const struct recording *recording, u32 stack, u64 seed)
{
	static struct stack_trail trail;
	static u32 frames[4096];
	size_t first = ARRAY_SIZE(frames);

	for (; stack && first; stack = recording->stacks.items[stack].caller)
		frames[--first] = recording->stacks.items[stack].frame;
	for (size_t i = 1; seed && i <= 2; i++)
		frames[ARRAY_SIZE(frames) - i] =
			hash_u64(hash_u64(seed * 2 + i)) % recording->frames.count;
	return sink_intern_stack(sink, &trail, frames + first, ARRAY_SIZE(frames) - first);
}

int main(int argc, char **argv)
{
	struct error err = { "usage: repeat IN OUT SAMPLES [vary]" };
	ARRAY(struct sample) samples = { 0 };
	struct account account = { 0 };
	struct reader *reader;
	struct sample sample;
	u64 count;

	if (argc < 4 || !parse_count(argv[3], &count) || !(reader = reader_open(argv[1], &err)))
		goto failed;
	while (reader_next(reader, &sample))
		array_push(&samples, sample);

	const struct recording *recording = reader_recording(reader);
	struct sink *sink = writer_create(open(argv[2], O_WRONLY | O_CREAT | O_TRUNC, 0644),
					  &recording->header, &err);

	if (!sink || !samples.count)
		goto failed;
	copy_tables(sink, recording);
	for (u64 i = 0; i < count; i++) {
		sample = samples.items[i % samples.count];
		sample.time_ns = account.count[COUNT_ELAPSED_NS];
		sample.stack = copy_stack(sink, recording, sample.stack, argc > 4 ? i + 1 : 0);
		sink_add_sample(sink, &sample, NULL);
		account.count[COUNT_RUNNING_SAMPLES]++;
		account.count[COUNT_CPU_NS] = account.count[COUNT_ELAPSED_NS] += sample.weight_ns;
		if (sink_is_full(sink) && sink_flush(sink, &account, &err))
			goto failed;
	}
	if (!sink_finish(sink, &account, &err))
		exit(0);
failed:
	notice("%s", err.text);
	exit(1);
}
