/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* One table for each command gives its parsing, its --help, its man page and its completions. */

/* Stores an option's value, which is NULL for a flag. */
typedef int option_taker(void *field, const char *value, struct error *err);

option_taker take_flag; /* sets a bool */
option_taker take_text; /* sets a const char * */
option_taker take_nothing;

/* An array of these ends with one that has neither a name, a letter nor a value. */
struct option_spec {
	const char *name; /* without its dashes. An entry with only a value describes an operand. */
	char letter;
	const char *value; /* what the help calls it; NULL for a flag */
	/* NULL if a later group takes the option, and this entry only describes it. */
	option_taker *take;
	size_t field; /* the offset of what take() gets, within the group's structure */
	const char *help; /* NULL to leave it out of the help. Long ones hold their line breaks. */
	bool shares_line; /* the help lists it before the next option, whose text is for both */
	const char *alias; /* another name, which is accepted and not listed */
	const char *const *choices; /* the words to complete, up to a NULL */
};

/* Options that several commands share are a group of each. */
struct option_group {
	const char *heading; /* or NULL */
	const struct option_spec *options;
	size_t offset; /* of the structure that they fill, within the command's request */
	bool is_unlisted;
};

struct command {
	const char *name, *summary;
	/* Takes the arguments from the command's name on, and returns the exit status. */
	int (*run)(int argc, char **argv);

	const char *usage, *description;
	struct option_group groups[5]; /* up to one without options */
	const char *notes; /* a paragraph after the options, or NULL */
	const char *examples;
	int help_column; /* where an option's text starts */
	bool aligns_long_options; /* those without a letter are indented as if they had one */

	bool runs_a_program; /* the options end at the first operand */
	option_taker *take_operand; /* gets them among the options, in order; or NULL */
};

#define for_each_group(group, command) \
	for (const struct option_group *(group) = (command)->groups; (group)->options; (group)++)
#define for_each_option(option, group)                              \
	for (const struct option_spec *(option) = (group)->options; \
	     (option)->name || (option)->letter || (option)->value; (option)++)

#define OPTIONS_SHOWED_HELP 1

/*
 * Fills in the request, and leaves optind at the first operand. Returns 0, OPTIONS_SHOWED_HELP, or
 * -1 for wrong usage.
 */
int options_parse(const struct command *command, void *request, int argc, char **argv,
		  struct error *err);

void options_print_help(const struct command *command);
/* Prints "-o, --output OUT", and returns its length. */
int option_print_term(FILE *out, const struct option_spec *option);
