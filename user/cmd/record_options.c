// SPDX-License-Identifier: GPL-2.0-or-later
#include "cmd/record_options.h"

#include <getopt.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "recording/command_line.h"

#define SEPARATORS ", \t\r\n"

static bool is_system_wide(enum target_kind target)
{
	return target == TARGET_SYSTEM || target == TARGET_USER_THREADS ||
	       target == TARGET_KERNEL_THREADS;
}

static int set_target(struct record_options *options, enum target_kind target, const char *flag,
		      struct error *err)
{
	enum target_kind old = options->session.target;

	/* -a is what -u and -k narrow, and perf wants it beside --cgroup. */
	if (target == TARGET_SYSTEM && (is_system_wide(old) || old == TARGET_CGROUP))
		return 0;
	if (old && old != target &&
	    !(old == TARGET_SYSTEM && (is_system_wide(target) || target == TARGET_CGROUP)))
		return fail(err, "%s and %s exclude each other; give one of them",
			    options->target_flag, flag);
	options->session.target = target;
	options->target_flag = flag;
	return 0;
}

static bool is_listed(const struct pid_list *ids, u64 id)
{
	array_for_each(known, ids) {
		if (*known == id)
			return true;
	}
	return false;
}

static int add_ids(struct pid_list *ids, const char *flag, const char *text, struct error *err)
{
	char *copy = xstrdup(text), *rest, *word = strtok_r(copy, SEPARATORS, &rest);
	int result =
		word ? 0 :
		       fail(err,
			    "%s was given no id; if that came from pidof, no such program is running",
			    flag);

	for (u64 id; word && !result; word = strtok_r(NULL, SEPARATORS, &rest)) {
		if (!parse_count(word, &id) || !id || id > UINT32_MAX)
			result = fail(
				err,
				"%s takes numbers, and '%s' is no id; for a name, try %s \"$(pidof NAME)\"",
				flag, word, flag);
		else if (!is_listed(ids, id))
			array_push(ids, (u32)id);
	}
	free(copy);
	return result;
}

static int add_cpus(void *field, const char *text, struct error *err)
{
	struct session_options *session = field;
	char *copy = xstrdup(text), *rest, *word = strtok_r(copy, SEPARATORS, &rest);
	bool valid = word;

	for (u64 first, last; word && valid; word = strtok_r(NULL, SEPARATORS, &rest)) {
		char *dash = strchr(word, '-');

		if (dash)
			*dash = '\0';
		valid = parse_count(word, &first) && parse_count(dash ? dash + 1 : word, &last) &&
			first <= last && last < MAX_CPUS;
		for (; valid && first <= last; first++)
			session->cpus[first / 64] |= 1ULL << first % 64;
	}
	free(copy);
	session->has_cpus = true;
	return valid ? 0 : fail(err, "'%s' is no list of CPUs; give -C one such as 0,2-3", text);
}

static int set_rate(void *field, const char *text, struct error *err)
{
	struct session_options *session = field;

	if (!parse_rate(text, &session->hz) || session->hz < 1)
		return fail_quantity(
			err, text,
			"'%s' is no rate that -F takes; give 1 Hz up to the module's max_freq, as in 997 or 4k",
			text);
	return 0;
}

static int set_interval(void *field, const char *text, struct error *err)
{
	struct session_options *session = field;
	u64 ns;

	if (!parse_duration(text, &ns) || !ns || ns > NS_PER_SEC)
		return fail_quantity(
			err, text,
			"'%s' is no period that --interval takes; give one of up to 1s, as in 10ms or 990us",
			text);
	session->hz = 1e9 / (double)ns;
	return 0;
}

static int set_task_rate(void *field, const char *text, struct error *err)
{
	double *hz = field;

	if (!strcmp(text, "0"))
		*hz = 0;
	else if (!parse_rate(text, hz) || (*hz && *hz < 1) || *hz > HIGHEST_TASK_HZ)
		return fail_quantity(
			err, text,
			"'%s' is no rate that --task-freq takes; give 1 to %u Hz, or 0 for never",
			text, HIGHEST_TASK_HZ);
	return 0;
}

