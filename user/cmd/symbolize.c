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

static const char help[] =
	"Usage: hrsample symbolize [FILE] [--debug-dir DIR]... [--vmlinux FILE] [-o OUT]\n\n"
	"Names a recording again, from the programs and debug files that match its build ids.\n"
	"FILE is " DEFAULT_RECORDING " unless named. No frame loses a name that it has.\n\n"
	"  -i, --input FILE      the recording\n"
	"      --debug-dir DIR   look here too, besides /usr/lib/debug and $DEBUGINFOD_URLS\n"
	"  -k, --vmlinux FILE    the kernel's image with debug information\n"
	"  -o, --output OUT      write here, and leave FILE as it is\n\n"
	"Examples:\n"
	"  hrsample symbolize\n"
	"  hrsample symbolize server.data --debug-dir build -o named.data\n";

static const struct option options[] = {
	{ "input", required_argument, NULL, 'i' },
	{ "output", required_argument, NULL, 'o' },
	{ "debug-dir", required_argument, NULL, 'D' },
	{ "vmlinux", required_argument, NULL, 'k' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

struct request {
	const char *input, *output;
	struct naming_options naming;
	bool wants_help;
};

static int parse(int argc, char **argv, struct request *request, struct error *err)
{
	for (int option;
	     (option = next_view_option(argc, argv, "i:o:k:h", options, NULL, err)) >= 0;) {
		if (option == '?' ||
		    (option == 'D' &&
		     naming_options_add_debug_dir(&request->naming, optarg, err)) ||
		    (option == 'k' && naming_options_set_vmlinux(&request->naming, optarg, err)))
			return -1;
		request->input = option == 'i' ? optarg : request->input;
		request->output = option == 'o' ? optarg : request->output;
		request->wants_help |= option == 'h';
	}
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

int cmd_symbolize(int argc, char **argv)
{
	struct request request = { 0 };
	struct error err;

	if (parse(argc, argv, &request, &err))
		return exit_with(STATUS_USAGE, &err);
	if (request.wants_help) {
		fputs(help, stdout);
		return STATUS_DONE;
	}

	struct reader *reader = reader_open(request.input, &err);

	if (!reader)
		return exit_with(STATUS_FAILED, &err);

	int result = write_named(reader, &request, &err);

	reader_close(reader);
	return result ? exit_with(STATUS_FAILED, &err) : STATUS_DONE;
}
