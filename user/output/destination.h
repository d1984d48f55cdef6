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
struct destination {
	FILE *out;
	size_t width; /* to fit; 0 for none */
	bool colour;

	int fd, failure;
	bool on_terminal, to_file, paged;
	FILE *pager;
	struct output_file file;
};

/* A NULL path or "-" is standard output. A recording is never written over. */
int destination_open(struct destination *dest, const char *path, struct output_access access,
		     enum content content, struct error *err);
/* Keeps the file if the result so far is 0, and returns the result in all. */
int destination_close(struct destination *dest, int result, struct error *err);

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

void destination_style(struct destination *dest, enum style style);
/* Clean text, shortened to the width if that is not 0, and filled up to it if asked. */
void destination_cell(struct destination *dest, enum style style, const char *text, size_t width,
		      bool fill);
/* A line of clean text, broken at spaces to fit. Its later lines are indented. */
void destination_wrap(struct destination *dest, enum style style, size_t indent, const char *format,
		      ...) PRINTF_LIKE(4, 5);
/* The width that is left for a column after so many others, but never a useless one. */
size_t destination_room(const struct destination *dest, size_t used);
