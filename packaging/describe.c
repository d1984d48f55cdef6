// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writes the parts of the manuals that come from the commands' tables.
 *
 * Usage: describe                          each command's name and summary
 *        describe man|bash|zsh COMMAND     its page, or its options as that shell's script wants them
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/commands.h"

#define for_each_listed(option, group) \
	for_each_option(option, group) \
		if (option->help && !group->is_unlisted)

static void print_roff(const char *text, const char *line_break)
{
	for (const char *at = text; *at; at++) {
		if ((at == text || at[-1] == '\n') && strchr(".'", *at))
			fputs("\\&", stdout);
		if (*at == '\n')
			fputs(line_break, stdout);
		else if (*at == '-' || *at == '\\')
			fputs(*at == '-' ? "\\-" : "\\e", stdout);
		else
			putchar(*at);
	}
}

static void print_man_group(const struct option_group *group)
{
	bool continues = false;
	char term[128];

	if (group->heading) {
		fputs(".SH ", stdout);
		for (const char *at = group->heading; *at; at++)
			putchar(toupper(*at));
		putchar('\n');
	}
	for_each_listed(option, group) {
		FILE *out = fmemopen(term, sizeof(term), "w");

		option_print_term(out, option);
		fclose(out);
		fputs(continues ? ", " : ".TP\n\\fB", stdout);
		print_roff(term, " ");
		continues = option->shares_line;
		if (continues)
			continue;
		puts("\\fR");
		print_roff(option->help, " ");
		fputs(*option->help ? "\n" : "", stdout);
	}
}

static void print_section(const char *head, const char *text, const char *line_break)
{
	puts(head);
	print_roff(text, line_break);
	putchar('\n');
}

static void print_man(const struct command *command)
{
	print_section(".SH SYNOPSIS", command->usage, "\n.br\n");
	print_section(".SH DESCRIPTION", command->description, "\n");
	for_each_group(group, command)
		print_man_group(group);
	if (command->notes)
		print_section(".PP", command->notes, "\n");
	print_section(".SH EXAMPLES\n.nf", command->examples, "\n");
	puts(".fi");
}

static bool takes(const struct option_spec *option, const char *value)
{
	return !strncmp(option->value, value, strlen(value));
}

static void print_choices(const struct option_spec *option, const char *separator)
{
	for (const char *const *choice = option->choices; *choice; choice++)
		printf("%s%s", choice == option->choices ? "" : separator, *choice);
}

/* hrsample.bash.in says what the words mean. */
static void print_bash(const char *flag, const struct option_spec *option)
{
	printf("%s%s", flag, option->value ? "=" : "");
	if (option->choices)
		print_choices(option, ",");
	else if (option->value &&
		 (takes(option, "FILE") || takes(option, "OUT") || takes(option, "DIR")))
		putchar('/');
	putchar(' ');
}

static void print_zsh(const char *flag, const struct option_spec *option)
{
	const struct option_spec *described = option;

	while (described->shares_line)
		described++;
	printf(" \\\n\t\t'*%s[", flag);
	for (const char *at = described->help; *at; at++) {
		if (*at == '\'')
			fputs("'\"'\"'", stdout);
		else
			printf("%s%c", strchr("[]\\", *at) ? "\\" : "", *at == '\n' ? ' ' : *at);
	}
	putchar(']');
	if (option->value)
		printf(":%.*s:", (int)strcspn(option->value, "[,="), option->value);
	if (option->choices) {
		putchar('(');
		print_choices(option, " ");
		putchar(')');
	} else if (option->value) {
		fputs(takes(option, "FILE") || takes(option, "OUT") ? "_files" :
		      takes(option, "DIR")			    ? "_files -/" :
		      takes(option, "PID")			    ? "_pids" :
								      " ",
		      stdout);
	}
	putchar('\'');
}

static void print_completions(const struct command *command, typeof(print_bash) print)
{
	char flag[64];

	for_each_group(group, command) {
		for_each_listed(option, group) {
			if (option->letter)
				print((char[]){ '-', option->letter, '\0' }, option);
			if (option->name && snprintf(flag, sizeof(flag), "--%s", option->name))
				print(flag, option);
		}
	}
}

int main(int argc, char **argv)
{
	for (const struct command *const *at = commands; *at; at++) {
		if (argc < 3)
			printf("%s %s\n", (*at)->name, (*at)->summary);
		else if (strcmp(argv[2], (*at)->name) != 0)
			continue;
		else if (!strcmp(argv[1], "man"))
			print_man(*at);
		else
			print_completions(*at, strcmp(argv[1], "bash") ? print_zsh : print_bash);
	}
	return EXIT_SUCCESS;
}
