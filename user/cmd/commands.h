/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/version.h"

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

/* Each takes the arguments from its own name on, and returns the exit status. */
int cmd_record(int argc, char **argv);
int cmd_calibrate(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_info(int argc, char **argv);
int cmd_diff(int argc, char **argv);
int cmd_annotate(int argc, char **argv);
int cmd_top(int argc, char **argv);
int cmd_symbolize(int argc, char **argv);
int cmd_doctor(int argc, char **argv);
