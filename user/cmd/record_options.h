/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <getopt.h>

#include "pipeline/session.h"

/* The targets and sampling options that record, top and calibrate share. */
struct record_options {
	struct session_options session;
	u64 duration_ns; /* 0 for no limit */
	char **command; /* NULL without one */
	bool as_root, full_command;
	const char *target_flag; /* as it is called in messages */
};

/* A command's own options, beside the shared ones. Values of long ones start at OWN_OPTION. */
struct own_options {
	const char *letters; /* as for getopt */
	const struct option *longs;
	int (*take)(void *context, int option, const char *value, struct error *err);
	void *context;
	bool target_is_optional;
};

#define OWN_OPTION 2000
#define OPTIONS_ASK_FOR_HELP 1

/*
 * Returns 0, OPTIONS_ASK_FOR_HELP, or -1 for wrong usage. With a command and no other target,
 * the target is TARGET_COMMAND, whose id the caller adds.
 */
int record_options_parse(struct record_options *options, int argc, char **argv,
			 const struct own_options *own, struct error *err);
void record_options_free(struct record_options *options);

/* The lines of --help for the shared options. */
extern const char record_targets_help[], record_options_help[];
