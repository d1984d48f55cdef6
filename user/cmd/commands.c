// SPDX-License-Identifier: GPL-2.0-or-later
#include "cmd/commands.h"

#include "base/progress.h"

const struct command *const commands[] = {
	&record_command,    &report_command, &info_command, &diff_command,
	&annotate_command,  &top_command,    &dump_command, &symbolize_command,
	&calibrate_command, &doctor_command, NULL,
};

int exit_with(int status, const struct error *err)
{
	progress_stop();
	notice("%s", err->text);
	return status;
}
