// SPDX-License-Identifier: GPL-2.0-or-later
#include <hrsampler/interpreter.h>
#include <string.h>

#include "base/progress.h"
#include "base/text.h"
#include "base/units.h"
#include "cmd/commands.h"
#include "cmd/view_options.h"
#include "output/parked.h"
#include "output/report.h"
#include "profile/load.h"
#include "recording/account.h"

#define DEFAULT_ROWS 30
#define DEFAULT_MIN_PERCENT 0.5

/* Name, writer, content, whether it keeps events, and endings. One that holds another comes first. */
#define FOR_EACH_FORMAT(X)                                                                       \
	X("text", write_text, CONTENT_PROSE, false, ".txt", ".text")                             \
	X("tree", write_tree, CONTENT_PROSE, false, ".tree")                                     \
	X("split", write_split, CONTENT_PROSE, false, ".split")                                  \
	X("folded", write_folded, CONTENT_DATA, false, ".folded", ".collapsed")                  \
	X("svg", write_svg, CONTENT_DATA, false, ".svg")                                         \
	X("html", write_html, CONTENT_DATA, true, ".html", ".htm")                               \
	X("speedscope", write_speedscope, CONTENT_DATA, true, ".speedscope.json", ".speedscope") \
	X("pprof", write_pprof, CONTENT_BINARY, false, ".pprof", ".pb.gz", ".prof")              \
	X("firefox", write_firefox, CONTENT_DATA, true, ".firefox.json", ".firefox")             \
	X("perf-script", write_perf_script, CONTENT_DATA, true, ".perf", ".perf-script")         \
	X("json", write_json, CONTENT_DATA, false, ".json")

#define FORMAT(name, write, content, keeps_events, ...) \
	{ write, content, keeps_events, { __VA_ARGS__ } },
#define NAME(name, ...) name,

static const struct format {
	report_writer *write;
	enum content content;
	bool keeps_events;
	const char *endings[4];
} formats[] = { FOR_EACH_FORMAT(FORMAT) };
static const char *const format_names[] = { FOR_EACH_FORMAT(NAME) NULL };

struct request {
	ARRAY(const char *) inputs;
	const char *output;
	const struct format *format;
	report_writer *write;
	struct report_options options;
	struct view view;
	bool verbose, odd_ending;
};

static int parse_format(void *field, const char *text, struct error *err)
{
	struct request *request = field;
	int index = parse_choice("format", text, format_names, err);

	if (index < 0)
		return -1;
	request->format = &formats[index];
	return 0;
}

static const struct format *format_for(const char *path)
{
	for (size_t i = 0; path && i < ARRAY_SIZE(formats); i++) {
		for (const char *const *ending = formats[i].endings; *ending; ending++) {
			if (has_ending(path, *ending))
				return &formats[i];
		}
	}
	return NULL;
}

/* The first are in the order of enum grouping. */
static const char *const keys[] = { "function", "module", "thread", "pid",
				    "object",	"line",	  "total",  NULL };

static int parse_sort(void *field, const char *text, struct error *err)
{
	struct request *request = field;
	enum {
		LINE = BY_OBJECT + 1,
		TOTAL
	};
	static const char *const perf_keys[] = { "symbol", "dso", "comm", [LINE] = "srcline" };

	for (size_t i = 0; i < ARRAY_SIZE(perf_keys); i++) {
		if (perf_keys[i] && !strcmp(text, perf_keys[i]))
			text = keys[i];
	}

	int key = parse_choice("sort key", text, keys, err);

	request->verbose = true;
	request->view.objects |= key == BY_OBJECT;
	request->view.lines |= key == LINE;
	request->options.by_total |= key == TOTAL;
	if (key != TOTAL)
		request->options.grouping = key >= 0 && key < LINE ? key : BY_FUNCTION;
	return key < 0 ? -1 : 0;
}

static const char *const units[] = { "samples", "us", NULL };

static int parse_unit(void *field, const char *text, struct error *err)
{
	struct request *request = field;
	int unit = parse_choice("unit", text, units, err);

	request->options.unit = unit ? UNIT_US : UNIT_SAMPLES;
	return unit < 0 ? -1 : 0;
}

static int add_input(void *field, const char *value, struct error *err)
{
	struct request *request = field;

	(void)err;
	array_push(&request->inputs, value);
	return 0;
}

static int set_min_percent(void *field, const char *value, struct error *err)
{
	return parse_percent("--min-percent", value, field, err);
}

static int take_longest(void *field, const char *value, struct error *err)
{
	struct view *view = field;
	u64 count;

	if (!parse_count(value, &count) || !count)
		return fail(err, "--longest takes a number of waits, such as 10, not '%s'", value);
	view->longest = count;
	view->needs_causes = true;
	return 0;
}

