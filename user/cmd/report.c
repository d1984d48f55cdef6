// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "base/progress.h"
#include "base/text.h"
#include "cmd/commands.h"
#include "cmd/view_options.h"
#include "output/report.h"
#include "profile/load.h"
#include "recording/account.h"

#define DEFAULT_ROWS 30
#define DEFAULT_MIN_PERCENT 0.5

static const char help[] =
	"Usage: hrsample report [-i FILE | FILE...] [-f FORMAT] [-o OUT] [OPTION...]\n\n"
	"Shows where the time of a recording went. FILE is " DEFAULT_RECORDING " unless named.\n\n"
	"  -i, --input FILE     the recording\n"
	"  -f, --format FORMAT  text, tree, json, folded, svg, html, speedscope, pprof, firefox,\n"
	"                       perf-script or split (Python, Ruby); without it, OUT's ending decides\n"
	"  -o, --output OUT     instead of standard output\n"
	"  -s, --sort KEY       rows by function, line, module or thread; total orders by total time\n"
	"  -n, --limit ROWS     of a table; 0 for all (text: 30, json: all)\n"
	"  --min-percent P      of a tree's lines (0.5); also --percent-limit\n"
	"  --inverted           stacks from the leaf: tree, folded, svg, html\n"
	"  --unit samples|us    of folded weights (samples in cpu mode, us otherwise)\n"
	"  --annotate           _[k], _[j] and _[i] after folded frames\n"
	"  --stdio              changes nothing; for perf's users\n";

static const char examples[] =
	"\nExamples:\n"
	"  hrsample report -o flame.html\n"
	"  hrsample report -f tree --focus malloc --inverted\n"
	"  hrsample report --thread 'worker*' --time 03:10:07,03:10:09 hrsample.data.*\n";

/* An ending that holds another comes before it. */
static const struct format {
	const char *name;
	report_writer *write;
	enum content content;
	bool keeps_events;
	const char *endings[4];
} formats[] = {
	{ "text", write_text, CONTENT_PROSE, false, { ".txt", ".text" } },
	{ "tree", write_tree, CONTENT_PROSE, false, { ".tree" } },
	{ "split", write_split, CONTENT_PROSE, false, { ".split" } },
	{ "folded", write_folded, CONTENT_DATA, false, { ".folded", ".collapsed" } },
	{ "svg", write_svg, CONTENT_DATA, false, { ".svg" } },
	{ "html", write_html, CONTENT_DATA, true, { ".html", ".htm" } },
	{ "speedscope",
	  write_speedscope,
	  CONTENT_DATA,
	  true,
	  { ".speedscope.json", ".speedscope" } },
	{ "pprof", write_pprof, CONTENT_BINARY, false, { ".pprof", ".pb.gz", ".prof" } },
	{ "firefox", write_firefox, CONTENT_DATA, true, { ".firefox.json", ".firefox" } },
	{ "perf-script", write_perf_script, CONTENT_DATA, true, { ".perf", ".perf-script" } },
	{ "json", write_json, CONTENT_DATA, false, { ".json" } },
};

struct request {
	ARRAY(const char *) inputs;
	const char *output;
	const struct format *format;
	struct report_options options;
	struct view view;
	bool has_limit, odd_ending, help;
};

enum {
	OPTION_UNIT = 256,
	OPTION_INVERTED,
	OPTION_ANNOTATE,
	OPTION_MIN_PERCENT,
	OPTION_STDIO,
};

