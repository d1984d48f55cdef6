// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/diff.h"

#include "base/progress.h"
#include "cmd/commands.h"
#include "cmd/view_options.h"
#include "output/parked.h"
#include "profile/load.h"
#include "recording/account.h"

#define DEFAULT_ROWS 30

enum {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_SVG,
	FORMAT_HTML
};

static const char *const formats[] = { "text", "json", "svg", "html", NULL };
static const char *const bases[] = { "run", "second", NULL };

/* A negative number is one that was not given. */
struct request {
	ARRAY(const char *) paths;
	size_t first_of_b; /* 0 without --vs */
	const char *output;
	int format, basis;
	double fail_above;
	struct report_options options;
	struct view view;
	bool normalize;
};

static int add_path(void *field, const char *value, struct error *err)
{
	struct request *request = field;

	(void)err;
	array_push(&request->paths, value);
	return 0;
}

static int begin_b(void *field, const char *value, struct error *err)
{
	struct request *request = field;

	(void)value;
	request->first_of_b = request->paths.count;
	return request->first_of_b ? 0 :
				     fail(err, "--vs stands between the recordings of A and of B");
}

static int set_format(void *field, const char *value, struct error *err)
{
	int *format = field;

	*format = parse_choice("format of diff", value, formats, err);
	return *format < 0 ? -1 : 0;
}

static int set_basis(void *field, const char *value, struct error *err)
{
	int *basis = field;

	*basis = parse_choice("--per", value, bases, err);
	return *basis < 0 ? -1 : 0;
}

static int set_fail_above(void *field, const char *value, struct error *err)
{
	return parse_percent("--fail-above", value, field, err);
}

static const struct option_spec options[] = {
	{ "format", 'f', "FORMAT", .take = set_format, .field = offsetof(struct request, format),
	  .choices = formats, .help = "text, json, svg or html; without it, OUT's ending decides" },
	OUTPUT_OPTION(offsetof(struct request, output)),
	{ "limit", 'n', "ROWS", .take = take_limit,
	  .field = offsetof(struct request, options.limit),
	  .help = "0 for all (text: 30, json: all)" },
	{ "per", 0, "run|second", .take = set_basis, .field = offsetof(struct request, basis),
	  .choices = bases,
	  .help = "compare whole times, or time per second of recording; the default\n"
		  "is run if each holds a command from start to exit" },
	{ "normalize", 0, NULL, .take = take_flag, .field = offsetof(struct request, normalize),
	  .help = "compare shares" },
	{ "fail-above", 0, "P", .take = set_fail_above,
	  .field = offsetof(struct request, fail_above),
	  .help = "exit with 3 if the total or a function grew, beyond its sampling\n"
		  "error, by more than P% of A's total" },
	{ "inverted", 0, NULL, .take = take_flag,
	  .field = offsetof(struct request, options.inverted),
	  .help = "the flame graph from the leaves" },
	{ "vs", 0, NULL, .take = begin_b },
	STDIO_OPTION,
	{ 0 },
};

static int parse(struct request *request, int argc, char **argv, struct error *err)
{
	int result = options_parse(&diff_command, request, argc, argv, err);

	if (result)
		return result;
	while (optind < argc)
		array_push(&request->paths, argv[optind++]);
	if (!request->paths.count) {
		array_push(&request->paths, DEFAULT_RECORDING ".old");
		array_push(&request->paths, DEFAULT_RECORDING);
	}
	if (!request->first_of_b && request->paths.count == 2)
		request->first_of_b = 1;
	if (!request->first_of_b || request->first_of_b == request->paths.count)
		return fail(
			err,
			"diff takes two recordings, before and after, or several with --vs between");
	if (request->normalize && request->basis >= 0)
		return fail(err, "--normalize and --per exclude each other; give one");
	if (request->normalize)
		request->basis = BASIS_SHARE;

	const char *output = request->output ? request->output : "";

	if (request->format < 0 && (has_ending(output, ".html") || has_ending(output, ".htm")))
		request->format = FORMAT_HTML;
	if (request->format < 0)
		request->format = has_ending(output, ".svg")  ? FORMAT_SVG :
				  has_ending(output, ".json") ? FORMAT_JSON :
								FORMAT_TEXT;
	request->view.keep_events = request->view.keeps_others = request->format == FORMAT_HTML;
	if (request->options.limit == LIMIT_NOT_GIVEN)
		request->options.limit = request->format == FORMAT_TEXT ? DEFAULT_ROWS : 0;
	return 0;
}

