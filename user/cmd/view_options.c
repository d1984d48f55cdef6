// SPDX-License-Identifier: GPL-2.0-or-later
#include "cmd/view_options.h"

#include <stdio.h>
#include <string.h>

#include "base/progress.h"
#include "base/similar.h"
#include "base/units.h"

#define MAX_OPTIONS 64
#define WAITING_STATES                                                                           \
	(1U << STATE_IO_WAIT | 1U << STATE_LOCK_WAIT | 1U << STATE_SLEEP | 1U << STATE_STOPPED | \
	 1U << STATE_LOST_WAIT)

const char view_options_help[] =
	"Which samples:\n"
	"  --pid LIST, --tid LIST, --cpu LIST   numbers and ranges: 1,4-7\n"
	"  --thread NAME        threads of this name (a glob); may be repeated\n"
	"  --state LIST         running, runnable, throttled, io, lock, sleep, stopped; waiting is the\n"
	"                       last four\n"
	"  --min-wait TIME      leave out waits that are shorter\n"
	"  --time FROM,TO       seconds from the start, or times of day as in ISO 8601\n"
	"  --focus REGEX        stacks with a function that matches\n"
	"  --ignore REGEX       stacks without one\n"
	"  --ignore-gc          leave out garbage collection\n"
	"  --idle               count idle threads in, which tables set aside\n"
	"Which frames:\n"
	"  --user-only, --kernel-only   one side of each stack\n"
	"  --native             an interpreter's own frames too\n"
	"  --lines              name (file:line)\n"
	"  --no-inline          no frames for inlined calls\n"
	"  --full-names         with parameters and template arguments\n"
	"  --wakers             who ended each wait\n";

static const struct option view_options[] = {
	{ "pid", required_argument, NULL, VIEW_PID },
	{ "tid", required_argument, NULL, VIEW_TID },
	{ "thread", required_argument, NULL, VIEW_THREAD },
	{ "cpu", required_argument, NULL, VIEW_CPU },
	{ "state", required_argument, NULL, VIEW_STATE },
	{ "min-wait", required_argument, NULL, VIEW_MIN_WAIT },
	{ "time", required_argument, NULL, VIEW_TIME },
	{ "focus", required_argument, NULL, VIEW_FOCUS },
	{ "ignore", required_argument, NULL, VIEW_IGNORE },
	{ "ignore-gc", no_argument, NULL, VIEW_IGNORE_GC },
	{ "user-only", no_argument, NULL, VIEW_USER_ONLY },
	{ "kernel-only", no_argument, NULL, VIEW_KERNEL_ONLY },
	{ "native", no_argument, NULL, VIEW_NATIVE },
	{ "lines", no_argument, NULL, VIEW_LINES },
	{ "no-inline", no_argument, NULL, VIEW_NO_INLINE },
	{ "full-names", no_argument, NULL, VIEW_FULL_NAMES },
	{ "wakers", no_argument, NULL, VIEW_WAKERS },
	{ "idle", no_argument, NULL, VIEW_IDLE },
};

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

int parse_limit(const char *text, size_t *limit, struct error *err)
{
	u64 count;

	if (!parse_count(text, &count))
		return fail(err, "--limit takes a number of rows, or 0 for all, not '%s'", text);
	*limit = count;
	return 0;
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
	static const char *const names[] = { "running", "runnable",  "io",	"lock", "sleep",
					     "stopped", "throttled", "waiting", NULL };

	text += strspn(text, "[ ");
	text[strcspn(text, "]")] = 0;
	if (strlen(text) > 5 && has_ending(text, "wait"))
		text[strcspn(text, " -_wW")] = 0;

	int state = parse_choice("state", strcmp(text, "wait") ? text : "waiting", names, err);

	if (state < 0)
		return -1;
	*states |= !strcmp(names[state], "waiting") ? WAITING_STATES : 1U << state;
	return 0;
}

