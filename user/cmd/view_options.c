// SPDX-License-Identifier: GPL-2.0-or-later
#include "cmd/view_options.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/units.h"

#define WAITING_STATES                                                                           \
	(1U << STATE_IO_WAIT | 1U << STATE_LOCK_WAIT | 1U << STATE_SLEEP | 1U << STATE_STOPPED | \
	 1U << STATE_LOST_WAIT | 1U << STATE_WAIT | 1U << STATE_CHANNEL_WAIT |                   \
	 1U << STATE_SELECT_WAIT | 1U << STATE_TASK_WAIT)

int parse_choice(const char *what, const char *text, const char *const *choices, struct error *err)
{
	char list[256] = "";

	for (int i = 0; choices[i]; i++) {
		size_t length = strlen(list);

		if (!strcasecmp(text, choices[i]))
			return i;
		snprintf(list + length, sizeof(list) - length, "%s%s",
			 !i		? "" :
			 choices[i + 1] ? ", " :
					  " or ",
			 choices[i]);
	}
	return fail(err, "unknown %s '%s'; choose %s", what, text, list);
}

int take_limit(void *field, const char *value, struct error *err)
{
	u64 count;

	if (!parse_count(value, &count))
		return fail(err, "--limit takes a number of rows, or 0 for all, not '%s'", value);
	*(size_t *)field = min_u64(count, LIMIT_NOT_GIVEN - 1);
	return 0;
}

int take_folder(void *field, const char *value, struct error *err)
{
	struct stat status;

	if (stat(value, &status) || !S_ISDIR(status.st_mode))
		return fail(err, "'%s' is not a folder; name the one that holds the sources",
			    value);
	return take_text(field, value, err);
}

int parse_percent(const char *flag, const char *text, double *percent, struct error *err)
{
	if (!parse_percentage(text, percent))
		return fail_quantity(err, text, "%s takes a percentage such as 5 or 0.5, not '%s'",
				     flag, text);
	return 0;
}

bool has_ending(const char *path, const char *ending)
{
	size_t length = strlen(path), wanted = strlen(ending);

	return length >= wanted && !strcasecmp(path + length - wanted, ending);
}

static int parse_numbers(const char *flag, const char *text, struct number_list *list,
			 struct error *err)
{
	char *copy = xstrdup(text), *rest = copy;
	bool good = true, any = false;

	for (char *item; good && (item = strsep(&rest, ", \n"));) {
		const char *first_text = strsep(&item, "-");
		u64 first, last;

		if (!*first_text && !item)
			continue;
		any = good = parse_count(first_text, &first) &&
			     parse_count(item ? item : first_text, &last) && first <= last &&
			     last <= UINT32_MAX;
		if (good)
			array_push(&list->ranges, (struct number_range){ first, last });
	}
	free(copy);
	return any ? 0 : fail(err, "%s takes numbers such as 1,4-7, not '%s'", flag, text);
}

/* Also as reports spell them: "io wait", "io-wait", "[io wait]". */
static int parse_state(char *text, u32 *states, struct error *err)
{
	static const char *const names[] = { "running", "runnable", "io",	 "lock",
					     "sleep",	"stopped",  "throttled", "waiting",
					     "channel", "select",   "task",	 NULL };
	enum {
		WAITING = STATE_THROTTLED + 1
	};

	text += strspn(text, "[ ");
	text[strcspn(text, "]")] = 0;
	if (strlen(text) > 5 && has_ending(text, "wait"))
		text[strcspn(text, " -_wW")] = 0;

	int state = parse_choice("state", strcmp(text, "wait") ? text : "waiting", names, err);

	if (state < 0)
		return -1;
	*states |= state == WAITING ? WAITING_STATES :
		   state > WAITING  ? 1U << (STATE_CHANNEL_WAIT + state - WAITING - 1) :
				      1U << state;
	return 0;
}

static int take_states(void *states, const char *text, struct error *err)
{
	char *copy = xstrdup(text), *rest = copy;
	int result = 0;

	for (char *item; !result && (item = strsep(&rest, ","));)
		result = parse_state(item, states, err);
	free(copy);
	return result;
}

