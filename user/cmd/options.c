// SPDX-License-Identifier: GPL-2.0-or-later
#include "cmd/options.h"

#include <getopt.h>

#include "base/array.h"
#include "base/similar.h"

/* getopt_long() returns this plus an option's index, or else its letter. */
#define FIRST_INDEX 256
#define OPERAND 1

struct parser {
	const struct command *command;
	ARRAY(struct bound_option {
		const struct option_spec *spec;
		void *field;
	})
	options;
	ARRAY(struct option) longs;
	ARRAY(char) letters;
};

int take_flag(void *field, const char *value, struct error *err)
{
	*(bool *)field = true;
	return take_nothing(field, value, err);
}

int take_text(void *field, const char *value, struct error *err)
{
	*(const char **)field = value;
	return take_nothing(field, value, err);
}

int take_nothing(void *field, const char *value, struct error *err)
{
	(void)field;
	(void)value;
	(void)err;
	return 0;
}

static void add_option(struct parser *parser, const struct option_spec *spec, void *field)
{
	int code = FIRST_INDEX + (int)parser->options.count;
	int has_value = spec->value ? required_argument : no_argument;

	array_push(&parser->options, (struct bound_option){ spec, field });
	if (spec->name)
		array_push(&parser->longs, (struct option){ spec->name, has_value, NULL, code });
	if (spec->alias)
		array_push(&parser->longs, (struct option){ spec->alias, has_value, NULL, code });
	if (spec->letter)
		array_push(&parser->letters, spec->letter);
	if (spec->letter && spec->value)
		array_push(&parser->letters, ':');
}

static void prepare(struct parser *parser, void *request)
{
	const struct command *command = parser->command;

	if (command->runs_a_program || command->take_operand)
		array_push(&parser->letters, command->runs_a_program ? '+' : '-');
	array_push(&parser->letters, ':');
	for_each_group(group, command) {
		for_each_option(spec, group) {
			if (spec->take)
				add_option(parser, spec,
					   (char *)request + group->offset + spec->field);
		}
	}
	array_push(&parser->longs, (struct option){ "help", no_argument, NULL, 'h' });
	array_push(&parser->longs, (struct option){ 0 });
	array_push(&parser->letters, 'h');
	array_push(&parser->letters, '\0');
}

static int explain_unknown(const struct parser *parser, char *word, struct error *err)
{
	const char *name = parser->command->name;
	bool records = parser->command->runs_a_program;
	const char *list = records ? "lists the options" : "lists them";
	struct similar similar = { .typed = word + 2 };

	if (strncmp(word, "--", 2) != 0)
		return fail(err, "unknown option -%c; hrsample %s --help %s", optopt, name, list);
	word[strcspn(word, "=")] = '\0';
	if (optopt)
		return fail(err, "%s takes no value; leave %s out", word, records ? "that" : "it");
	for (const struct option *option = parser->longs.items; option->name; option++)
		similar_offer(&similar, option->name);
	if (similar.count)
		return fail(err, "unknown option %s; did you mean --%s?", word, similar.names[0]);
	return fail(err, "unknown option %s; hrsample %s --help %s", word, name, list);
}

static int take(const struct parser *parser, int code, void *request, char *word, struct error *err)
{
	const struct command *command = parser->command;

	if (code == 'h') {
		options_print_help(command);
		return OPTIONS_SHOWED_HELP;
	}
	if (code == OPERAND && command->take_operand)
		return command->take_operand(request, optarg, err);
	if (code == ':')
		return fail(err, "%s needs a value; hrsample %s --help %s which", word,
			    command->name, command->runs_a_program ? "shows" : "says");
	array_for_each(option, &parser->options) {
		if (code == option->spec->letter ||
		    code - FIRST_INDEX == option - parser->options.items)
			return option->spec->take(option->field, optarg, err);
	}
	return explain_unknown(parser, word, err);
}

int options_parse(const struct command *command, void *request, int argc, char **argv,
		  struct error *err)
{
	struct parser parser = { .command = command };
	int result = 0, code;

	prepare(&parser, request);
	optind = 0;
	while (!result && (code = getopt_long(argc, argv, parser.letters.items, parser.longs.items,
					      NULL)) != -1)
		result = take(&parser, code, request, argv[optind - 1], err);
	array_free(&parser.options);
	array_free(&parser.longs);
	array_free(&parser.letters);
	return result;
}

int option_print_term(FILE *out, const struct option_spec *option)
{
	int length = option->letter ? fprintf(out, "-%c, ", option->letter) : 0;

	if (option->name)
		length += fprintf(out, "--%s%s", option->name, option->value ? " " : "");
	return length + fprintf(out, "%s", option->value ?: "");
}

static void print_indented(const char *text, int column)
{
	for (; *text; text++) {
		putchar(*text);
		if (*text == '\n')
			printf("%*s", column, "");
	}
	putchar('\n');
}

static void print_group(const struct command *command, const struct option_group *group)
{
	int at = 0;

	if (group->heading)
		printf("%s%s:\n",
		       command->aligns_long_options && group != command->groups ? "\n" : "",
		       group->heading);
	for_each_option(option, group) {
		bool is_aligned = command->aligns_long_options && option->name && !option->letter;

		if (!option->help)
			continue;
		at += printf("%s", at ? ", " : is_aligned ? "      " : "  ");
		at += option_print_term(stdout, option);
		if (option->shares_line)
			continue;
		if (*option->help)
			printf("%*s", at < command->help_column ? command->help_column - at : 3,
			       "");
		print_indented(option->help, command->help_column);
		at = 0;
	}
}

void options_print_help(const struct command *command)
{
	printf("Usage: ");
	print_indented(command->usage, strlen("Usage: "));
	printf("\n%s\n%s", command->description, command->groups->options ? "\n" : "");
	for_each_group(group, command) {
		if (!group->is_unlisted)
			print_group(command, group);
	}
	if (command->notes)
		printf("\n%s\n", command->notes);
	printf("\nExamples:\n  ");
	print_indented(command->examples, 2);
}
