// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * repeat IN OUT SAMPLES [vary|crowd] makes a long recording from a real one, by playing its samples again
 * and again. With "vary", each gets two leaf frames by chance, so that hardly a stack repeats.
 * With "crowd", they are dealt to 1,000 threads in 20 processes, and every fifth is a wait.
 */
#include <fcntl.h>
#include <stdio.h>

#include "base/map.h"
#include "base/units.h"
#include "recording/reader.h"
#include "recording/writer.h"

#define CROWD 1000
#define PROCESS_SIZE 50

static void copy_tables(struct sink *sink, const struct recording *recording, bool crowd)
{
	array_for_each(dso, &recording->dsos)
		sink_add_dso(sink, &dso->dso);
	for (u32 i = 0; crowd && i < CROWD; i++) {
		char name[16];

		snprintf(name, sizeof(name), "worker-%u", i);
		sink_add_thread(sink, &(struct thread){ 1000 + i - i % PROCESS_SIZE, 1000 + i,
							.name = name });
	}
	for (size_t i = 0; !crowd && i < recording->threads.count; i++)
		sink_add_thread(sink, &recording->threads.items[i]);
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

/* Each thread has its own clock. A wait is on a lock, and the next thread ends it. */
static void deal(struct sample *sample, u64 number, u64 period_ns)
{
	static u64 clocks[CROWD];
	u32 thread = number % CROWD;

	*sample = (struct sample){ .time_ns = clocks[thread],
				   .weight_ns = period_ns,
				   .thread = thread,
				   .stack = sample->stack };
	if (number / CROWD % 5 == 4) {
		sample->state = STATE_LOCK_WAIT;
		sample->duration_ns = sample->weight_ns = period_ns * (1 + hash_u64(number) % 200);
		sample->waker = WAKER_THREAD + (thread + 1) % CROWD;
	}
	clocks[thread] += sample->weight_ns;
}

int main(int argc, char **argv)
{
	struct error err = { "usage: repeat IN OUT SAMPLES [vary|crowd]" };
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
	bool vary = argc > 4 && !strcmp(argv[4], "vary"), crowd = argc > 4 && !vary;
	struct recording_header header = recording->header;

	header.mode = crowd ? MODE_WALL : header.mode;

	struct sink *sink =
		writer_create(open(argv[2], O_WRONLY | O_CREAT | O_TRUNC, 0644), &header, &err);

	if (!sink || !samples.count)
		goto failed;
	copy_tables(sink, recording, crowd);
	for (u64 i = 0; i < count; i++) {
		sample = samples.items[i % samples.count];
		sample.time_ns = account.count[COUNT_ELAPSED_NS];
		sample.stack = copy_stack(sink, recording, sample.stack, vary ? i + 1 : 0);
		if (crowd)
			deal(&sample, i, header.period_ns);
		sink_add_sample(sink, &sample, NULL);
		account_count_sample(&account, &sample);
		account.count[COUNT_CPU_NS] += sample.state == STATE_RUNNING ? sample.weight_ns : 0;
		account.count[COUNT_ELAPSED_NS] =
			max_u64(account.count[COUNT_ELAPSED_NS], sample.time_ns + sample.weight_ns);
		if (sink_is_full(sink) && sink_flush(sink, &account, &err))
			goto failed;
	}
	if (!sink_finish(sink, &account, &err))
		exit(0);
failed:
	notice("%s", err.text);
	exit(1);
}
