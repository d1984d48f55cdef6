// SPDX-License-Identifier: GPL-2.0-or-later
#include "cmd/record_series.h"

#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"

#define MAX_UNSAVED 4
#define RETRY_EVERY_NS (5 * NS_PER_SEC)

static void drop_unsaved(struct series *series)
{
	close(series->unsaved.items->fd);
	free(series->unsaved.items->cause);
	array_drop_first(&series->unsaved, 1);
}

void series_free(struct series *series)
{
	array_for_each(open, &series->open) {
		record_file_close(&open->file, &(struct error){ "" });
		free(open->path);
	}
	array_for_each(path, &series->finished)
		free(*path);
	while (series->unsaved.count)
		drop_unsaved(series);
	array_free(&series->open);
	array_free(&series->finished);
	array_free(&series->unsaved);
}

/* Names sort by time. One that is taken, as after the clock was set back, moves on a millisecond. */
static char *free_name(const struct series *series, u64 realtime_ns)
{
	for (u64 ms = realtime_ns / NS_PER_MS;; ms++) {
		time_t seconds = (time_t)(ms / 1000);
		char stamp[32], *path;
		struct stat status;
		struct tm parts;

		strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &parts));
		path = xasprintf("%s.%s.%03uZ", series->base, stamp, (unsigned int)(ms % 1000));
		if (lstat(path, &status))
			return path;
		free(path);
	}
}

/* Takes the path over. Only files of this run are ever deleted. */
static void note_finished(struct series *series, char *path)
{
	hook_run(series->hook, path);
	series->nr_finished++;
	array_push(&series->finished, path);
	if (series->finished.count > series->max_files) {
		if (series->max_files)
			output_file_remove(series->finished.items[0]);
		free(series->finished.items[0]);
		array_drop_first(&series->finished, 1);
	}
}

int series_open_segment(void *context, u64 start_realtime_ns, struct error *err)
{
	struct series *series = context;
	struct series_file open = { .path = free_name(series, start_realtime_ns) };
	int result = record_file_open(&open.file, open.path, err) ?:
			     record_file_publish(&open.file, err);

	array_push(&series->open, open);
	return result ?: open.file.output.fd;
}

/* Segments are closed in the order in which they were opened. */
int series_close_segment(void *context, int fd, struct error *err)
{
	struct series *series = context;
	struct series_file open = series->open.items[0];

	(void)fd;
	array_drop_first(&series->open, 1);
	if (record_file_close(&open.file, err)) {
		free(open.path);
		return -1;
	}
	note_finished(series, open.path);
	return 0;
}

static int copy_out(int from, const struct output_file *to, off_t size, struct error *err)
{
	for (off_t done = 0; done < size;) {
		if (sendfile(to->fd, from, &done, size - done) <= 0)
			return fail(err, "cannot write %s: %m", to->path);
	}
	return 0;
}

static int write_snapshot(struct series *series, const struct unsaved *snapshot, struct error *err)
{
	char *path = free_name(series, snapshot->realtime_ns);
	off_t size = lseek(snapshot->fd, 0, SEEK_END);
	struct record_file file;
	int result = record_file_open(&file, path, err)			     ?:
			     copy_out(snapshot->fd, &file.output, size, err) ?:
			     record_file_publish(&file, err);

	if (record_file_close(&file, result ? &(struct error){ "" } : err) || result) {
		free(path);
		return -1;
	}
	notice("wrote %s (%s) for %s", path, format_size(size).text, snapshot->cause);
	note_finished(series, path);
	return 0;
}

static int write_unsaved(struct series *series, struct error *err)
{
	series->next_try_ns = monotonic_ns() + RETRY_EVERY_NS;
	for (; series->unsaved.count; drop_unsaved(series)) {
		if (write_snapshot(series, series->unsaved.items, err))
			return -1;
	}
	return 0;
}

void series_save_snapshot(void *context, int fd, u64 end_realtime_ns, const char *cause)
{
	struct series *series = context;
	struct error err;

	array_push(&series->unsaved, (struct unsaved){ fd, end_realtime_ns, xstrdup(cause) });
	if (!write_unsaved(series, &err))
		return;
	notice("%s; the snapshot is kept in memory until there is room, and recording goes on",
	       err.text);
	if (series->unsaved.count > MAX_UNSAVED) {
		notice("the oldest snapshot in memory, for %s, is dropped",
		       series->unsaved.items->cause);
		drop_unsaved(series);
	}
}

bool series_retry(struct series *series, bool now)
{
	if (series->unsaved.count && (now || monotonic_ns() >= series->next_try_ns))
		write_unsaved(series, &(struct error){ "" });
	return !series->unsaved.count;
}
