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

static void copy_tables(struct writer *writer, const struct recording *recording)
{
	array_for_each(module, &recording->modules)
		writer_add_module(writer, &module->module);
	array_for_each(thread, &recording->threads)
		writer_add_thread(writer, thread);
	array_for_each(frame, &recording->frames)
		writer_name_frame(writer, writer_add_frame(writer, frame->module, frame->address),
				  frame->locations, frame->nr_locations);
}

static u32 copy_stack(struct writer *writer, const struct recording *recording, u32 stack, u64 seed)
{
	static struct stack_trail trail;
	static u32 frames[4096];
	size_t first = ARRAY_SIZE(frames);

	for (; stack && first; stack = recording->stacks.items[stack].caller)
		frames[--first] = recording->stacks.items[stack].frame;
	for (size_t i = 1; seed && i <= 2; i++)
		frames[ARRAY_SIZE(frames) - i] =
			hash_u64(hash_u64(seed * 2 + i)) % recording->frames.count;
	return writer_intern_stack(writer, &trail, frames + first, ARRAY_SIZE(frames) - first);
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
	struct writer *writer = writer_create(open(argv[2], O_WRONLY | O_CREAT | O_TRUNC, 0644),
					      &recording->header, &err);

	if (!writer || !samples.count)
		goto failed;
	copy_tables(writer, recording);
	for (u64 i = 0; i < count; i++) {
		sample = samples.items[i % samples.count];
		sample.time_ns = account.count[COUNT_ELAPSED_NS];
		sample.stack = copy_stack(writer, recording, sample.stack, argc > 4 ? i + 1 : 0);
		writer_add_sample(writer, &sample);
		account.count[COUNT_RUNNING_SAMPLES]++;
		account.count[COUNT_CPU_NS] = account.count[COUNT_ELAPSED_NS] += sample.weight_ns;
		if (writer_is_full(writer) && writer_flush(writer, &account, &err))
			goto failed;
	}
	if (!writer_finish(writer, &account, &err))
		exit(0);
failed:
	notice("%s", err.text);
	exit(1);
}
