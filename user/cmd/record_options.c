// SPDX-License-Identifier: GPL-2.0-or-later
#include "cmd/record_options.h"

#include <hrsampler/device.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/similar.h"
#include "base/units.h"
#include "recording/command_line.h"

#define SEPARATORS ", \t\r\n"

const char record_targets_help[] =
	"  -p, --pid PID[,PID...]   these processes and their descendants, old and new\n"
	"  -t, --tid TID[,TID...]   these threads alone\n"
	"  -a, --all-cpus           the whole system\n"
	"  -u, --user-threads-only  the whole system, but for kernel threads\n"
	"  -k, --kernel-threads-only\n"
	"      --cgroup NAME        a cgroup's path, a systemd unit, or the start of a container's id\n"
	"  [--] COMMAND...          from its first instruction, with all that it starts;\n"
	"                           beside another target, it only sets how long to record\n";

const char record_options_help[] =
	"  -F, --freq HZ            1 to the module's max_freq; default: its freq\n"
	"      --interval TIME      the same as a period: 10ms, 990us\n"
	"  -d, --duration TIME      300, 2.5, 500ms, 5m; default: until Ctrl-C or the target's exit\n"
	"      --mode MODE          cpu (default), wall (running and waiting) or offcpu (waiting)\n"
	"      --thread NAME        only threads of this name; * and ? match as in the shell\n"
	"      --no-inherit         leave out child processes\n"
	"  -C, --cpu LIST           only on these CPUs: 0,2-3\n"
	"      --max-depth N        user frames of a stack, up to 8192; default 2048\n"
	"      --no-jitter          sample at exact intervals\n"
	"      --max-overhead PCT   lower the rate as needed to cost less than this share\n"
	"      --unwind HOW         auto (default), copy, or check (do both and compare)\n"
	"      --as-root            under sudo, run COMMAND as root\n"
	"      --full-command       keep COMMAND's arguments in the recording; they may hold secrets\n"
	"      --debug-dir DIR      look for debug files here too\n"
	"      --vmlinux FILE       the kernel's debug file, for its lines and inlined frames\n"
	"      --no-dwarf           name functions only, without lines and inlined frames\n";

enum {
	OPTION_CGROUP = 1000,
	OPTION_INTERVAL,
	OPTION_MODE,
	OPTION_THREAD,
	OPTION_NO_INHERIT,
	OPTION_MAX_DEPTH,
	OPTION_NO_JITTER,
	OPTION_MAX_OVERHEAD,
	OPTION_UNWIND,
	OPTION_AS_ROOT,
	OPTION_FULL_COMMAND,
	OPTION_DEBUG_DIR,
	OPTION_VMLINUX,
	OPTION_NO_DWARF,
	OPTION_CALL_GRAPH,
};

static const struct option shared_longs[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "tid", required_argument, NULL, 't' },
	{ "all-cpus", no_argument, NULL, 'a' },
	{ "user-threads-only", no_argument, NULL, 'u' },
	{ "kernel-threads-only", no_argument, NULL, 'k' },
	{ "cgroup", required_argument, NULL, OPTION_CGROUP },
	{ "freq", required_argument, NULL, 'F' },
	{ "frequency", required_argument, NULL, 'F' },
	{ "interval", required_argument, NULL, OPTION_INTERVAL },
	{ "duration", required_argument, NULL, 'd' },
	{ "mode", required_argument, NULL, OPTION_MODE },
	{ "thread", required_argument, NULL, OPTION_THREAD },
	{ "no-inherit", no_argument, NULL, OPTION_NO_INHERIT },
	{ "cpu", required_argument, NULL, 'C' },
	{ "max-depth", required_argument, NULL, OPTION_MAX_DEPTH },
	{ "no-jitter", no_argument, NULL, OPTION_NO_JITTER },
	{ "max-overhead", required_argument, NULL, OPTION_MAX_OVERHEAD },
	{ "unwind", required_argument, NULL, OPTION_UNWIND },
	{ "as-root", no_argument, NULL, OPTION_AS_ROOT },
	{ "full-command", no_argument, NULL, OPTION_FULL_COMMAND },
	{ "debug-dir", required_argument, NULL, OPTION_DEBUG_DIR },
	{ "vmlinux", required_argument, NULL, OPTION_VMLINUX },
	{ "no-dwarf", no_argument, NULL, OPTION_NO_DWARF },
	{ "call-graph", required_argument, NULL, OPTION_CALL_GRAPH },
	{ "event", required_argument, NULL, 'e' },
	{ "help", no_argument, NULL, 'h' },
};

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

