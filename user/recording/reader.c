// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/units.h"
#include "recording/chunk_reader.h"
#include "recording/decoder.h"
#include "recording/name_writer.h"
#include "recording/writer.h"

/* What decides whether an open wait still counts. It goes by TID, which a new name leaves alone. */
struct thread_clock {
	u64 latest_end_ns;
	struct sample open; /* has SAMPLE_OPEN if there is one */
};

struct reader {
	struct recording recording;
	struct chunk_reader chunks;
	struct decoder decoder;
	struct cursor samples; /* what is left of the current chunk of them */
	bool following, stopped;
	size_t next_open_wait;

	ARRAY(struct thread_clock) clocks;
	ARRAY(u32) clock_of_thread;
	struct map clock_of_tid;
};

static void stop(struct reader *reader, const char *cause)
{
	struct recording *recording = &reader->recording;
	char *warning = xasprintf("%s %s; only its first %s (%s) could be read", recording->path,
				  cause, format_size(recording->size).text,
				  format_duration(recording->account.count[COUNT_ELAPSED_NS]).text);

	recording->warning = arena_string(&recording->arena, warning);
	reader->stopped = true;
	free(warning);
}

static void stop_at_end_of_file(struct reader *reader)
{
	char *cause = reader->chunks.failure ?
			      xasprintf("has a read error (%s)", strerror(reader->chunks.failure)) :
			      xstrdup("is cut short or still being written");

	stop(reader, cause);
	free(cause);
}

static void read_records(struct reader *reader, const struct chunk *chunk, record_decoder decode)
{
	struct cursor cursor = chunk_reader_unpack(&reader->chunks, chunk);
	u64 limit = recording_memory_limit(reader->chunks.offset);

	while (cursor_left(&cursor) && !reader->stopped) {
		decode(&reader->decoder, &cursor);
		if (decoder_memory(&reader->decoder) > limit)
			stop(reader, "unpacks to more than there is memory for");
	}
	if (cursor.failed)
		stop(reader, "is damaged");
}

static void add_clocks(struct reader *reader)
{
	while (reader->clock_of_thread.count < reader->recording.threads.count) {
		u32 tid = reader->recording.threads.items[reader->clock_of_thread.count].tid;

		if (!map_get(&reader->clock_of_tid, tid)) {
			array_push(&reader->clocks, (struct thread_clock){ 0 });
			map_set(&reader->clock_of_tid, tid, reader->clocks.count);
		}
		array_push(&reader->clock_of_thread, map_get(&reader->clock_of_tid, tid) - 1);
	}
}

/* Returns false when there is no more to read, for now or for good. */
static bool read_chunk(struct reader *reader)
{
	bool first = reader->chunks.offset == sizeof(struct file_head);
	struct chunk chunk;

	if (reader->stopped)
		return false;
	reader->recording.size = reader->chunks.offset;

	enum chunk_result result = chunk_reader_next(&reader->chunks, &chunk);

	if (result == CHUNK_NOT_THERE) {
		if (!reader->following)
			stop_at_end_of_file(reader);
		return false;
	}
	if (result == CHUNK_DAMAGED || first != (chunk.head.type == CHUNK_HEADER)) {
		stop(reader, "is damaged");
		return false;
	}
	decoder_start_chunk(&reader->decoder);
	if (chunk.head.type == CHUNK_END) {
		reader->recording.size = reader->chunks.offset;
		reader->recording.complete = reader->stopped = true;
	} else if (chunk.head.type == CHUNK_SAMPLES) {
		add_clocks(reader);
		reader->samples = chunk_reader_unpack(&reader->chunks, &chunk);
		if (reader->samples.failed)
			stop(reader, "is damaged");
	} else if (decoder_for(chunk.head.type)) {
		read_records(reader, &chunk, decoder_for(chunk.head.type));
	}
	return !reader->stopped;
}

static struct reader *create(int fd, const char *path, bool following, struct error *err)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));
	struct recording *recording = &reader->recording;

	reader->following = following;
	recording->path = arena_string(&recording->arena, path);
	decoder_init(&reader->decoder, recording);
	if (!chunk_reader_init(&reader->chunks, fd, path, &recording->version, err)) {
		if (read_chunk(reader) && recording->header.period_ns)
			return reader;
		fail(err, "%s is cut short or damaged within its header; record again", path);
	}
	reader_close(reader);
	return NULL;
}

struct reader *reader_open(const char *path, struct error *err)
{
	bool is_input = !strcmp(path, "-");
	int fd = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		return create(fd, is_input ? "standard input" : path, false, err);
	fail(err, "cannot open %s: %m; %s", path,
	     errno == EACCES ? "ask its owner for access, or use sudo" :
			       "name a recording, or make one with hrsample record");
	return NULL;
}

