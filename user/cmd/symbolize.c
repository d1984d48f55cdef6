// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output_file.h"
#include "base/units.h"
#include "cmd/commands.h"
#include "cmd/view_options.h"
#include "recording/reader.h"
#include "symbols/rename.h"

struct request {
	const char *input, *output;
	struct naming_options naming;
};

static const struct option_spec options[] = {
	INPUT_OPTION(take_text, offsetof(struct request, input)),
	{ "debug-dir", 0, "DIR", .take = naming_options_add_debug_dir,
	  .field = offsetof(struct request, naming),
	  .help = "look here too, besides /usr/lib/debug and $DEBUGINFOD_URLS" },
	{ "vmlinux", 'k', "FILE", .take = naming_options_set_vmlinux,
	  .field = offsetof(struct request, naming),
	  .help = "the kernel's image with debug information" },
	{ "output", 'o', "OUT", .take = take_text, .field = offsetof(struct request, output),
	  .help = "write here, and leave FILE as it is" },
	{ 0 },
};

static int parse(struct request *request, int argc, char **argv, struct error *err)
{
	int result = options_parse(&symbolize_command, request, argc, argv, err);

	if (result)
		return result;
	if (!request->input)
		request->input = optind < argc ? argv[optind++] : DEFAULT_RECORDING;
	if (!request->output)
		request->output = request->input;
	if (optind < argc)
		return fail(err, "symbolize takes one recording; run it once for each");
	if (!strcmp(request->input, "-") || !strcmp(request->output, "-"))
		return fail(err, "symbolize works on files, not on streams; give a file's name");
	return 0;
}

static bool is_being_recorded(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	bool locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;

	if (fd >= 0)
		close(fd);
	return locked;
}

static int write_named(struct reader *reader, const struct request *request, struct error *err)
{
	struct recording *recording = reader_recording(reader);
	struct stat input = { 0 }, old;
	struct output_file output;

	reader_skip_samples(reader);

	bool in_place = !stat(request->input, &input) && !stat(request->output, &old) &&
			input.st_dev == old.st_dev && input.st_ino == old.st_ino;

	if (is_being_recorded(request->output))
		return fail(err, "%s is still being recorded; wait, or name another file with -o",
			    request->output);
	/* The copy would lack what follows the damage, which someone may yet rescue. */
	if (in_place && recording->size < (u64)input.st_size)
		return fail(err,
			    "only a part of %s can be read; name a new file for that part with -o",
			    request->input);
	if (recording->warning)
		notice("%s", recording->warning);
	if (output_file_open(&output, request->output,
			     (struct output_access){ .mode = 0600, .keeps_earlier_mode = true },
			     err))
		return -1;
	output_file_guard(&output);

	struct rename_result result = rename_recording(recording, &request->naming);

	/* Under sudo, the recording stays its owner's. */
	if (output.draft && !geteuid() && fchown(output.fd, input.st_uid, input.st_gid))
		notice("%s could not be given to the owner of %s", request->output, request->input);
	if (reader_write_copy(reader, output.fd, err)) {
		output_file_close(&output);
		return -1;
	}
	if (output_file_commit(&output, err))
		return -1;
	fprintf(stderr,
		"Of %s frames, %s got a name, %s got lines, and %s still have no name. Wrote %s.\n",
		format_count(result.frames).text, format_count(result.named).text,
		format_count(result.improved).text, format_count(result.unnamed).text,
		request->output);
	return 0;
}

static int run_symbolize(int argc, char **argv)
{
	struct request request = { 0 };
	struct error err;
	int parsed = parse(&request, argc, argv, &err);

	if (parsed)
		return parsed < 0 ? exit_with(STATUS_USAGE, &err) : STATUS_DONE;

	struct reader *reader = reader_open(request.input, &err);

	if (!reader)
		return exit_with(STATUS_FAILED, &err);

	int result = write_named(reader, &request, &err);

	reader_close(reader);
	return result ? exit_with(STATUS_FAILED, &err) : STATUS_DONE;
}

const struct command symbolize_command = {
	.name = "symbolize",
	.summary = "Name a recording again, where the debug files are",
	.run = run_symbolize,
	.usage = "hrsample symbolize [FILE] [--debug-dir DIR]... [--vmlinux FILE] [-o OUT]",
	.description =
		"Names a recording again, from the programs and debug files that match its build ids.\n"
		"FILE is " DEFAULT_RECORDING " unless named. No frame loses a name that it has.",
	.groups = { { .options = options } },
	.help_column = 24,
	.aligns_long_options = true,
	.examples = "hrsample symbolize\n"
		    "hrsample symbolize server.data --debug-dir build -o named.data",
};
