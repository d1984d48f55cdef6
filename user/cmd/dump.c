// SPDX-License-Identifier: GPL-2.0-or-later
/* A dump is the end of a very short wall recording, so it has all the frames that a recording has. */
#include "output/dump.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/progress.h"
#include "cmd/commands.h"
#include "cmd/record_options.h"
#include "cmd/record_signals.h"
#include "profile/load.h"

#define DUMP_HZ 1000
#define STEP_US 20000
/* A runtime that is found by its first stack is read at a later step. */
#define FEWEST_STEPS 3
#define FIRST_LENGTH_NS (60 * NS_PER_MS)
/* For a second try, if some thread has had no CPU or could not be read. */
#define SECOND_LENGTH_NS (600 * NS_PER_MS)

struct dump {
	struct record_options options;
	struct view view;
	bool as_json;

	struct pid_list processes;
	struct loaded_profile loaded;
	struct instant instant;
};

static int take_operand(void *field, const char *value, struct error *err)
{
	return take_target_pids(&((struct dump *)field)->options, value, err);
}

static const struct option_spec options[] = {
	{ "pid", 'p', "PID[,PID...]", .take = take_target_pids,
	  .field = offsetof(struct dump, options),
	  .help = "these processes, without their children" },
	{ "json", 0, NULL, .take = take_flag, .field = offsetof(struct dump, as_json),
	  .help = "for programs, with each thread and task on its own" },
	{ "capture", 0, "SOURCE", .take = take_capture,
	  .field = offsetof(struct dump, options.session.capture), .choices = capture_choices,
	  .help = "auto (default: the module if it can be had), module or perf" },
	{ "native", 0, NULL, .take = take_flag, .field = offsetof(struct dump, view.native),
	  .help = "an interpreter's own frames too" },
	{ "debug-dir", 0, "DIR", .take = naming_options_add_debug_dir,
	  .field = offsetof(struct dump, options.session.naming),
	  .help = "look for debug files here too" },
	{ 0 },
};

static int run_session(struct session *session, int fd, u64 length_ns, struct error *err)
{
	int result = session_start(session, fd, err) ?: 1;
	u64 end_ns = monotonic_ns() + length_ns;
	bool is_stopped = false;

	for (u32 steps = 0; result > 0; steps += !!session_horizon_ns(session)) {
		if (!is_stopped && steps >= FEWEST_STEPS && monotonic_ns() >= end_ns) {
			session_stop(session);
			is_stopped = true;
		} else if (!is_stopped && (!steps || session_horizon_ns(session))) {
			usleep(steps ? STEP_US : 0);
			session_hurry(session);
		}
		result = session_step(session, err);
	}
	return result ?: session_finish(session, err);
}

static int take_instant(struct dump *dump, u64 length_ns, struct error *err)
{
	int fd = memfd_create("hrsample-dump", MFD_CLOEXEC), result;
	struct session *session;
	bool is_usage_error;
	char *path;

	if (fd < 0)
		return fail(err, "cannot make a file in memory: %m");
	session = session_open(&dump->options.session, &is_usage_error, err);
	result = session ? run_session(session, fd, length_ns, err) : -1;
	session_close(session);
	instant_free(&dump->instant);
	loaded_profile_free(&dump->loaded);
	dump->instant = (struct instant){ 0 };
	dump->loaded = (struct loaded_profile){ 0 };
	path = xasprintf("/proc/self/fd/%d", fd);
	result = result ?: profile_load(&dump->loaded, (const char **)&path, 1, &dump->view, err);
	progress_stop();
	if (!result)
		instant_build(&dump->instant, &dump->loaded.profile, &dump->processes);
	free(path);
	close(fd);
	return result;
}

static int dump_processes(struct dump *dump, struct error *err)
{
	struct task_status status;
	struct destination dest;

	reserve_standard_descriptors();
	array_for_each(id, &dump->options.session.ids) {
		if (procfs_status(*id, &status))
			array_push(&dump->processes, status.pid);
	}
	if (take_instant(dump, FIRST_LENGTH_NS, err))
		return -1;
	if (dump->instant.nr_without_stack) {
		/* The first try has said what there is to say. */
		notices_are_muted = true;
		if (take_instant(dump, SECOND_LENGTH_NS, err))
			return -1;
	}
	if (!dump->instant.actors.count)
		return fail(err, "the process has ended, so it has no stacks; check it with ps");
	if (destination_open(&dest, NULL, ACCESS_PRIVATE,
			     dump->as_json ? CONTENT_DATA : CONTENT_PROSE, err))
		return -1;
	(dump->as_json ? write_dump_json : write_dump_text)(&dest, &dump->loaded.profile,
							    &dump->instant);
	return destination_close(&dest, 0, err);
}

static int run_dump(int argc, char **argv)
{
	struct dump dump = {
		.options.session = { .mode = MODE_WALL,
				     .hz = DUMP_HZ,
				     .max_depth = DEFAULT_MAX_DEPTH,
				     .no_inherit = true,
				     .reads_often = true,
				     .lists_tasks = true,
				     .naming.prompt = true },
		.view = { .keep_events = true, .keeps_tasks = true, .include_idle = true },
	};
	struct error err;
	int parsed = options_parse(&dump_command, &dump, argc, argv, &err), status = STATUS_DONE;

	if (!parsed && !dump.options.session.ids.count)
		parsed = fail(&err, "there is nothing to dump; give -p PID");
	if (parsed < 0)
		status = STATUS_USAGE;
	else if (!parsed && dump_processes(&dump, &err))
		status = STATUS_FAILED;
	notices_are_muted = false;
	instant_free(&dump.instant);
	loaded_profile_free(&dump.loaded);
	array_free(&dump.processes);
	record_options_free(&dump.options);
	return status ? exit_with(status, &err) : STATUS_DONE;
}

const struct command dump_command = {
	.name = "dump",
	.summary = "Show every thread's and task's stack now",
	.run = run_dump,
	.usage = "hrsample dump -p PID [--json] [OPTION...]",
	.description =
		"Shows the stack and state of every thread, goroutine and asyncio task, without pausing any.",
	.groups = { { .options = options } },
	.help_column = 27,
	.aligns_long_options = true,
	.take_operand = take_operand,
	.examples =
		"hrsample dump -p \"$(pidof gunicorn)\"\n"
		"hrsample dump -p 1234 --json | jq '.tasks[] | select(.state == \"lock wait\")'",
};