struct reader *reader_follow(int fd, const char *name, struct error *err)
{
	return create(fd, name, true, err);
}

void reader_trim(struct reader *reader)
{
	reader->stopped = true;
	reader->samples = (struct cursor){ 0 };
	chunk_reader_deinit(&reader->chunks);
	decoder_deinit(&reader->decoder);
	array_free(&reader->clocks);
	array_free(&reader->clock_of_thread);
	map_free(&reader->clock_of_tid);
}

void reader_close(struct reader *reader)
{
	if (!reader)
		return;
	if (!reader->following)
		close(reader->chunks.fd);
	reader_trim(reader);
	recording_free(&reader->recording);
	free(reader);
}

struct recording *reader_recording(struct reader *reader)
{
	return &reader->recording;
}

bool reader_next_open_wait(const struct reader *reader, size_t *position, struct sample *sample)
{
	u64 now_ns = reader->recording.account.count[COUNT_ELAPSED_NS];
	u64 period_ns = reader->recording.header.period_ns;

	while (!reader->recording.complete && *position < reader->clocks.count) {
		const struct thread_clock *clock = &reader->clocks.items[(*position)++];
		u64 start_ns = clock->open.time_ns;

		if (!(clock->open.flags & SAMPLE_OPEN) || clock->latest_end_ns > start_ns ||
		    now_ns <= start_ns)
			continue;
		*sample = clock->open;
		sample->duration_ns = now_ns - start_ns;
		sample->weight_ns = (now_ns / period_ns - start_ns / period_ns) * period_ns;
		if (sample->weight_ns)
			return true;
	}
	return false;
}

bool reader_next(struct reader *reader, struct sample *sample)
{
	while (cursor_left(&reader->samples) || read_chunk(reader)) {
		if (!cursor_left(&reader->samples))
			continue;
		decode_sample(&reader->decoder, &reader->samples, sample);
		if (reader->samples.failed) {
			stop(reader, "is damaged");
			break;
		}

		struct thread_clock *clock =
			&reader->clocks.items[reader->clock_of_thread.items[sample->thread]];

		if (!(sample->flags & SAMPLE_OPEN)) {
			clock->latest_end_ns = max_u64(clock->latest_end_ns,
						       sample->time_ns + sample->duration_ns);
			return true;
		}
		if (sample->time_ns >= clock->open.time_ns)
			clock->open = *sample;
	}
	return !reader->following && reader_next_open_wait(reader, &reader->next_open_wait, sample);
}

void reader_skip_samples(struct reader *reader)
{
	struct sample sample;

	while (reader_next(reader, &sample))
		continue;
}

static int copy_all_but_names(struct reader *reader, struct chunk_writer *to, struct error *err)
{
	const struct recording *recording = &reader->recording;
	struct chunk_reader from;
	struct chunk chunk;
	int result = chunk_reader_init(&from, reader->chunks.fd, recording->path, &(u32){ 0 }, err);

	while (!result && from.offset < recording->size) {
		if (chunk_reader_next(&from, &chunk) != CHUNK_READ) {
			result = fail(err, "%s changed while it was read; try again",
				      recording->path);
		} else if (chunk.head.type == CHUNK_HEADER) {
			writer_add_header(to, &recording->header);
		} else if (chunk.head.type != CHUNK_STRINGS && chunk.head.type != CHUNK_NAMES &&
			   chunk.head.type != CHUNK_HINTS && chunk.head.type != CHUNK_END) {
			chunk_writer_add_stored(to, &chunk.head, chunk.stored);
			result = chunk_writer_flush(to, err);
		}
	}
	chunk_reader_deinit(&from);
	return result;
}

static void add_names(const struct recording *recording, struct chunk_writer *to)
{
	struct name_writer names = { 0 };

	array_for_each(frame, &recording->frames) {
		if (frame->nr_locations)
			name_writer_add_names(&names, frame - recording->frames.items,
					      frame->locations, frame->nr_locations);
	}
	array_for_each(dso, &recording->dsos) {
		if (dso->hint)
			name_writer_add_hint(&names, dso - recording->dsos.items, dso->hint);
	}
	name_records_write(&names.records, to);
	name_writer_free(&names);
}

int reader_write_copy(struct reader *reader, int fd, struct error *err)
{
	struct chunk_writer to;

	if (!reader->chunks.seekable)
		return fail(err, "cannot read %s twice; save it to a file first",
			    reader->recording.path);
	chunk_writer_init(&to, fd);

	int result = copy_all_but_names(reader, &to, err);

	if (!result) {
		add_names(&reader->recording, &to);
		if (reader->recording.complete)
			chunk_writer_add(&to, CHUNK_END, NULL, 0);
		result = chunk_writer_flush(&to, err);
	}
	chunk_writer_deinit(&to);
	return result;
}