static const struct option options[] = {
	{ "input", required_argument, NULL, 'i' },
	{ "format", required_argument, NULL, 'f' },
	{ "output", required_argument, NULL, 'o' },
	{ "sort", required_argument, NULL, 's' },
	{ "limit", required_argument, NULL, 'n' },
	{ "unit", required_argument, NULL, OPTION_UNIT },
	{ "inverted", no_argument, NULL, OPTION_INVERTED },
	{ "annotate", no_argument, NULL, OPTION_ANNOTATE },
	{ "min-percent", required_argument, NULL, OPTION_MIN_PERCENT },
	{ "percent-limit", required_argument, NULL, OPTION_MIN_PERCENT },
	{ "stdio", no_argument, NULL, OPTION_STDIO },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static int parse_format(struct request *request, const char *text, struct error *err)
{
	const char *names[ARRAY_SIZE(formats) + 1] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		names[i] = formats[i].name;

	int index = parse_choice("format", text, names, err);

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

static int parse_sort(struct request *request, const char *text, struct error *err)
{
	enum {
		FUNCTION,
		MODULE,
		THREAD,
		LINE,
		TOTAL
	};
	static const char *const keys[] = { "function", "module", "thread", "line", "total", NULL };
	static const char *const perf_keys[] = { "symbol", "dso", "comm", "srcline" };

	for (size_t i = 0; i < ARRAY_SIZE(perf_keys); i++) {
		if (!strcmp(text, perf_keys[i]))
			text = keys[i];
	}

	int key = parse_choice("sort key", text, keys, err);

	request->view.lines |= key == LINE;
	request->options.by_total |= key == TOTAL;
	if (key != TOTAL)
		request->options.grouping = key == MODULE ? BY_MODULE :
					    key == THREAD ? BY_THREAD :
							    BY_FUNCTION;
	return key < 0 ? -1 : 0;
}

static int parse_unit(struct request *request, const char *text, struct error *err)
{
	int unit = parse_choice("unit", text, (const char *[]){ "samples", "us", NULL }, err);

	request->options.unit = unit ? UNIT_US : UNIT_SAMPLES;
	return unit < 0 ? -1 : 0;
}

static int apply(struct request *request, int option, struct error *err)
{
	switch (option) {
	case 'i':
		array_push(&request->inputs, optarg);
		return 0;
	case 'o':
		request->output = optarg;
		return 0;
	case 'f':
		return parse_format(request, optarg, err);
	case 's':
		return parse_sort(request, optarg, err);
	case 'n':
		request->has_limit = true;
		return parse_limit(optarg, &request->options.limit, err);
	case OPTION_UNIT:
		return parse_unit(request, optarg, err);
	case OPTION_MIN_PERCENT:
		return parse_percent("--min-percent", optarg, &request->options.min_percent, err);
	default:
		request->options.inverted |= option == OPTION_INVERTED;
		request->options.annotate |= option == OPTION_ANNOTATE;
		request->help |= option == 'h';
		return option == '?' ? -1 : 0;
	}
}

static int parse(struct request *request, int argc, char **argv, struct error *err)
{
	for (int option; (option = next_view_option(argc, argv, "i:f:o:s:n:h", options,
						    &request->view, err)) >= 0;) {
		if (apply(request, option, err))
			return -1;
	}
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
	if (!request->has_limit && request->format->content == CONTENT_PROSE)
		request->options.limit = DEFAULT_ROWS;
	request->view.keep_events = request->format->keeps_events;
	return 0;
}

static int report(const struct request *request, struct error *err)
{
	struct loaded_profile loaded;
	const struct profile *profile = &loaded.profile;
	struct sink sink;

	if (sink_open(&sink, request->output,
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
		progress_step("Writing");
		result = request->format->write(&sink, profile, &request->options, err);
	}
	loaded_profile_free(&loaded);
	return sink_close(&sink, result, err);
}

int cmd_report(int argc, char **argv)
{
	struct request request = { .options.min_percent = DEFAULT_MIN_PERCENT };
	int status = STATUS_DONE;
	struct error err;

	if (parse(&request, argc, argv, &err))
		status = exit_with(STATUS_USAGE, &err);
	else if (request.help)
		printf("%s%s%s", help, view_options_help, examples);
	else if (report(&request, &err))
		status = exit_with(STATUS_FAILED, &err);
	else if (request.odd_ending)
		notice("the ending of %s names no format, so it holds text; -f chooses another",
		       request.output);
	view_free(&request.view);
	array_free(&request.inputs);
	return status;
}