static int set_duration(void *field, const char *text, struct error *err)
{
	struct record_options *options = field;

	if (!parse_duration(text, &options->duration_ns) || !options->duration_ns)
		return fail_quantity(
			err, text, "'%s' is no duration; give -d one such as 30, 2.5, 500ms or 5m",
			text);
	return 0;
}

static int set_max_overhead(void *field, const char *text, struct error *err)
{
	struct session_options *session = field;

	if (!parse_percentage(text, &session->max_overhead) ||
	    !(session->max_overhead > 0 && session->max_overhead <= 100))
		return fail_quantity(
			err, text,
			"'%s' is no share that --max-overhead takes; give a percentage above 0, as in 1 or 0.5%%",
			text);
	return 0;
}

static int set_max_depth(void *field, const char *text, struct error *err)
{
	struct session_options *session = field;
	u64 depth;

	if (!parse_count(text, &depth) || !depth || depth > HIGHEST_MAX_DEPTH)
		return fail(err, "'%s' is no depth that --max-depth takes; give 1 to %u", text,
			    HIGHEST_MAX_DEPTH);
	session->max_depth = depth;
	return 0;
}

static int set_workers(void *field, const char *text, struct error *err)
{
	u64 count;

	if (!parse_count(text, &count) || !count || count > MAX_WORKERS)
		return fail(err, "'%s' is no number that --workers takes; give 1 to %u", text,
			    MAX_WORKERS);
	*(u32 *)field = count;
	return 0;
}

/* Returns the index of one of three words, or -1. */
static int choose(const char *flag, const char *text, const char *const *words, struct error *err)
{
	for (int i = 0; i < 3; i++) {
		if (!strcasecmp(text, words[i]))
			return i;
	}
	return fail(err, "%s has no choice '%s'; give %s, %s or %s", flag, text, words[0], words[1],
		    words[2]);
}

int take_target_pids(void *field, const char *value, struct error *err)
{
	struct record_options *options = field;

	return set_target(options, TARGET_PROCESSES, "-p", err) ?:
		       add_ids(&options->session.ids, "-p", value, err);
}

static int take_tids(void *field, const char *value, struct error *err)
{
	struct record_options *options = field;

	return set_target(options, TARGET_THREADS, "-t", err) ?:
		       add_ids(&options->session.ids, "-t", value, err);
}

static int take_system(void *field, const char *value, struct error *err)
{
	(void)value;
	return set_target(field, TARGET_SYSTEM, "-a", err);
}

static int take_user_threads(void *field, const char *value, struct error *err)
{
	(void)value;
	return set_target(field, TARGET_USER_THREADS, "-u", err);
}

static int take_kernel_threads(void *field, const char *value, struct error *err)
{
	(void)value;
	return set_target(field, TARGET_KERNEL_THREADS, "-k", err);
}

static int take_cgroup(void *field, const char *value, struct error *err)
{
	struct record_options *options = field;

	if (options->session.cgroup || !*value)
		return fail(err, "--cgroup takes one name; for several cgroups, name their parent");
	options->session.cgroup = value;
	return set_target(options, TARGET_CGROUP, "--cgroup", err);
}

static const char *const modes[] = { "cpu", "wall", "offcpu", NULL };
const char *const capture_choices[] = { "auto", "module", "perf", NULL };
static const char *const unwinders[] = { "auto", "copy", "check", NULL };

static int set_mode(void *field, const char *value, struct error *err)
{
	int choice = choose("--mode", strcmp(value, "off-cpu") ? value : "offcpu", modes, err);

	*(enum mode *)field = choice;
	return choice < 0 ? -1 : 0;
}

int take_capture(void *field, const char *value, struct error *err)
{
	int choice = choose("--capture", value, capture_choices, err);

	*(enum capture_choice *)field = choice;
	return choice < 0 ? -1 : 0;
}