static int take_time(void *field, const char *text, struct error *err)
{
	struct view *view = field;
	char *from = xstrdup(text), *to = strchr(from, ',');

	if (to)
		*to++ = 0;

	bool good = to && moment_parse(from, &view->from) &&
		    moment_parse(to + strspn(to, " "), &view->to);

	free(from);
	if (!good)
		return fail(err,
			    "--time takes FROM,TO, as in 2.5,4 or 03:10:07,03:10:09 or 30, "
			    "for the rest; not '%s'",
			    text);
	if (view->from.kind == MOMENT_SINCE_START && view->to.kind == MOMENT_SINCE_START &&
	    view->to.ns <= view->from.ns)
		return fail(err, "--time %s does not end after it begins; give FROM,TO", text);
	return 0;
}

/* As a regular expression, "[io wait]" would match nearly every name. */
static bool is_bracketed_label(const char *text)
{
	size_t length = strlen(text);

	return length > 5 && *text == '[' && strchr(text, ']') == text + length - 1;
}

static int parse_pattern(const char *flag, const char *text, struct pattern *pattern,
			 struct error *err)
{
	if (pattern->text)
		return fail(err, "%s is given twice; join the two with |", flag);

	char *source = xasprintf("%s%s", is_bracketed_label(text) ? "\\" : "", text), reason[128];
	int code = regcomp(&pattern->regex, source, REG_EXTENDED | REG_NOSUB);

	free(source);
	if (code) {
		regerror(code, &pattern->regex, reason, sizeof(reason));
		return fail(err,
			    "%s '%s' is not a regular expression (%s); put \\ before each "
			    "( [ * + or ? that stands for itself",
			    flag, text, reason);
	}
	pattern->text = text;
	return 0;
}

static int take_pids(void *field, const char *value, struct error *err)
{
	return parse_numbers("--pid", value, field, err);
}

static int take_tids(void *field, const char *value, struct error *err)
{
	return parse_numbers("--tid", value, field, err);
}

static int take_cpus(void *field, const char *value, struct error *err)
{
	return parse_numbers("--cpu", value, field, err);
}

static int take_focus(void *field, const char *value, struct error *err)
{
	return parse_pattern("--focus", value, field, err);
}

static int take_ignore(void *field, const char *value, struct error *err)
{
	return parse_pattern("--ignore", value, field, err);
}

static int take_thread(void *field, const char *value, struct error *err)
{
	struct view *view = field;

	(void)err;
	array_push(&view->threads, value);
	return 0;
}

static int take_mine(void *field, const char *value, struct error *err)
{
	struct view *view = field;
	/* "." and "../lib" mean nothing in a recorded path, so they are made absolute. */
	char *here = *value == '.' ? realpath(value, NULL) : NULL;
	char *glob = xstrdup(value + (!strncmp(value, "./", 2) && value[2] ? 2 : 0));

	for (size_t end = strlen(glob); end > 1 && glob[end - 1] == '/';)
		glob[--end] = 0;
	if (here)
		array_push(&view->mine, here);
	if (here && !strcmp(glob, "."))
		free(glob);
	else
		array_push(&view->mine, glob);
	return *value ? 0 : fail(err, "--mine takes a file, a folder or a glob, such as 'src/*'");
}

static int take_label(void *field, const char *value, struct error *err)
{
	struct view *view = field;

	if (!strchr(value, '='))
		return fail(err, "--label takes KEY=VALUE; for any value, write '%s=*'", value);
	array_push(&view->labels, value);
	return 0;
}

static int check_tasks(const struct view *view, struct error *err)
{
	if (view->only_tasks && view->no_tasks)
		return fail(err, "--tasks and --no-tasks exclude each other; give one");
	return 0;
}

static int take_only_tasks(void *field, const char *value, struct error *err)
{
	struct view *view = field;

	return take_flag(&view->only_tasks, value, err) ?: check_tasks(view, err);
}

static int take_no_tasks(void *field, const char *value, struct error *err)
{
	struct view *view = field;

	return take_flag(&view->no_tasks, value, err) ?: check_tasks(view, err);
}

static int take_min_wait(void *field, const char *value, struct error *err)
{
	if (parse_duration(value, field))
		return 0;
	return fail_quantity(err, value, "--min-wait takes a time such as 500us or 10ms, not '%s'",
			     value);
}

static int check_sides(const struct view *view, struct error *err)
{
	if (view->user_only && view->kernel_only)
		return fail(err, "--user-only and --kernel-only exclude each other; give one");
	return 0;
}

