// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/info.h"

#include "cmd/commands.h"
#include "cmd/view_options.h"
#include "profile/load.h"

struct request {
	const char *path;
	bool as_json;
};

static const struct option_spec options[] = {
	INPUT_OPTION(take_text, offsetof(struct request, path)),
	{ "json", 0, NULL, .take = take_flag, .field = offsetof(struct request, as_json),
	  .help = "for scripts" },
	{ 0 },
};

static int info(const char *path, bool as_json, struct error *err)
{
	struct loaded_profile loaded;
	struct view view = { 0 };
	struct destination dest;

	if (destination_open(&dest, NULL, ACCESS_PRIVATE, as_json ? CONTENT_DATA : CONTENT_PROSE,
			     err))
		return -1;

	int result = profile_load(&loaded, &path, 1, &view, err);

	if (!result)
		(as_json ? write_info_json : write_info_text)(&dest, &loaded.profile);
	loaded_profile_free(&loaded);
	return destination_close(&dest, result, err);
}

static int run_info(int argc, char **argv)
{
	struct request request = { 0 };
	struct error err;
	int parsed = options_parse(&info_command, &request, argc, argv, &err);

	if (parsed)
		return parsed < 0 ? exit_with(STATUS_USAGE, &err) : STATUS_DONE;
	if (!request.path)
		request.path = optind < argc ? argv[optind++] : DEFAULT_RECORDING;
	if (optind < argc) {
		notice("info takes one recording; run it once for each");
		return STATUS_USAGE;
	}
	return info(request.path, request.as_json, &err) ? exit_with(STATUS_FAILED, &err) :
							   STATUS_DONE;
}

const struct command info_command = {
	.name = "info",
	.summary = "Show the target, host, mode, account and threads of a recording",
	.run = run_info,
	.usage = "hrsample info [--json] [-i FILE | FILE]",
	.description =
		"Shows a recording's target, host, mode, account and threads, and where stacks were cut.\nFILE is " DEFAULT_RECORDING
		" unless named.",
	.groups = { { .options = options } },
	.help_column = 23,
	.examples = "hrsample info --json | jq .account.lost_samples",
};