static int set_unwind(void *field, const char *value, struct error *err)
{
	int choice = choose("--unwind", value, unwinders, err);

	*(enum unwind_choice *)field = choice;
	return choice < 0 ? -1 : 0;
}

static int set_thread_filter(void *field, const char *value, struct error *err)
{
	if (*(const char **)field || !*value)
		return fail(err, "--thread takes one name; * and ? in it match several");
	return take_text(field, value, err);
}

static int check_event(void *field, const char *value, struct error *err)
{
	(void)field;
	if (!strcmp(value, "cpu-clock") || !strcmp(value, "task-clock"))
		return 0;
	return fail(err,
		    "hrsample samples time, not the event '%s'; leave out -e, or use perf for it",
		    value);
}

const struct option_spec target_options[] = {
	{ "pid", 'p', "PID[,PID...]", .take = take_target_pids,
	  .help = "these processes and their descendants, old and new" },
	{ "tid", 't', "TID[,TID...]", .take = take_tids, .help = "these threads alone" },
	{ "all-cpus", 'a', NULL, .take = take_system, .help = "the whole system" },
	{ "user-threads-only", 'u', NULL, .take = take_user_threads,
	  .help = "the whole system, but for kernel threads" },
	{ "kernel-threads-only", 'k', NULL, .take = take_kernel_threads, .help = "" },
	{ "cgroup", 0, "NAME", .take = take_cgroup,
	  .help = "a cgroup's path, a systemd unit, or the start of a container's id" },
	{ .value = "[--] COMMAND...",
	  .help = "from its first instruction, with all that it starts;\n"
		  "beside another target, it only sets how long to record" },
	{ 0 },
};

const struct option_spec sampling_options[] = {
	{ "freq", 'F', "HZ", .take = set_rate, .field = offsetof(struct record_options, session),
	  .alias = "frequency", .help = "1 to the module's max_freq; default: its freq, or 4000" },
	{ "interval", 0, "TIME", .take = set_interval,
	  .field = offsetof(struct record_options, session),
	  .help = "the same as a period: 10ms, 990us" },
	{ "duration", 'd', "TIME", .take = set_duration,
	  .help = "300, 2.5, 500ms, 5m; default: until Ctrl-C or the target's exit" },
	{ "mode", 0, "MODE", .take = set_mode,
	  .field = offsetof(struct record_options, session.mode), .choices = modes,
	  .help = "cpu (default), wall (running and waiting) or offcpu (waiting)" },
	{ "capture", 0, "SOURCE", .take = take_capture,
	  .field = offsetof(struct record_options, session.capture), .choices = capture_choices,
	  .help = "auto (default: the module if it can be had), module or perf" },
	{ "thread", 0, "NAME", .take = set_thread_filter,
	  .field = offsetof(struct record_options, session.thread_filter),
	  .help = "only threads of this name; * and ? match as in the shell" },
	{ "no-inherit", 0, NULL, .take = take_flag,
	  .field = offsetof(struct record_options, session.no_inherit),
	  .help = "leave out child processes" },
	{ "cpu", 'C', "LIST", .take = add_cpus, .field = offsetof(struct record_options, session),
	  .help = "only on these CPUs: 0,2-3" },
	{ "max-depth", 0, "N", .take = set_max_depth,
	  .field = offsetof(struct record_options, session),
	  .help = "user frames of a stack, up to 8192; default 2048" },
	{ "no-jitter", 0, NULL, .take = take_flag,
	  .field = offsetof(struct record_options, session.no_jitter),
	  .help = "sample at exact intervals" },
	{ "max-overhead", 0, "PCT", .take = set_max_overhead,
	  .field = offsetof(struct record_options, session),
	  .help = "lower the rate as needed to cost less than this share" },
	{ "unwind", 0, "HOW", .take = set_unwind,
	  .field = offsetof(struct record_options, session.unwind), .choices = unwinders,
	  .help = "auto (default), copy, or check (do both and compare)" },
	{ "workers", 0, "N", .take = set_workers,
	  .field = offsetof(struct record_options, session.workers),
	  .help = "threads that unwind; default as many as the load needs" },
	{ "as-root", 0, NULL, .take = take_flag, .field = offsetof(struct record_options, as_root),
	  .help = "under sudo, run COMMAND as root" },
	{ "full-command", 0, NULL, .take = take_flag,
	  .field = offsetof(struct record_options, session.full_command),
	  .help = "keep COMMAND's arguments in the recording; they may hold secrets" },
	{ "debug-dir", 0, "DIR", .take = naming_options_add_debug_dir,
	  .field = offsetof(struct record_options, session.naming),
	  .help = "look for debug files here too" },
	{ "vmlinux", 0, "FILE", .take = naming_options_set_vmlinux,
	  .field = offsetof(struct record_options, session.naming),
	  .help = "the kernel's debug file, for its lines and inlined frames" },
	{ "no-dwarf", 0, NULL, .take = take_flag,
	  .field = offsetof(struct record_options, session.naming.symbols_only),
	  .help = "name functions only, without lines and inlined frames" },
	/* These are perf's, for those whose fingers type them. */
	{ "event", 'e', "EVENT", .take = check_event },
	{ "call-graph", 0, "HOW", .take = take_nothing },
	{ .letter = 'g', .take = take_nothing },
	{ 0 },
};