static int take_user_only(void *field, const char *value, struct error *err)
{
	struct view *view = field;

	return take_flag(&view->user_only, value, err) ?: check_sides(view, err);
}

static int take_kernel_only(void *field, const char *value, struct error *err)
{
	struct view *view = field;

	return take_flag(&view->kernel_only, value, err) ?: check_sides(view, err);
}

static const char *const state_choices[] = { "running", "runnable", "throttled", "io",
					     "lock",	"sleep",    "stopped",	 "channel",
					     "select",	"task",	    NULL };

const struct option_spec sample_options[] = {
	{ "pid", 0, "LIST", .take = take_pids, .field = offsetof(struct view, pids),
	  .shares_line = true, .help = "" },
	{ "tid", 0, "LIST", .take = take_tids, .field = offsetof(struct view, tids),
	  .shares_line = true, .help = "" },
	{ "cpu", 0, "LIST", .take = take_cpus, .field = offsetof(struct view, cpus),
	  .help = "numbers and ranges: 1,4-7" },
	{ "thread", 0, "NAME", .take = take_thread,
	  .help = "threads of this name (a glob); may be repeated" },
	{ "tasks", 0, NULL, .take = take_only_tasks, .shares_line = true, .help = "" },
	{ "no-tasks", 0, NULL, .take = take_no_tasks,
	  .help = "parked goroutines and asyncio tasks alone, or threads alone" },
	{ "label", 0, "KEY=VALUE", .take = take_label,
	  .help = "with this label (a glob), of goroutines or of a recording" },
	{ "state", 0, "LIST", .take = take_states, .field = offsetof(struct view, states),
	  .choices = state_choices,
	  .help = "running, runnable, throttled, io, lock, sleep, stopped, and for tasks\n"
		  "channel, select, task; waiting is all from io on" },
	{ "min-wait", 0, "TIME", .take = take_min_wait, .field = offsetof(struct view, min_wait_ns),
	  .help = "leave out waits that are shorter" },
	{ "time", 0, "FROM,TO", .take = take_time,
	  .help = "seconds from the start, or times of day as in ISO 8601" },
	{ "focus", 0, "REGEX", .take = take_focus, .field = offsetof(struct view, focus),
	  .help = "stacks with a function that matches" },
	{ "ignore", 0, "REGEX", .take = take_ignore, .field = offsetof(struct view, ignore),
	  .help = "stacks without one" },
	{ "ignore-gc", 0, NULL, .take = take_flag, .field = offsetof(struct view, ignore_gc),
	  .help = "leave out garbage collection" },
	{ "latency", 0, NULL, .take = take_flag, .field = offsetof(struct view, latency),
	  .help = "weigh by what made the run long: threads that ran at once share the time" },
	{ "idle", 0, NULL, .take = take_flag, .field = offsetof(struct view, include_idle),
	  .help = "count idle threads and tasks in, which tables set aside" },
	{ 0 },
};

const struct option_spec frame_options[] = {
	{ "user-only", 0, NULL, .take = take_user_only, .shares_line = true, .help = "" },
	{ "kernel-only", 0, NULL, .take = take_kernel_only, .help = "one side of each stack" },
	{ "mine", 0, "GLOB", .take = take_mine,
	  .help = "charge all other code to the nearest frame whose source file,\n"
		  "folder or module matches; may be repeated" },
	{ "native", 0, NULL, .take = take_flag, .field = offsetof(struct view, native),
	  .help = "an interpreter's own frames too" },
	{ "lines", 0, NULL, .take = take_flag, .field = offsetof(struct view, lines),
	  .help = "name (file:line)" },
	{ "no-inline", 0, NULL, .take = take_flag, .field = offsetof(struct view, no_inline),
	  .help = "no frames for inlined calls" },
	{ "full-names", 0, NULL, .take = take_flag, .field = offsetof(struct view, full_names),
	  .help = "with parameters and template arguments" },
	{ "wakers", 0, NULL, .take = take_flag, .field = offsetof(struct view, wakers),
	  .help = "who ended each wait, which need not be its cause" },
	{ "causes", 0, NULL, .take = take_flag, .field = offsetof(struct view, causes),
	  .help = "each wait goes on into the stack of whoever held it up" },
	{ "objects", 0, NULL, .take = take_flag, .field = offsetof(struct view, objects),
	  .help = "the lock, file or socket that each wait was on" },
	{ 0 },
};
