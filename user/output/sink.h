/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdio.h>

#include "base/output_file.h"

enum content {
	CONTENT_PROSE, /* for people: paged and coloured on a terminal */
	CONTENT_DATA,
	CONTENT_BINARY, /* refused on a terminal */
};

/* Where a report goes: standard output, a pager, or a file that appears only when it is whole. */
struct sink {
	FILE *out;
	size_t width; /* to fit; 0 for none */
	bool colour;

	int fd, failure;
	bool on_terminal, to_file, paged;
	FILE *pager;
	struct output_file file;
};

/* A NULL path or "-" is standard output. A recording is never written over. */
int sink_open(struct sink *sink, const char *path, struct output_access access,
	      enum content content, struct error *err);
/* Keeps the file if the result so far is 0, and returns the result in all. */
int sink_close(struct sink *sink, int result, struct error *err);

enum style {
	STYLE_PLAIN = 0,
	STYLE_BOLD = 1,
	STYLE_FAINT = 2,
	STYLE_RED = 31,
	STYLE_GREEN = 32,
	STYLE_YELLOW = 33,
	STYLE_BLUE = 34,
	STYLE_MAGENTA = 35,
	STYLE_CYAN = 36,
};

void sink_style(struct sink *sink, enum style style);
/* Clean text, shortened to the width if that is not 0, and filled up to it if asked. */
void sink_cell(struct sink *sink, enum style style, const char *text, size_t width, bool fill);
/* A line of clean text, broken at spaces to fit. Its later lines are indented. */
void sink_wrap(struct sink *sink, enum style style, size_t indent, const char *format, ...)
	PRINTF_LIKE(4, 5);
/* The width that is left for a column after so many others, but never a useless one. */
size_t sink_room(const struct sink *sink, size_t used);
