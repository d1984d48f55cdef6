// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/background.h"
#include "base/clock.h"
#include "cmd/commands.h"
#include "cmd/record_options.h"
#include "cmd/record_signals.h"
#include "output/report.h"
#include "output/screen.h"
#include "profile/window.h"

#define DEFAULT_WINDOW_NS (5 * NS_PER_SEC)
#define FLUSH_NS (500 * NS_PER_MS)
#define LAST_ROWS 15

/* The session writes a recording into memory on a thread of its own, and the view follows it. */
struct top {
	struct record_options options;
	struct child child;
	struct session *session;
	int fd;
	struct window window;
	bool quit;

	atomic_uint flushes;
	atomic_bool ended;
	int session_result; /* with its error, settled once it has ended */
	struct error session_err;
};

static int set_window(void *field, const char *value, struct error *err)
{
	u64 *length_ns = field;

	if (parse_duration(value, length_ns) && *length_ns >= FLUSH_NS)
		return 0;
	return fail_quantity(err, value, "--window takes a time of 500ms or more, not '%s'", value);
}

static const struct option_spec options[] = {
	{ "window", 0, "TIME", .take = set_window, .field = offsetof(struct top, window.length_ns),
	  .help = "how far back the view reaches (5s)" },
	{ 0 },
};

static void *run_session(void *context)
{
	struct top *top = context;
	u64 flushed_ns = monotonic_ns();
	int result;

	while ((result = session_step(top->session, &top->session_err)) > 0) {
		if (monotonic_ns() - flushed_ns < FLUSH_NS)
			continue;
		flushed_ns = monotonic_ns();
		result = session_flush(top->session, &top->session_err);
		if (result)
			break;
		top->flushes++;
	}
	top->session_result = result;
	top->ended = true;
	return NULL;
}

static void follow(struct top *top)
{
	window_read(&top->window);
	fallocate(top->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
		  (off_t)reader_recording(top->window.reader)->size);
}

static int show(struct top *top, struct screen *screen, struct error *err)
{
	u64 rested_ns = 0;
	u32 seen = 0;

	for (bool stale = true; !top->ended && !top->quit;) {
		u64 start_ns = monotonic_ns();

		if (seen != top->flushes) {
			seen = top->flushes;
			follow(top);
			stale = true;
		}
		if (stale && !screen_is_paused(screen) && start_ns >= rested_ns) {
			if (window_build(&top->window, err))
				return -1;
			screen_show(screen, &top->window.profile);
			/* On a busy machine the view slows down, rather than take a CPU. */
			rested_ns =
				start_ns + min_u64(4 * (monotonic_ns() - start_ns), 4 * FLUSH_NS);
			stale = false;
		}

		enum screen_request request = screen_poll(screen);

		top->quit = request == SCREEN_QUIT || endings_interrupted();
		top->window.view.include_idle ^= request == SCREEN_TOGGLE_IDLE;
		stale |= request == SCREEN_TOGGLE_IDLE;
	}
	top->quit |= endings_interrupted();
	return 0;
}

/* When the target or the duration ends, the view would vanish before it is read. */
static int print_last_window(struct top *top, struct error *err)
{
	struct destination dest;

	if (session_finish(top->session, err))
		return -1;
	follow(top);
	if (window_build(&top->window, err) ||
	    destination_open(&dest, NULL, ACCESS_PRIVATE, CONTENT_DATA, err))
		return -1;
	return destination_close(&dest,
				 write_text(&dest, &top->window.profile,
					    &(struct report_options){ .limit = LAST_ROWS }, err),
				 err);
}

static int watch(struct top *top, struct error *err)
{
	struct screen *screen = screen_open(err);
	pthread_t thread;

	if (!screen)
		return -1;
	if (!background_start(&thread, "session", run_session, top)) {
		screen_close(screen);
		return fail(err, "cannot start a thread; raise the limit on processes");
	}

	int result = show(top, screen, err);

	session_stop(top->session);
	screen_close(screen);
	pthread_join(thread, NULL);
	if (!result && top->session_result) {
		*err = top->session_err;
		return -1;
	}
	return result || top->quit ? result : print_last_window(top, err);
}