static int parse_states(const char *text, u32 *states, struct error *err)
{
	char *copy = xstrdup(text), *rest = copy;
	int result = 0;

	for (char *item; !result && (item = strsep(&rest, ","));)
		result = parse_state(item, states, err);
	free(copy);
	return result;
}

static int parse_time(const char *text, struct view *view, struct error *err)
{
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

static int set_flag(struct view *view, enum view_option option, struct error *err)
{
	view->ignore_gc |= option == VIEW_IGNORE_GC;
	view->user_only |= option == VIEW_USER_ONLY;
	view->kernel_only |= option == VIEW_KERNEL_ONLY;
	view->native |= option == VIEW_NATIVE;
	view->lines |= option == VIEW_LINES;
	view->no_inline |= option == VIEW_NO_INLINE;
	view->full_names |= option == VIEW_FULL_NAMES;
	view->wakers |= option == VIEW_WAKERS;
	view->include_idle |= option == VIEW_IDLE;
	if (view->user_only && view->kernel_only)
		return fail(err, "--user-only and --kernel-only exclude each other; give one");
	return 0;
}

static int apply(struct view *view, enum view_option option, const char *text, struct error *err)
{
	switch (option) {
	case VIEW_PID:
		return parse_numbers("--pid", text, &view->pids, err);
	case VIEW_TID:
		return parse_numbers("--tid", text, &view->tids, err);
	case VIEW_CPU:
		return parse_numbers("--cpu", text, &view->cpus, err);
	case VIEW_THREAD:
		array_push(&view->threads, text);
		return 0;
	case VIEW_STATE:
		return parse_states(text, &view->states, err);
	case VIEW_MIN_WAIT:
		if (parse_duration(text, &view->min_wait_ns))
			return 0;
		return fail_quantity(
			err, text, "--min-wait takes a time such as 500us or 10ms, not '%s'", text);
	case VIEW_TIME:
		return parse_time(text, view, err);
	case VIEW_FOCUS:
		return parse_pattern("--focus", text, &view->focus, err);
	case VIEW_IGNORE:
		return parse_pattern("--ignore", text, &view->ignore, err);
	default:
		return set_flag(view, option, err);
	}
}

static void explain_unknown(char **argv, const struct option *options, struct error *err)
{
	const char *word = argv[optind - 1];
	char *name = xstrdup(word + strspn(word, "-"));
	struct similar similar = { .typed = name };

	name[strcspn(name, "=")] = 0;
	for (; options->name; options++)
		similar_offer(&similar, options->name);
	if (optopt && strncmp(word, "--", 2) != 0)
		fail(err, "unknown option -%c; hrsample %s --help lists them", optopt, argv[0]);
	else if (similar.count && !strcmp(similar.names[0], name))
		fail(err, "--%s takes no value; leave it out", name);
	else if (similar.count)
		fail(err, "unknown option --%s; did you mean --%s?", name, similar.names[0]);
	else
		fail(err, "unknown option %s; hrsample %s --help lists them", word, argv[0]);
	free(name);
}

int next_view_option(int argc, char **argv, const char *letters, const struct option *own,
		     struct view *view, struct error *err)
{
	struct option options[MAX_OPTIONS] = { 0 };
	char quiet_letters[64];
	size_t count = 0;

	for (; own[count].name; count++)
		options[count] = own[count];
	if (view)
		memcpy(options + count, view_options, sizeof(view_options));
	snprintf(quiet_letters, sizeof(quiet_letters), "%s:%s", *letters == '-' ? "-" : "",
		 letters + (*letters == '-'));
	for (;;) {
		int option = getopt_long(argc, argv, quiet_letters, options, NULL);

		if (option == '?')
			explain_unknown(argv, options, err);
		if (option == ':')
			fail(err, "%s needs a value; hrsample %s --help says which",
			     argv[optind - 1], argv[0]);
		if (option < VIEW_PID || !view)
			return option == ':' ? '?' : option;
		if (apply(view, option, optarg, err))
			return '?';
	}
}

int exit_with(int status, const struct error *err)
{
	progress_stop();
	notice("%s", err->text);
	return status;
}
