// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "cmd/commands.h"
#include "cmd/record_output.h"
#include "cmd/record_signals.h"
#include "recording/account.h"

struct record {
	struct record_options options;
	struct record_output output;
	struct child child;
	struct session *session;
	struct error err;
};

static void announce(const struct record *record)
{
	const struct recording_header *header = session_header(record->session);
	const struct record_options *options = &record->options;
	char *line, *until;

	if (options->duration_ns)
		until = xasprintf("for %.6g s", (double)options->duration_ns / 1e9);
	else if (options->command)
		until = xasprintf("until %s exits", options->session.target == TARGET_COMMAND ?
							    "it" :
							    options->session.command_name);
	else
		until = xstrdup("until Ctrl-C");
	line = xasprintf("Recording %s of %s at %s Hz %s.", mode_time_name(header->mode),
			 header->target, format_rate(header->asked_hz).text, until);
	make_printable(line);
	fprintf(stderr, "%s\n", line);
	free(line);
	free(until);
}

static void show_progress(const struct record *record)
{
	const u64 *count = session_account(record->session)->count;

	fprintf(stderr, "\r%.0f s, %s samples, %s lost, %s\033[K",
		(double)count[COUNT_ELAPSED_NS] / 1e9,
		format_count(count[COUNT_RUNNING_SAMPLES] + count[COUNT_WAIT_SAMPLES]).text,
		format_count(count[COUNT_LOST_SAMPLES]).text,
		format_size(record_output_bytes(&record->output)).text);
}

static void print_account(const struct record *record)
{
	const struct recording_header *header = session_header(record->session);
	const char *why_empty = account_why_empty(header, &record->output.account);
	char *written = record_output_describe(&record->output);

	account_print(stderr, header, &record->output.account);
	fprintf(stderr, " Wrote %s.\n", written);
	free(written);
	if (why_empty)
		notice("%s", why_empty);
}

static int step(struct record *record)
{
	int result = session_step(record->session, &record->err);

	if (result <= 0)
		return result;
	if (record_output_step(&record->output,
			       signals_take_output_request(session_horizon_ns(record->session)),
			       &record->err))
		return -1;
	return 1;
}

static int run_session(struct record *record)
{
	/* A command's own output would be garbled by it, and a background job has no terminal to show it on. */
	bool shows_progress = isatty(STDERR_FILENO) &&
			      record->options.session.target != TARGET_COMMAND &&
			      tcgetpgrp(STDERR_FILENO) == getpgrp();
	u64 shown_ns = 0;
	int result;

	while ((result = step(record)) > 0) {
		u64 elapsed_ns = session_account(record->session)->count[COUNT_ELAPSED_NS];

		if (shows_progress && elapsed_ns > shown_ns + NS_PER_SEC / 2) {
			show_progress(record);
			shown_ns = elapsed_ns;
		}
	}
	if (shows_progress && shown_ns)
		fputs("\r\033[K", stderr);
	if (result)
		return result;
	if (record->options.session.target == TARGET_COMMAND && !endings_cut_short() &&
	    !record->output.reached_max)
		session_mark_whole_run(record->session);
	endings_begin_finishing();
	result = session_finish(record->session, &record->err);
	return result ?: record_output_finish(&record->output, &record->err);
}

/* Returns our own exit status, as if there were no command. */
static int record_session(struct record *record)
{
	struct error *err = &record->err;
	bool is_usage_error;
	int status;

	record->session = session_open(&record->options.session, &is_usage_error, err);
	if (!record->session)
		return is_usage_error ? STATUS_USAGE : STATUS_FAILED;
	if (endings_interrupted()) {
		fail(err, "interrupted before sampling began; nothing was recorded");
		return STATUS_FAILED;
	}
	if (record_output_start(&record->output, record->session, err))
		return STATUS_FAILED;
	endings_stop_session(record->session, record->options.duration_ns);
	status = record->child.pid ? child_release(&record->child, err) : STATUS_DONE;
	if (status)
		return status;
	if (record_output_publish(&record->output, err))
		return STATUS_FAILED;
	announce(record);
	if (run_session(record))
		return STATUS_FAILED;
	print_account(record);
	return STATUS_DONE;
}

static int start_child(struct record *record, bool diverts_output)
{
	struct record_options *options = &record->options;

	if (!options->command)
		return 0;
	set_out_of_memory_status(STATUS_FAILED_WITH_COMMAND);
	if (child_fork(&record->child, options->command, options->as_root, diverts_output,
		       &record->err))
		return -1;
	if (options->session.target == TARGET_COMMAND)
		array_push(&options->session.ids, (u32)record->child.pid);
	return 0;
}

static int record_and_wait(struct record *record)
{
	bool diverts_output = record_file_is_stream(record->output.path, STDOUT_FILENO);
	int status, child_status = 0;

	reserve_standard_descriptors();
	/* The hook first, or it would hold the child's socket open. */
	if ((record->output.on_output &&
	     hook_start(&record->output.hook, record->output.on_output, record->options.as_root,
			diverts_output, &record->err)) ||
	    start_child(record, diverts_output) || endings_catch(&record->child, &record->err)) {
		notice("%s", record->err.text);
		return record->options.command ? STATUS_FAILED_WITH_COMMAND : STATUS_FAILED;
	}
	status = record_session(record);
	endings_stop_session(NULL, 0);
	if (status)
		notice("%s", record->err.text);
	session_close(record->session);
	record_output_free(&record->output);

	if (!record->options.command)
		return status;
	child_status = endings_wait_for_child(&record->child);
	return !status				   ? child_status :
	       status < STATUS_FAILED_WITH_COMMAND ? STATUS_FAILED_WITH_COMMAND :
						     status;
}

static int run_record(int argc, char **argv)
{
	struct record record = { .options.session.task_hz = DEFAULT_TASK_HZ,
				 .output.path = DEFAULT_RECORDING };
	int parsed =
		record_options_parse(&record_command, &record, &record.options, argc, argv, &record.err) ?:
			record_output_check(&record.output, &record.options.session, &record.err);
	int status = STATUS_DONE;

	if (parsed < 0)
		status = exit_with(STATUS_USAGE, &record.err);
	else if (!parsed)
		status = record_and_wait(&record);
	record_options_free(&record.options);
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "Sample running programs into a recording",
	.run = run_record,
	.usage = "hrsample record [OPTION...] TARGET",
	.description = "Samples the stacks of running programs into a recording. It is best as root, with the module.",
	.groups = { { "Targets", target_options, offsetof(struct record, options), false }, { "Options", sampling_options, offsetof(struct record, options), false }, { NULL, task_options, offsetof(struct record, options), false }, { "Output", record_output_options, offsetof(struct record, output), false }, },
	.help_column = 27,
	.aligns_long_options = true,
	.runs_a_program = true,
	.examples = "hrsample record -p \"$(pidof redis-server)\" -d 10\n"
"hrsample record -F 997 --mode wall -- ./server --port 8080\n"
"hrsample record --cgroup nginx --mode wall -F 997 --keep 60s --dump-on cpu=90",
};
