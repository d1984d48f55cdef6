// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/annotate.h"

#include "cmd/commands.h"
#include "cmd/view_options.h"
#include "profile/load.h"

static const char help[] =
	"Usage: hrsample annotate FUNCTION [-i FILE | FILE] [-o OUT] [OPTION...]\n\n"
	"Shows a function's time by source line and by instruction. FILE is " DEFAULT_RECORDING
	" unless named.\n\n"
	"  -i, --input FILE     the recording\n"
	"  -o, --output OUT     instead of standard output\n"
	"  --source-dir DIR     where the sources are now\n"
	"  --binary FILE        where the program or library is now\n"
	"  --stdio              changes nothing; for perf's users\n";

static const char examples[] = "\nExamples:\n"
			       "  hrsample annotate parse_line --source-dir src\n";

enum {
	OPTION_SOURCE_DIR = 256,
	OPTION_BINARY,
	OPTION_STDIO
};

static const struct option options[] = {
	{ "input", required_argument, NULL, 'i' },
	{ "output", required_argument, NULL, 'o' },
	{ "source-dir", required_argument, NULL, OPTION_SOURCE_DIR },
	{ "binary", required_argument, NULL, OPTION_BINARY },
	{ "stdio", no_argument, NULL, OPTION_STDIO },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

struct request {
	const char *function, *input, *output;
	struct annotate_options options;
	struct view view;
	bool help;
};

static int parse(struct request *request, int argc, char **argv, struct error *err)
{
	for (int option;
	     (option = next_view_option(argc, argv, "i:o:h", options, &request->view, err)) >= 0;) {
		if (option == '?')
			return -1;
		if (option == 'i')
			request->input = optarg;
		else if (option == 'o')
			request->output = optarg;
		else if (option == OPTION_SOURCE_DIR)
			request->options.source_dir = optarg;
		else if (option == OPTION_BINARY)
			request->options.binary = optarg;
		request->help |= option == 'h';
	}
	if (optind < argc)
		request->function = argv[optind++];
	if (!request->input)
		request->input = optind < argc ? argv[optind++] : DEFAULT_RECORDING;
	if (!request->help && (!request->function || optind < argc))
		return fail(err, "annotate takes one function, as hrsample report names it");
	return 0;
}

static int annotate(const struct request *request, struct error *err)
{
	struct annotations annotations = { 0 };
	struct loaded_profile loaded;
	struct sink sink;

	if (sink_open(&sink, request->output, output_access_like(&request->input, 1), CONTENT_PROSE,
		      err))
		return -1;

	int result = profile_load(&loaded, &request->input, 1, &request->view, err);

	if (!result)
		result = annotations_build(&annotations, &loaded.profile, request->function, err);
	array_for_each(annotation, &annotations) {
		fputs(annotation == annotations.items ? "" : "\n", sink.out);
		write_annotation(&sink, &loaded.profile, annotation, &request->options);
	}
	annotations_free(&annotations);
	loaded_profile_free(&loaded);
	return sink_close(&sink, result, err);
}

int cmd_annotate(int argc, char **argv)
{
	struct request request = { 0 };
	int status = STATUS_DONE;
	struct error err;

	if (parse(&request, argc, argv, &err))
		status = exit_with(STATUS_USAGE, &err);
	else if (request.help)
		printf("%s%s%s", help, view_options_help, examples);
	else if (annotate(&request, &err))
		status = exit_with(STATUS_FAILED, &err);
	view_free(&request.view);
	return status;
}
