// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/diff.h"

#include "base/progress.h"
#include "cmd/commands.h"
#include "cmd/view_options.h"
#include "profile/load.h"
#include "recording/account.h"

#define DEFAULT_ROWS 30

static const char help[] =
	"Usage: hrsample diff [A B] [-f FORMAT] [-o OUT] [OPTION...]\n"
	"       hrsample diff A... --vs B... [OPTION...]\n\n"
	"Shows what changed from recording A to B, which are " DEFAULT_RECORDING
	".old and " DEFAULT_RECORDING " unless named.\n\n"
	"  -f, --format FORMAT  text, json or svg; without it, OUT's ending decides\n"
	"  -o, --output OUT     instead of standard output\n"
	"  -n, --limit ROWS     0 for all (text: 30, json: all)\n"
	"  --per run|second     compare whole times, or time per second of recording; the default\n"
	"                       is run if each holds a command from start to exit\n"
	"  --normalize          compare shares\n"
	"  --fail-above P       exit with 3 if the total or a function grew, beyond its sampling\n"
	"                       error, by more than P% of A's total\n"
	"  --inverted           the flame graph from the leaves\n"
	"  --stdio              changes nothing; for perf's users\n";

static const char examples[] = "\nExamples:\n"
			       "  hrsample diff before.data after.data --fail-above 5\n"
			       "  hrsample diff monday/*.data --vs tuesday/*.data -o change.svg\n";

enum {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_SVG
};
enum {
	OPTION_PER = 256,
	OPTION_NORMALIZE,
	OPTION_FAIL_ABOVE,
	OPTION_INVERTED,
	OPTION_STDIO,
	OPTION_VS
};

static const struct option options[] = {
	{ "format", required_argument, NULL, 'f' },
	{ "output", required_argument, NULL, 'o' },
	{ "limit", required_argument, NULL, 'n' },
	{ "per", required_argument, NULL, OPTION_PER },
	{ "normalize", no_argument, NULL, OPTION_NORMALIZE },
	{ "fail-above", required_argument, NULL, OPTION_FAIL_ABOVE },
	{ "inverted", no_argument, NULL, OPTION_INVERTED },
	{ "vs", no_argument, NULL, OPTION_VS },
	{ "stdio", no_argument, NULL, OPTION_STDIO },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

/* A negative number is one that was not given. */
struct request {
	ARRAY(const char *) paths;
	size_t first_of_b; /* 0 without --vs */
	const char *output;
	int format, basis;
	double fail_above;
	struct report_options options;
	struct view view;
	bool has_limit, normalize, help;
};

static int apply(struct request *request, int option, struct error *err)
{
	switch (option) {
	case 1:
		array_push(&request->paths, optarg);
		return 0;
	case OPTION_VS:
		request->first_of_b = request->paths.count;
		return request->first_of_b ?
			       0 :
			       fail(err, "--vs stands between the recordings of A and of B");
	case 'o':
		request->output = optarg;
		return 0;
	case 'f':
		request->format =
			parse_choice("format of diff", optarg,
				     (const char *[]){ "text", "json", "svg", NULL }, err);
		return request->format < 0 ? -1 : 0;
	case 'n':
		request->has_limit = true;
		return parse_limit(optarg, &request->options.limit, err);
	case OPTION_PER:
		request->basis = parse_choice("--per", optarg,
					      (const char *[]){ "run", "second", NULL }, err);
		return request->basis < 0 ? -1 : 0;
	case OPTION_FAIL_ABOVE:
		return parse_percent("--fail-above", optarg, &request->fail_above, err);
	default:
		request->normalize |= option == OPTION_NORMALIZE;
		request->options.inverted |= option == OPTION_INVERTED;
		request->help |= option == 'h';
		return option == '?' ? -1 : 0;
	}
}

static int parse(struct request *request, int argc, char **argv, struct error *err)
{
	for (int option; (option = next_view_option(argc, argv, "-f:o:n:h", options, &request->view,
						    err)) >= 0;) {
		if (apply(request, option, err))
			return -1;
	}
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

	if (request->format < 0 && has_ending(output, ".html"))
		return fail(err, "diff has no html; name a file that ends in .svg");
	if (request->format < 0)
		request->format = has_ending(output, ".svg")  ? FORMAT_SVG :
				  has_ending(output, ".json") ? FORMAT_JSON :
								FORMAT_TEXT;
	if (!request->has_limit && request->format == FORMAT_TEXT)
		request->options.limit = DEFAULT_ROWS;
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

static int diff(const struct request *request)
{
	static diff_writer *const writers[] = { write_diff_text, write_diff_json, write_diff_svg };
	struct loaded_profile loaded[2] = { 0 };
	const struct profile *before = &loaded[0].profile, *after = &loaded[1].profile;
	struct comparison comparison = { 0 };
	int status = STATUS_DONE;
	struct error err;
	struct sink sink;

	if (sink_open(&sink, request->output,
		      output_access_like(request->paths.items, request->paths.count),
		      request->format ? CONTENT_DATA : CONTENT_PROSE, &err))
		return exit_with(STATUS_FAILED, &err);

	int result = load(request, loaded, &err);

	if (!result) {
		progress_step("Comparing");
		comparison_build(&comparison, before, after,
				 request->basis < 0 ? basis_for(before, after) :
						      (enum basis)request->basis);
		result = writers[request->format](&sink, &comparison, &request->options, &err);
	}
	if (sink_close(&sink, result, &err))
		status = exit_with(STATUS_FAILED, &err);
	else if (request->fail_above >= 0 &&
		 find_regression(&comparison, request->fail_above, &err))
		status = exit_with(STATUS_REGRESSION, &err);
	comparison_free(&comparison);
	loaded_profile_free(&loaded[0]);
	loaded_profile_free(&loaded[1]);
	return status;
}

int cmd_diff(int argc, char **argv)
{
	struct request request = {
		.format = -1,
		.basis = -1,
		.fail_above = -1,
		.view.include_idle = true, /* a thread may be idle in one and not in the other */
	};
	int status = STATUS_DONE;
	struct error err;

	if (parse(&request, argc, argv, &err))
		status = exit_with(STATUS_USAGE, &err);
	else if (request.help)
		printf("%s%s%s", help, view_options_help, examples);
	else
		status = diff(&request);
	view_free(&request.view);
	array_free(&request.paths);
	return status;
}
