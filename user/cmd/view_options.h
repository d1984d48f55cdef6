/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <getopt.h>

#include "base/error.h"
#include "profile/view.h"

/* The options that report, diff and annotate share, and what else they do alike. */

enum view_option {
	VIEW_PID = 0x1000,
	VIEW_TID,
	VIEW_THREAD,
	VIEW_CPU,
	VIEW_STATE,
	VIEW_MIN_WAIT,
	VIEW_TIME,
	VIEW_FOCUS,
	VIEW_IGNORE,
	VIEW_IGNORE_GC,
	VIEW_USER_ONLY,
	VIEW_KERNEL_ONLY,
	VIEW_NATIVE,
	VIEW_LINES,
	VIEW_NO_INLINE,
	VIEW_FULL_NAMES,
	VIEW_WAKERS,
	VIEW_IDLE,
};

extern const char view_options_help[];

/*
 * getopt_long() over a command's own options and, if there is a view, the shared ones, which it
 * handles itself. Returns -1 at the end, and '?' with an error for anything that is wrong.
 */
int next_view_option(int argc, char **argv, const char *letters, const struct option *own,
		     struct view *view, struct error *err);

/* The index of the text among the choices, which end with NULL; or -1, and an error that lists them. */
int parse_choice(const char *what, const char *text, const char *const *choices, struct error *err);
int parse_limit(const char *text, size_t *limit, struct error *err);
/* 5, 0.5 or 5% */
int parse_percent(const char *flag, const char *text, double *percent, struct error *err);
bool has_ending(const char *path, const char *ending);

/* Prints the error, and returns the status. */
int exit_with(int status, const struct error *err);