static int add_cpus(struct session_options *session, const char *text, struct error *err)
{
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

static int set_rate(struct session_options *session, const char *text, struct error *err)
{
	if (!parse_rate(text, &session->hz) || session->hz < 1)
		return fail_quantity(
			err, text,
			"'%s' is no rate that -F takes; give 1 Hz up to the module's max_freq, as in 997 or 4k",
			text);
	return 0;
}

static int set_interval(struct session_options *session, const char *text, struct error *err)
{
	u64 ns;

	if (!parse_duration(text, &ns) || !ns || ns > NS_PER_SEC)
		return fail_quantity(
			err, text,
			"'%s' is no period that --interval takes; give one of up to 1s, as in 10ms or 990us",
			text);
	session->hz = 1e9 / (double)ns;
	return 0;
}

static int set_duration(struct record_options *options, const char *text, struct error *err)
{
	if (!parse_duration(text, &options->duration_ns) || !options->duration_ns)
		return fail_quantity(
			err, text, "'%s' is no duration; give -d one such as 30, 2.5, 500ms or 5m",
			text);
	return 0;
}

static int set_max_overhead(struct session_options *session, const char *text, struct error *err)
{
	if (!parse_percentage(text, &session->max_overhead) ||
	    !(session->max_overhead > 0 && session->max_overhead <= 100))
		return fail_quantity(
			err, text,
			"'%s' is no share that --max-overhead takes; give a percentage above 0, as in 1 or 0.5%%",
			text);
	return 0;
}

_Static_assert(HIGHEST_MAX_DEPTH == HRS_MAX_USER_DEPTH, "reports name this limit");

static int set_max_depth(struct session_options *session, const char *text, struct error *err)
{
	u64 depth;

	if (!parse_count(text, &depth) || !depth || depth > HRS_MAX_USER_DEPTH)
		return fail(err, "'%s' is no depth that --max-depth takes; give 1 to %u", text,
			    HRS_MAX_USER_DEPTH);
	session->max_depth = depth;
	return 0;
}

/* Returns the index of one of three words, or -1. */
static int choose(const char *flag, const char *text, const char *const words[3], struct error *err)
{
	for (int i = 0; i < 3; i++) {
		if (!strcasecmp(text, words[i]))
			return i;
	}
	return fail(err, "%s has no choice '%s'; give %s, %s or %s", flag, text, words[0], words[1],
		    words[2]);
}

static int take_target(struct record_options *options, int option, const char *value,
		       struct error *err)
{
	switch (option) {
	case 'p':
		return set_target(options, TARGET_PROCESSES, "-p", err) ?:
			       add_ids(&options->session.ids, "-p", value, err);
	case 't':
		return set_target(options, TARGET_THREADS, "-t", err) ?:
			       add_ids(&options->session.ids, "-t", value, err);
	case 'a':
		return set_target(options, TARGET_SYSTEM, "-a", err);
	case 'u':
		return set_target(options, TARGET_USER_THREADS, "-u", err);
	case 'k':
		return set_target(options, TARGET_KERNEL_THREADS, "-k", err);
	default:
		if (options->session.cgroup || !*value)
			return fail(
				err,
				"--cgroup takes one name; for several cgroups, name their parent");
		options->session.cgroup = value;
		return set_target(options, TARGET_CGROUP, "--cgroup", err);
	}
}

static int take(struct record_options *options, int option, const char *value, struct error *err)
{
	struct session_options *session = &options->session;
	int choice;

	switch (option) {
	case 'F':
		return set_rate(session, value, err);
	case OPTION_INTERVAL:
		return set_interval(session, value, err);
	case 'd':
		return set_duration(options, value, err);
	case 'C':
		return add_cpus(session, value, err);
	case OPTION_MAX_DEPTH:
		return set_max_depth(session, value, err);
	case OPTION_MAX_OVERHEAD:
		return set_max_overhead(session, value, err);
	case OPTION_MODE:
		choice = choose("--mode", strcmp(value, "off-cpu") ? value : "offcpu",
				(const char *[]){ "cpu", "wall", "offcpu" }, err);
		session->mode = choice;
		return choice < 0 ? -1 : 0;
	case OPTION_UNWIND:
		choice =
			choose("--unwind", value, (const char *[]){ "auto", "copy", "check" }, err);
		session->unwind = choice;
		return choice < 0 ? -1 : 0;
	case OPTION_THREAD:
		if (session->thread_filter || !*value)
			return fail(err, "--thread takes one name; * and ? in it match several");
		session->thread_filter = value;
		return 0;
	case OPTION_NO_INHERIT:
		session->no_inherit = true;
		return 0;
	case OPTION_NO_JITTER:
		session->no_jitter = true;
		return 0;
	case OPTION_AS_ROOT:
		options->as_root = true;
		return 0;
	case OPTION_FULL_COMMAND:
		options->full_command = true;
		return 0;
	case OPTION_DEBUG_DIR:
		return naming_options_add_debug_dir(&session->naming, value, err);
	case OPTION_VMLINUX:
		return naming_options_set_vmlinux(&session->naming, value, err);
	case OPTION_NO_DWARF:
		session->naming.symbols_only = true;
		return 0;
	/* perf's, for those whose fingers type them. */
	case 'e':
		if (strcmp(value, "cpu-clock") != 0 && strcmp(value, "task-clock") != 0)
			return fail(
				err,
				"hrsample samples time, not the event '%s'; leave out -e, or use perf for it",
				value);
		return 0;
	case 'g':
	case OPTION_CALL_GRAPH:
		return 0;
	default:
		return take_target(options, option, value, err);
	}
}

static int explain_unknown(const char *command, char *word, const struct option *longs,
			   struct error *err)
{
	struct similar similar = { .typed = word + 2 };

	if (strncmp(word, "--", 2) != 0)
		return fail(err, "unknown option -%c; hrsample %s --help lists the options", optopt,
			    command);
	word[strcspn(word, "=")] = '\0';
	if (optopt)
		return fail(err, "%s takes no value; leave that out", word);
	for (; longs->name; longs++)
		similar_offer(&similar, longs->name);
	if (similar.count)
		return fail(err, "unknown option %s; did you mean --%s?", word, similar.names[0]);
	return fail(err, "unknown option %s; hrsample %s --help lists the options", word, command);
}

static bool is_number(const char *word)
{
	return *word && !word[strspn(word, "0123456789.,")];
}

/* What follows the options: a command, or as in bcc a lone number, which is the duration. */
static int take_rest(struct record_options *options, char **rest, const struct own_options *own,
		     struct error *err)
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
	    (options->session.has_cpus || (rest[0] && !own->target_is_optional)))
		options->session.target = TARGET_SYSTEM;
	if (!options->session.target && !own->target_is_optional)
		return fail(
			err,
			"there is nothing to record; give -p PID, -a for the whole system, or a command");
	return 0;
}

