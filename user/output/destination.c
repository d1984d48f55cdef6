// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/destination.h"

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

static void start_pager(struct destination *dest)
{
	const char *command = getenv("PAGER");

	if (!command && !access("/usr/bin/less", X_OK))
		command = "less";
	if (!command || !*command)
		return;
	setenv("LESS", "FRX", false);
	/* PAGER is the user's own shell command. */
	dest->pager = popen(command, "we"); // NOLINT(cert-env33-c)
	if (dest->pager) {
		dest->fd = fileno(dest->pager);
		signal(SIGINT, SIG_IGN); /* Ctrl-C is the pager's now */
	}
}

static ssize_t write_all(void *cookie, const char *bytes, size_t size)
{
	struct destination *dest = cookie;

	/* What is piped on may reach the terminal too. */
	if (!dest->to_file)
		progress_stop();
	if (dest->paged) {
		dest->paged = false;
		start_pager(dest);
	}
	for (size_t done = 0; done < size && !dest->failure;) {
		ssize_t written = write(dest->fd, bytes + done, size - done);

		if (written > 0)
			done += written;
		else if (!written || errno != EINTR)
			dest->failure = written ? errno : ENOSPC;
	}
	return dest->failure ? 0 : (ssize_t)size;
}

static size_t width_of(const struct destination *dest)
{
	const char *columns = getenv("COLUMNS");
	struct winsize size;
	u64 count;

	if (dest->on_terminal && !ioctl(dest->fd, TIOCGWINSZ, &size) && size.ws_col)
		return size.ws_col;
	if (columns && parse_count(columns, &count))
		return count;
	return dest->on_terminal ? 80 : 0;
}

int destination_open(struct destination *dest, const char *path, struct output_access access,
		     enum content content, struct error *err)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
	struct stat status;

	*dest = (struct destination){ .fd = STDOUT_FILENO };
	if (path && strcmp(path, "-") != 0) {
		if (output_file_open(&dest->file, path, access, err))
			return -1;
		output_file_guard(&dest->file);
		if (would_replace_recording(&dest->file)) {
			output_file_close(&dest->file);
			return fail(err,
				    "%s is a recording, and -o would destroy it; name another file",
				    path);
		}
		dest->fd = dest->file.fd;
	}
	dest->on_terminal = isatty(dest->fd);
	dest->to_file = !fstat(dest->fd, &status) && S_ISREG(status.st_mode);
	if (dest->on_terminal && content == CONTENT_BINARY) {
		output_file_close(&dest->file);
		return fail(err, "this format is binary and would garble the terminal; "
				 "name a file with -o");
	}

	bool capable = dest->on_terminal && terminal && strcmp(terminal, "dumb") != 0;

	dest->width = width_of(dest);
	dest->colour = capable && content == CONTENT_PROSE && !(no_colour && *no_colour);
	dest->paged = capable && content == CONTENT_PROSE && !dest->file.path;
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	dest->out = fopencookie(dest, "w", (cookie_io_functions_t){ .write = write_all });
	if (!dest->out)
		return destination_close(dest, fail(err, "out of memory; raise the memory limit"),
					 err);

	static char buffer[65536];

	setvbuf(dest->out, buffer, _IOFBF, sizeof(buffer));
	__fsetlocking(dest->out, FSETLOCKING_BYCALLER);
	return 0;
}

int destination_close(struct destination *dest, int result, struct error *err)
{
	if (dest->out)
		fclose(dest->out);
	progress_stop();
	if (dest->pager)
		pclose(dest->pager);
	if (!result && dest->failure && dest->failure != EPIPE) {
		errno = dest->failure;
		result = output_file_fail(dest->file.path ? dest->file.path : "the output", err);
	}
	if (!dest->file.path)
		return result;
	if (!result)
		return output_file_commit(&dest->file, err);
	output_file_close(&dest->file);
	return result;
}

void destination_style(struct destination *dest, enum style style)
{
	if (dest->colour)
		fprintf(dest->out, "\033[%dm", style);
}

void destination_cell(struct destination *dest, enum style style, const char *text, size_t width,
		      bool fill)
{
	char *fitted = text_fit(text, width && dest->width ? width : SIZE_MAX);
	size_t used = text_width(fitted);

	if (style)
		destination_style(dest, style);
	fputs(fitted, dest->out);
	if (style)
		destination_style(dest, STYLE_PLAIN);
	if (fill && used < width)
		fprintf(dest->out, "%*s", (int)(width - used), "");
	free(fitted);
}

void destination_wrap(struct destination *dest, enum style style, size_t indent, const char *format,
		      ...)
{
	size_t width = dest->width ? dest->width : PROSE_WIDTH, column = 0;
	char *text, *rest;
	va_list args;

	va_start(args, format);
	int length = vasprintf(&text, format, args);

	va_end(args);
	if (length < 0)
		return;
	if (style)
		destination_style(dest, style);
	rest = text;
	for (char *word; (word = strsep(&rest, " \n"));) {
		if (word != text && *word && column + 1 + text_width(word) > width) {
			fprintf(dest->out, "\n%*s", (int)indent, "");
			column = indent;
		} else if (word != text) {
			fputc(' ', dest->out);
			column++;
		}
		destination_cell(dest, STYLE_PLAIN, word, destination_room(dest, indent), false);
		column += text_width(word);
	}
	if (style)
		destination_style(dest, STYLE_PLAIN);
	fputc('\n', dest->out);
	free(text);
}

size_t destination_room(const struct destination *dest, size_t used)
{
	if (!dest->width)
		return SIZE_MAX;
	return dest->width > used + NARROWEST_COLUMN ? dest->width - used : NARROWEST_COLUMN;
}