/* The terminal is the view's, so the command gets /dev/null in its place. */
static int start_child(struct top *top, struct error *err)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC), saved[3];

	for (int fd = 0; fd < 3; fd++) {
		saved[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, 3) : -1;
		if (saved[fd] >= 0)
			dup2(null, fd);
	}

	int result =
		child_fork(&top->child, top->options.command, top->options.as_root, false, err);

	for (int fd = 0; fd < 3; fd++) {
		if (saved[fd] >= 0) {
			dup2(saved[fd], fd);
			close(saved[fd]);
		}
	}
	close(null);
	if (!result && top->options.session.target == TARGET_COMMAND)
		array_push(&top->options.session.ids, (u32)top->child.pid);
	return result;
}

static int run(struct top *top, struct error *err)
{
	bool is_usage_error;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		fail(err,
		     "top needs a terminal; in a script, use hrsample record and hrsample report");
		return STATUS_FAILED;
	}
	reserve_standard_descriptors();
	if (top->options.command && start_child(top, err))
		return STATUS_FAILED;
	if (endings_catch(&top->child, err))
		return STATUS_FAILED;
	top->session = session_open(&top->options.session, &is_usage_error, err);
	if (!top->session)
		return is_usage_error ? STATUS_USAGE : STATUS_FAILED;
	top->fd = memfd_create("recording", MFD_CLOEXEC);
	if (session_start(top->session, top->fd, err))
		return STATUS_FAILED;
	endings_stop_session(top->session, top->options.duration_ns);

	int status = top->child.pid ? child_release(&top->child, err) : STATUS_DONE;

	if (status)
		return status;
	top->window.reader = reader_follow(top->fd, "the live recording", err);
	return !top->window.reader || watch(top, err) ? STATUS_FAILED : STATUS_DONE;
}

static int run_top(int argc, char **argv)
{
	struct top top = { .options.target_is_optional = true,
			   .fd = -1,
			   .window.length_ns = DEFAULT_WINDOW_NS };
	struct error err;
	int parsed = record_options_parse(&top_command, &top, &top.options, argc, argv, &err);
	int status = parsed < 0 ? STATUS_USAGE : STATUS_DONE;

	top.options.session.naming.prompt = true;
	top.options.session.reads_often = true;
	if (top.options.session.target == TARGET_NONE)
		top.options.session.target = TARGET_SYSTEM;
	if (!parsed)
		status = run(&top, &err);
	if (status)
		notice("%s", err.text);
	endings_stop_session(NULL, 0);
	session_close(top.session);
	if (top.child.pid > 0 && !child_has_ended(&top.child))
		kill(top.child.pid, SIGTERM);
	window_free(&top.window);
	reader_close(top.window.reader);
	if (top.fd >= 0)
		close(top.fd);
	record_options_free(&top.options);
	return status;
}

const struct command top_command = {
	.name = "top",
	.summary = "Show live where the time goes",
	.run = run_top,
	.usage = "hrsample top [OPTION...] [TARGET]",
	.description = "Shows live where the time goes.",
	.groups = { { "Targets (the whole system unless one is named)", target_options, offsetof(struct top, options), false }, { "Options", options, 0, false }, { NULL, sampling_options, offsetof(struct top, options), false }, },
	.notes = "Keys: q quits, p pauses, s sorts by self or total time, g groups by function, module or\n"
"thread, / filters, Enter shows callers, Esc goes back, i counts idle threads in.",
	.help_column = 27,
	.aligns_long_options = true,
	.runs_a_program = true,
	.examples = "hrsample top\n"
"hrsample top --mode wall -p 1234",
};
