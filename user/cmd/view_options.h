/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cmd/options.h"
#include "profile/view.h"

/* The options that report, diff and annotate share, and what else they do alike. */

extern const struct option_spec sample_options[], frame_options[];

/* The two groups, for a request whose struct view is called view. */
#define VIEW_GROUPS(request)                                                  \
	{ "Which samples", sample_options, offsetof(request, view), false },  \
	{                                                                     \
		"Which frames", frame_options, offsetof(request, view), false \
	}

/* These stand among a command's own options. The arguments say where the value goes. */
#define INPUT_OPTION(taker, offset)                                                               \
	{                                                                                         \
		"input", 'i', "FILE", .take = (taker), .field = (offset), .help = "the recording" \
	}
#define OUTPUT_OPTION(offset)                                               \
	{                                                                   \
		"output", 'o', "OUT", .take = take_text, .field = (offset), \
				      .help = "instead of standard output"  \
	}
#define STDIO_OPTION                                                                       \
	{                                                                                  \
		"stdio", .take = take_nothing, .help = "changes nothing; for perf's users" \
	}

#define LIMIT_NOT_GIVEN SIZE_MAX

/* Sets a size_t from --limit. */
option_taker take_limit;
/* Sets a const char *, to a folder that exists. */
option_taker take_folder;

/* The index of the text among the choices, which end with NULL; or -1, and an error that lists them. */
int parse_choice(const char *what, const char *text, const char *const *choices, struct error *err);
/* Takes 5, 0.5 or 5%. */
int parse_percent(const char *flag, const char *text, double *percent, struct error *err);
bool has_ending(const char *path, const char *ending);