static const struct option_spec options[] = {
	INPUT_OPTION(add_input, 0),
	{ "format", 'f', "FORMAT", .take = parse_format, .choices = format_names,
	  .help = "text, tree, json, folded, svg, html, speedscope, pprof, firefox,\n"
		  "perf-script or split (" HRS_RUNTIME_TITLES(
			  ", ") "); without it, OUT's ending decides" },
	OUTPUT_OPTION(offsetof(struct request, output)),
	{ "verbose", 'v', NULL, .take = take_flag, .field = offsetof(struct request, verbose),
	  .help = "all of text's tables, in place of one screen; --sort and --limit\n"
		  "imply it" },
	{ "sort", 's', "KEY", .take = parse_sort, .choices = keys,
	  .help = "rows by function, line, module, thread, pid, or the object of a wait;\n"
		  "total orders by total time" },
	{ "limit", 'n', "ROWS", .take = take_limit,
	  .field = offsetof(struct request, options.limit),
	  .help = "of a table; 0 for all (-v: 30, json: all)" },
	{ "longest", 0, "N", .take = take_longest, .field = offsetof(struct request, view),
	  .help = "the N longest waits, each with its place, object and cause: text, json" },
	{ "min-percent", 0, "P", .take = set_min_percent,
	  .field = offsetof(struct request, options.min_percent), .alias = "percent-limit",
	  .help = "of a tree's lines (0.5); also --percent-limit" },
	{ "inverted", 0, NULL, .take = take_flag,
	  .field = offsetof(struct request, options.inverted),
	  .help = "stacks from the leaf: tree, folded, svg, html" },
	{ "unit", 0, "samples|us", .take = parse_unit, .choices = units,
	  .help = "of folded weights (samples in cpu mode, us otherwise)" },
	{ "annotate", 0, NULL, .take = take_flag,
	  .field = offsetof(struct request, options.annotate),
	  .help = "_[k], _[j] and _[i] after folded frames" },
	{ "source-dir", 0, "DIR", .take = take_folder,
	  .field = offsetof(struct request, options.source_dir),
	  .help = "html: where the sources are now" },
	{ "no-source", 0, NULL, .take = take_flag,
	  .field = offsetof(struct request, options.no_source),
	  .help = "html: leave the text of source lines out" },
	STDIO_OPTION,
	{ 0 },
};

/* One screen has no place for what these options ask for. */
static bool wants_detail(const struct request *request)
{
	const struct view *view = &request->view;

	return request->verbose || request->options.limit != LIMIT_NOT_GIVEN || view->wakers ||
	       view->causes || view->objects || view->native || view->kernel_only;
}

static int parse(struct request *request, int argc, char **argv, struct error *err)
{
	int result = options_parse(&report_command, request, argc, argv, err);

	if (result)
		return result;
	while (optind < argc)
		array_push(&request->inputs, argv[optind++]);
	if (!request->inputs.count)
		array_push(&request->inputs, DEFAULT_RECORDING);
	if (!request->format)
		request->format = format_for(request->output);
	if (!request->format) {
		request->format = &formats[0];
		request->odd_ending =
			request->output && strchr(text_basename(request->output), '.');
	}
	request->write = request->format->write;
	if (request->write == write_text && !wants_detail(request))
		request->write = write_brief;
	if (request->view.longest && request->format->write == write_text)
		request->write = write_longest;
	else if (request->view.longest && request->write != write_json)
		return fail(err, "--longest lists waits as text or json; for other formats, "
				 "--min-wait keeps the long ones");
	request->view.tells_causes = request->format->write == write_text ||
				     request->write == write_json || request->write == write_html;
	request->view.keeps_others = request->write == write_brief || request->write == write_html;
	if (request->options.limit == LIMIT_NOT_GIVEN)
		request->options.limit =
			request->format->content == CONTENT_PROSE ? DEFAULT_ROWS : 0;
	request->view.keep_events = request->format->keeps_events;
	request->view.hides_addresses = !request->view.keep_events && request->write != write_pprof;
	request->view.keeps_tasks = request->format->content != CONTENT_PROSE &&
				    request->write != write_json &&
				    request->write != write_perf_script;
	return 0;
}

static int report(const struct request *request, struct error *err)
{
	struct loaded_profile loaded;
	const struct profile *profile = &loaded.profile;
	struct destination dest;

	if (destination_open(&dest, request->output,
			     output_access_like(request->inputs.items, request->inputs.count),
			     request->format->content, err))
		return -1;

	int result = profile_load(&loaded, request->inputs.items, request->inputs.count,
				  &request->view, err);

	if (!result) {
		const char *why_empty = account_why_empty(&profile->header, &profile->account);

		if (why_empty && !profile->traces.count &&
		    request->format->content != CONTENT_PROSE)
			notice("%s", why_empty);
		if (request->write == write_perf_script)
			notice_tasks_left_out(profile);
		progress_step("Writing");
		result = request->write(&dest, profile, &request->options, err);
	}
	loaded_profile_free(&loaded);
	return destination_close(&dest, result, err);
}

static int run_report(int argc, char **argv)
{
	struct request request = { .options = { .min_percent = DEFAULT_MIN_PERCENT,
						.limit = LIMIT_NOT_GIVEN } };
	struct error err;
	int parsed = parse(&request, argc, argv, &err), status = STATUS_DONE;

	if (parsed)
		status = parsed < 0 ? exit_with(STATUS_USAGE, &err) : STATUS_DONE;
	else if (report(&request, &err))
		status = exit_with(STATUS_FAILED, &err);
	else if (request.odd_ending)
		notice("the ending of %s names no format, so it holds text; -f chooses another",
		       request.output);
	view_free(&request.view);
	array_free(&request.inputs);
	return status;
}

const struct command report_command = {
	.name = "report",
	.summary = "Show where the time went, as a table, a flame graph or an export",
	.run = run_report,
	.usage = "hrsample report [-i FILE | FILE...] [-f FORMAT] [-o OUT] [OPTION...]",
	.description = "Shows where the time of a recording went. FILE is " DEFAULT_RECORDING
		       " unless named.",
	.groups = { { .options = options }, VIEW_GROUPS(struct request) },
	.help_column = 23,
	.examples = "hrsample report -o flame.html\n"
		    "hrsample report -f tree --focus malloc --inverted\n"
		    "hrsample report --thread 'worker*' --time 03:10:07,03:10:09 " DEFAULT_RECORDING
		    ".*",
};