const struct option_spec task_options[] = {
	{ "task-freq", 0, "HZ", .take = set_task_rate,
	  .field = offsetof(struct record_options, session.task_hz),
	  .help = "how often wall and offcpu mode read parked goroutines and\n"
		  "asyncio tasks; default 100, and 0 for never" },
	{ 0 },
};

static bool is_number(const char *word)
{
	return *word && !word[strspn(word, "0123456789.,")];
}

/* What follows the options: a command, or as in bcc a lone number, which is the duration. */
static int take_rest(struct record_options *options, char **rest, struct error *err)
{
	if (rest[0] && !rest[1] && is_number(rest[0]) && !options->duration_ns) {
		if (options->session.ids.count && strtod(rest[0], NULL) >= 300 &&
		    procfs_status(strtoul(rest[0], NULL, 10), &(struct task_status){ 0 }))
			notice("taking %s as the duration in seconds; if it is another id, write %s \"ID ID\"",
			       rest[0], options->target_flag);
		if (set_duration(options, rest[0], err))
			return -1;
	} else if (rest[0] && is_number(rest[0]) && options->session.ids.count) {
		return fail(err,
			    "'%s' is no command; for several ids, write %s \"ID ID\" or %s ID,ID",
			    rest[0], options->target_flag, options->target_flag);
	} else if (rest[0]) {
		options->command = rest;
		options->session.command_name = basename(rest[0]);
		options->session.target = options->session.target ?: TARGET_COMMAND;
	}
	/* As in perf and bcc, CPUs or a duration alone mean all that runs there or then. */
	if (!options->session.target &&
	    (options->session.has_cpus || (rest[0] && !options->target_is_optional)))
		options->session.target = TARGET_SYSTEM;
	if (!options->session.target && !options->target_is_optional)
		return fail(
			err,
			"there is nothing to record; give -p PID, -a for the whole system, or a command");
	return 0;
}

int record_options_parse(const struct command *command, void *request,
			 struct record_options *options, int argc, char **argv, struct error *err)
{
	int result;

	options->session.max_depth = DEFAULT_MAX_DEPTH;
	result = options_parse(command, request, argc, argv, err) ?:
			 take_rest(options, argv + optind, err);
	if (!result)
		options->session.command_line = command_line_make(
			argv, argc, options->command ? options->command - argv : argc,
			options->session.full_command);
	return result;
}

void record_options_free(struct record_options *options)
{
	array_free(&options->session.ids);
	free((char *)options->session.command_line);
}
