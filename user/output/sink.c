// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/units.h"
#include "recording/format.h"

#define PROSE_WIDTH 100
#define NARROWEST_COLUMN 10

static bool would_replace_recording(const struct output_file *file)
{
	char magic[sizeof(FORMAT_MAGIC) - 1];
	int fd = output_file_open_earlier(file);

	if (fd < 0)
		return false;

	bool found = read(fd, magic, sizeof(magic)) == sizeof(magic) &&
		     !memcmp(magic, FORMAT_MAGIC, sizeof(magic));

	close(fd);
	return found;
}

static void start_pager(struct sink *sink)
{
	const char *command = getenv("PAGER");

	if (!command && !access("/usr/bin/less", X_OK))
		command = "less";
	if (!command || !*command)
		return;
	setenv("LESS", "FRX", false);
	/* PAGER is the user's own shell command. */
	sink->pager = popen(command, "we"); // NOLINT(cert-env33-c)
	if (sink->pager) {
		sink->fd = fileno(sink->pager);
		signal(SIGINT, SIG_IGN); /* Ctrl-C is the pager's now */
	}
}

static ssize_t write_all(void *cookie, const char *bytes, size_t size)
{
	struct sink *sink = cookie;

	/* What is piped on may reach the terminal too. */
	if (!sink->to_file)
		progress_stop();
	if (sink->paged) {
		sink->paged = false;
		start_pager(sink);
	}
	for (size_t done = 0; done < size && !sink->failure;) {
		ssize_t written = write(sink->fd, bytes + done, size - done);

		if (written > 0)
			done += written;
		else if (!written || errno != EINTR)
			sink->failure = written ? errno : ENOSPC;
	}
	return sink->failure ? 0 : (ssize_t)size;
}

static size_t width_of(const struct sink *sink)
{
	const char *columns = getenv("COLUMNS");
	struct winsize size;
	u64 count;

	if (sink->on_terminal && !ioctl(sink->fd, TIOCGWINSZ, &size) && size.ws_col)
		return size.ws_col;
	if (columns && parse_count(columns, &count))
		return count;
	return sink->on_terminal ? 80 : 0;
}

int sink_open(struct sink *sink, const char *path, struct output_access access,
	      enum content content, struct error *err)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
	struct stat status;

	*sink = (struct sink){ .fd = STDOUT_FILENO };
	if (path && strcmp(path, "-") != 0) {
		if (output_file_open(&sink->file, path, access, err))
			return -1;
		output_file_guard(&sink->file);
		if (would_replace_recording(&sink->file)) {
			output_file_close(&sink->file);
			return fail(err,
				    "%s is a recording, and -o would destroy it; name another file",
				    path);
		}
		sink->fd = sink->file.fd;
	}
	sink->on_terminal = isatty(sink->fd);
	sink->to_file = !fstat(sink->fd, &status) && S_ISREG(status.st_mode);
	if (sink->on_terminal && content == CONTENT_BINARY) {
		output_file_close(&sink->file);
		return fail(err, "this format is binary and would garble the terminal; "
				 "name a file with -o");
	}

	bool capable = sink->on_terminal && terminal && strcmp(terminal, "dumb") != 0;

	sink->width = width_of(sink);
	sink->colour = capable && content == CONTENT_PROSE && !(no_colour && *no_colour);
	sink->paged = capable && content == CONTENT_PROSE && !sink->file.path;
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sink->out = fopencookie(sink, "w", (cookie_io_functions_t){ .write = write_all });
	if (!sink->out)
		return sink_close(sink, fail(err, "out of memory; raise the memory limit"), err);

	static char buffer[65536];

	setvbuf(sink->out, buffer, _IOFBF, sizeof(buffer));
	__fsetlocking(sink->out, FSETLOCKING_BYCALLER);
	return 0;
}

int sink_close(struct sink *sink, int result, struct error *err)
{
	if (sink->out)
		fclose(sink->out);
	progress_stop();
	if (sink->pager)
		pclose(sink->pager);
	if (!result && sink->failure && sink->failure != EPIPE) {
		errno = sink->failure;
		result = output_file_fail(sink->file.path ? sink->file.path : "the output", err);
	}
	if (!sink->file.path)
		return result;
	if (!result)
		return output_file_commit(&sink->file, err);
	output_file_close(&sink->file);
	return result;
}

void sink_style(struct sink *sink, enum style style)
{
	if (sink->colour)
		fprintf(sink->out, "\033[%dm", style);
}

void sink_cell(struct sink *sink, enum style style, const char *text, size_t width, bool fill)
{
	char *fitted = text_fit(text, width && sink->width ? width : SIZE_MAX);
	size_t used = text_width(fitted);

	if (style)
		sink_style(sink, style);
	fputs(fitted, sink->out);
	if (style)
		sink_style(sink, STYLE_PLAIN);
	if (fill && used < width)
		fprintf(sink->out, "%*s", (int)(width - used), "");
	free(fitted);
}

void sink_wrap(struct sink *sink, enum style style, size_t indent, const char *format, ...)
{
	size_t width = sink->width ? sink->width : PROSE_WIDTH, column = 0;
	char *text, *rest;
	va_list args;

	va_start(args, format);
	int length = vasprintf(&text, format, args);

	va_end(args);
	if (length < 0)
		return;
	if (style)
		sink_style(sink, style);
	rest = text;
	for (char *word; (word = strsep(&rest, " \n"));) {
		if (word != text && *word && column + 1 + text_width(word) > width) {
			fprintf(sink->out, "\n%*s", (int)indent, "");
			column = indent;
		} else if (word != text) {
			fputc(' ', sink->out);
			column++;
		}
		sink_cell(sink, STYLE_PLAIN, word, sink_room(sink, indent), false);
		column += text_width(word);
	}
	if (style)
		sink_style(sink, STYLE_PLAIN);
	fputc('\n', sink->out);
	free(text);
}

size_t sink_room(const struct sink *sink, size_t used)
{
	if (!sink->width)
		return SIZE_MAX;
	return sink->width > used + NARROWEST_COLUMN ? sink->width - used : NARROWEST_COLUMN;
}