static int take_all(struct record_options *options, int argc, char **argv,
		    const struct own_options *own, const char *letters, const struct option *longs,
		    struct error *err)
{
	for (int option; (option = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
		bool is_own =
			option >= OWN_OPTION || (option < 128 && strchr(own->letters, option));

		if (option == 'h')
			return OPTIONS_ASK_FOR_HELP;
		if (option == ':')
			return fail(err, "%s needs a value; hrsample %s --help shows which",
				    argv[optind - 1], argv[0]);
		if (option == '?')
			return explain_unknown(argv[0], argv[optind - 1], longs, err);
		if (is_own ? own->take(own->context, option, optarg, err) :
			     take(options, option, optarg, err))
			return -1;
	}
	return take_rest(options, argv + optind, own, err);
}

int record_options_parse(struct record_options *options, int argc, char **argv,
			 const struct own_options *own, struct error *err)
{
	char *letters = xasprintf("+:p:t:aukF:d:C:e:gh%s", own->letters);
	ARRAY(struct option) longs = { 0 };
	int result;

	*options = (struct record_options){ .session.max_depth = DEFAULT_MAX_DEPTH };
	for (size_t i = 0; i < ARRAY_SIZE(shared_longs); i++)
		array_push(&longs, shared_longs[i]);
	for (const struct option *option = own->longs; option && option->name; option++)
		array_push(&longs, *option);
	array_push(&longs, (struct option){ 0 });

	optind = 0;
	result = take_all(options, argc, argv, own, letters, longs.items, err);
	if (!result)
		options->session.command_line = command_line_make(
			argv, argc, options->command ? options->command - argv : argc,
			options->full_command);
	array_free(&longs);
	free(letters);
	return result;
}

void record_options_free(struct record_options *options)
{
	array_free(&options->session.ids);
	free((char *)options->session.command_line);
}
