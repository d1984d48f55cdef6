// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/annotate.h"

#include "cmd/commands.h"
#include "cmd/view_options.h"
#include "profile/load.h"

struct request {
	const char *function, *input, *output;
	struct annotate_options options;
	struct view view;
};

static const struct option_spec options[] = {
	INPUT_OPTION(take_text, offsetof(struct request, input)),
	OUTPUT_OPTION(offsetof(struct request, output)),
	{ "source-dir", 0, "DIR", .take = take_text,
	  .field = offsetof(struct request, options.source_dir),
	  .help = "where the sources are now" },
	{ "binary", 0, "FILE", .take = take_text, .field = offsetof(struct request, options.binary),
	  .help = "where the program or library is now" },
	STDIO_OPTION,
	{ 0 },
};

static int parse(struct request *request, int argc, char **argv, struct error *err)
{
	int result = options_parse(&annotate_command, request, argc, argv, err);

	if (result)
		return result;
	if (optind < argc)
		request->function = argv[optind++];
	if (!request->input)
		request->input = optind < argc ? argv[optind++] : DEFAULT_RECORDING;
	if (!request->function || optind < argc)
		return fail(err, "annotate takes one function, as hrsample report names it");
	return 0;
}

static int annotate(const struct request *request, struct error *err)
{
	struct annotations annotations = { 0 };
	struct loaded_profile loaded;
	struct destination dest;

	if (destination_open(&dest, request->output, output_access_like(&request->input, 1),
			     CONTENT_PROSE, err))
		return -1;

	int result = profile_load(&loaded, &request->input, 1, &request->view, err);

	if (!result)
		result = annotations_build(&annotations, &loaded.profile, request->function, err);
	array_for_each(annotation, &annotations) {
		fputs(annotation == annotations.items ? "" : "\n", dest.out);
		write_annotation(&dest, &loaded.profile, annotation, &request->options);
	}
	annotations_free(&annotations);
	loaded_profile_free(&loaded);
	return destination_close(&dest, result, err);
}

static int run_annotate(int argc, char **argv)
{
	struct request request = { 0 };
	struct error err;
	int parsed = parse(&request, argc, argv, &err), status = STATUS_DONE;

	if (parsed)
		status = parsed < 0 ? exit_with(STATUS_USAGE, &err) : STATUS_DONE;
	else if (annotate(&request, &err))
		status = exit_with(STATUS_FAILED, &err);
	view_free(&request.view);
	return status;
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "Show a function's time by source line and instruction",
	.run = run_annotate,
	.usage = "hrsample annotate FUNCTION [-i FILE | FILE] [-o OUT] [OPTION...]",
	.description =
		"Shows a function's time by source line and by instruction. FILE is " DEFAULT_RECORDING
		" unless named.",
	.groups = { { .options = options }, VIEW_GROUPS(struct request) },
	.help_column = 23,
	.examples = "hrsample annotate parse_line --source-dir src",
};
