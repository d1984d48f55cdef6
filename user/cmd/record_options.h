/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cmd/options.h"
#include "session/session.h"

/* The targets and sampling options that record, top and calibrate share. */
struct record_options {
	struct session_options session;
	u64 duration_ns; /* 0 for no limit */
	char **command; /* NULL without one */
	bool as_root;
	bool target_is_optional; /* the command sets this before parsing */
	const char *target_flag; /* as it is called in messages */
};

/* These groups fill a struct record_options. */
extern const struct option_spec target_options[], sampling_options[], task_options[];

/* Sets an enum capture_choice. */
option_taker take_capture;
extern const char *const capture_choices[];
/* Takes a struct record_options. */
option_taker take_target_pids;

/*
 * options_parse() for a request that holds those options, and then its operands. With a command and
 * no other target, the target is TARGET_COMMAND, whose id the caller adds.
 */
int record_options_parse(const struct command *command, void *request,
			 struct record_options *options, int argc, char **argv, struct error *err);
void record_options_free(struct record_options *options);