static int load(const struct request *request, struct loaded_profile loaded[2], struct error *err)
{
	const struct profile *before = &loaded[0].profile, *after = &loaded[1].profile;
	const char *const *paths[] = { request->paths.items,
				       request->paths.items + request->first_of_b };
	size_t counts[] = { request->first_of_b, request->paths.count - request->first_of_b };

	if (profile_load_pair(loaded, paths, counts, &request->view, err))
		return -1;
	for (u32 side = 0; side < 2; side++) {
		if (!loaded[side].profile.total.ns)
			return fail(err, "%s has no samples to compare; hrsample info says why",
				    *paths[side]);
	}
	if (before->has_only_tasks != after->has_only_tasks)
		return fail(
			err,
			"the filters leave threads of one side alone; add --tasks or --no-tasks");
	if (before->header.mode != after->header.mode)
		return fail(err, "%s is in %s mode and %s in %s mode; record both with one --mode",
			    *paths[0], mode_name(before->header.mode), *paths[1],
			    mode_name(after->header.mode));
	return 0;
}

/* A function's own time comes first, since its callers grow with it. */
static bool find_regression(const struct comparison *comparison, double limit, struct error *found)
{
	const char *name = NULL;
	double worst = limit;

	for (u32 with_calls = 0; with_calls < 2 && !name; with_calls++) {
		if (with_calls && change_excess_percent(comparison, &comparison->total) > limit) {
			worst = change_excess_percent(comparison, &comparison->total);
			name = "the total";
			break;
		}
		array_for_each(row, &comparison->rows) {
			double excess = change_excess_percent(
				comparison, with_calls ? &row->total_change : &row->self_change);

			if (excess > worst) {
				worst = excess;
				name = row->name;
			}
		}
	}
	if (name)
		fail(found,
		     "%.200s grew by %.1f%% of A's total beyond its error; --fail-above is %g",
		     name, worst, limit);
	return name;
}

/* Threads are compared with threads, and tasks with tasks. */
static void compare(const struct request *request, const struct profile *before,
		    const struct profile *after, struct comparison *comparison,
		    struct comparison *of_tasks)
{
	enum basis basis =
		request->basis < 0 ? basis_for(before, after) : (enum basis)request->basis;

	comparison_build(comparison, before, after, basis);
	if (before->has_only_tasks || !before->parked || !after->parked)
		return;
	if (request->format == FORMAT_SVG || request->format == FORMAT_HTML) {
		notice_tasks_left_out(after);
		return;
	}
	comparison_build(of_tasks, before->parked, after->parked, basis);
	comparison->of_tasks = of_tasks;
}

static int diff(const struct request *request)
{
	static diff_writer *const writers[] = { write_diff_text, write_diff_json, write_diff_svg,
						write_diff_html };
	struct loaded_profile loaded[2] = { 0 };
	struct comparison comparison = { 0 }, of_tasks = { 0 };
	int status = STATUS_DONE;
	struct error err;
	struct destination dest;

	if (destination_open(&dest, request->output,
			     output_access_like(request->paths.items, request->paths.count),
			     request->format ? CONTENT_DATA : CONTENT_PROSE, &err))
		return exit_with(STATUS_FAILED, &err);

	int result = load(request, loaded, &err);

	if (!result) {
		progress_step("Comparing");
		compare(request, &loaded[0].profile, &loaded[1].profile, &comparison, &of_tasks);
		result = writers[request->format](&dest, &comparison, &request->options, &err);
	}
	if (destination_close(&dest, result, &err))
		status = exit_with(STATUS_FAILED, &err);
	else if (request->fail_above >= 0 &&
		 find_regression(&comparison, request->fail_above, &err))
		status = exit_with(STATUS_REGRESSION, &err);
	comparison_free(&comparison);
	comparison_free(&of_tasks);
	loaded_profile_free(&loaded[0]);
	loaded_profile_free(&loaded[1]);
	return status;
}

static int run_diff(int argc, char **argv)
{
	struct request request = {
		.format = -1,
		.basis = -1,
		.fail_above = -1,
		.options.limit = LIMIT_NOT_GIVEN,
		.view.include_idle = true, /* a thread may be idle in one and not in the other */
	};
	struct error err;
	int parsed = parse(&request, argc, argv, &err), status = STATUS_DONE;

	if (parsed)
		status = parsed < 0 ? exit_with(STATUS_USAGE, &err) : STATUS_DONE;
	else
		status = diff(&request);
	view_free(&request.view);
	array_free(&request.paths);
	return status;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "Show what changed between two recordings",
	.run = run_diff,
	.usage = "hrsample diff [A B] [-f FORMAT] [-o OUT] [OPTION...]\n"
		 "hrsample diff A... --vs B... [OPTION...]",
	.description = "Shows what changed from recording A to B, which are " DEFAULT_RECORDING
		       ".old and " DEFAULT_RECORDING " unless named.",
	.groups = { { .options = options }, VIEW_GROUPS(struct request) },
	.help_column = 23,
	.take_operand = add_path,
	.examples = "hrsample diff before.data after.data --fail-above 5\n"
		    "hrsample diff monday/*.data --vs tuesday/*.data -o change.html",
};
