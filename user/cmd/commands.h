/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <getopt.h>

#include "base/version.h"
#include "cmd/options.h"

enum exit_status {
	STATUS_DONE = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_REGRESSION = 3,
	/* With a command to run, as in timeout(1): the lower numbers are the command's own. */
	STATUS_FAILED_WITH_COMMAND = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

#define DEFAULT_RECORDING "hrsample.data"

extern const struct command record_command, report_command, info_command, diff_command,
	annotate_command, top_command, dump_command, symbolize_command, calibrate_command,
	doctor_command;
/* In the order of the help, up to a NULL. */
extern const struct command *const commands[];

/* Prints the error, and returns the status. */
int exit_with(int status, const struct error *err);
