// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/similar.h"
#include "cmd/commands.h"

static void print_help(FILE *out)
{
	fputs("Usage: hrsample COMMAND [OPTION...]\n\n"
	      "Shows where programs run and wait, from samples that the hrsampler module takes.\n\n",
	      out);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-10s %s\n", (*command)->name, (*command)->summary);
	fputs("\nFor a start:\n"
	      "  sudo hrsample record -p PID -d 10\n"
	      "  hrsample report\n\n"
	      "hrsample COMMAND --help lists a command's options; --version gives the version.\n",
	      out);
}

static int run(int argc, char **argv)
{
	struct similar similar = { .typed = argv[0] };

	for (const struct command *const *command = commands; *command; command++) {
		if (!strcmp((*command)->name, argv[0]))
			return (*command)->run(argc, argv);
		similar_offer(&similar, (*command)->name);
	}
	if (similar_list(&similar))
		notice("unknown command '%s'; did you mean %s?", argv[0], similar.text);
	else
		notice("unknown command '%s'; hrsample --help lists the commands", argv[0]);
	return STATUS_USAGE;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_help(stderr);
		return STATUS_USAGE;
	}
	if (!strcmp(argv[1], "help") && argc > 2)
		return run(2, (char *[]){ argv[2], (char[]){ "--help" }, NULL });
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_help(stdout);
		return STATUS_DONE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V") ||
	    !strcmp(argv[1], "version")) {
		puts("hrsample " HRSAMPLE_VERSION);
		return STATUS_DONE;
	}
	return run(argc - 1, argv + 1);
}
