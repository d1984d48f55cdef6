// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/info.h"

#include "cmd/commands.h"
#include "cmd/view_options.h"
#include "profile/load.h"

static const char help[] =
	"Usage: hrsample info [--json] [-i FILE | FILE]\n\n"
	"Shows a recording's target, host, mode, account and threads. FILE is " DEFAULT_RECORDING
	" unless named.\n\n"
	"  -i, --input FILE     the recording\n"
	"  --json               for scripts\n"
	"\nExamples:\n"
	"  hrsample info --json | jq .account.lost_samples\n";

static const struct option options[] = {
	{ "input", required_argument, NULL, 'i' },
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static int info(const char *path, bool as_json, struct error *err)
{
	struct loaded_profile loaded;
	struct view view = { 0 };
	struct sink sink;

	if (sink_open(&sink, NULL, ACCESS_PRIVATE, as_json ? CONTENT_DATA : CONTENT_PROSE, err))
		return -1;

	int result = profile_load(&loaded, &path, 1, &view, err);

	if (!result)
		(as_json ? write_info_json : write_info_text)(&sink, &loaded.profile);
	loaded_profile_free(&loaded);
	return sink_close(&sink, result, err);
}

int cmd_info(int argc, char **argv)
{
	const char *path = NULL;
	bool as_json = false;
	struct error err;

	for (int option;
	     (option = next_view_option(argc, argv, "i:h", options, NULL, &err)) >= 0;) {
		if (option == '?')
			return exit_with(STATUS_USAGE, &err);
		if (option == 'h') {
			fputs(help, stdout);
			return STATUS_DONE;
		}
		path = option == 'i' ? optarg : path;
		as_json |= option == 'j';
	}
	if (!path)
		path = optind < argc ? argv[optind++] : DEFAULT_RECORDING;
	if (optind < argc) {
		notice("info takes one recording; run it once for each");
		return STATUS_USAGE;
	}
	return info(path, as_json, &err) ? exit_with(STATUS_FAILED, &err) : STATUS_DONE;
}
