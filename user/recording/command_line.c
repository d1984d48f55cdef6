// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/command_line.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define LONGEST_MATCH 64
#define MAX_TITLE_WORDS 6
#define LONGEST_TITLE 100
#define HOOK_OPTION "--on-output"

struct words {
	char **items;
	size_t count, capacity;
};

static bool matches_any(const char *word, const char *patterns)
{
	/* Matching takes more than linear time, so of a long path only the end is looked at. */
	return !fnmatch(patterns, word + strlen(word) - min_u64(strlen(word), LONGEST_MATCH),
			FNM_EXTMATCH);
}

/* As opposed to a URL, an assignment or a piece of code. */
static bool is_plain_path(const char *word)
{
	return *word && !strpbrk(word, "=:@'\"$;(){}&|?<>\n");
}

static bool is_interpreter(const char *program)
{
	return matches_any(
		program,
		"@(python|pypy|ruby|jruby|perl|php|lua|luajit|node|nodejs|deno|bun|java|sh|"
		"bash|dash|zsh|ksh|tclsh|Rscript|julia)*([0-9.t])");
}

/* Returns the script's place among an interpreter's words, or 0. */
static size_t find_script(char *const *words, size_t count)
{
	for (size_t at = 1; at < count; at++) {
		bool is_named_so = matches_any(
			words[at], "*.@(py|pyz|rb|ru|pl|php|lua|js|mjs|cjs|ts|jar|sh|tcl|R|jl)");

		/* What follows these is code, and then its arguments. */
		if (matches_any(words[at], "@(-*([a-zA-Z])[ceErp]|--eval*|--print*|-)") &&
		    strcmp(words[at], "-jar") != 0)
			return 0;
		if (*words[at] == '-')
			continue;
		/* After an option, any other word may be its value. */
		if (at > 1 && !is_named_so && strcmp(words[at - 1], "-m") != 0)
			return 0;
		return is_plain_path(words[at]) ? at : 0;
	}
	return 0;
}

static void put_word(FILE *out, const char *word)
{
	fprintf(out, strpbrk(word, " \t*?") || !*word ? " '%s'" : " %s", word);
}

static void put_command(FILE *out, char *const *words, size_t count)
{
	const char *program = text_basename(words[0]);
	size_t shown = 0, script = is_interpreter(program) ? find_script(words, count) : 0;

	if (is_plain_path(words[0]) && !strchr(program, ' ')) {
		put_word(out, program);
		shown++;
	}
	if (shown && script) {
		put_word(out, text_basename(words[script]));
		shown++;
	}
	if (shown < count)
		fputs(" ...", out);
}

/* getopt takes any beginning of a long option that is no other's. */
static bool is_hook_option(const char *word)
{
	size_t length = strcspn(word, "=");

	return length > 3 && !strncmp(word, HOOK_OPTION, length);
}

/* Its value is a command too. */
static void put_hook(FILE *out, const char *command)
{
	char *copy = xstrdup(command), *rest, *words[2] = { strtok_r(copy, " \t", &rest) };

	fputs(" " HOOK_OPTION, out);
	if (words[0]) {
		words[1] = strtok_r(NULL, " \t", &rest);
		put_command(out, (char *[]){ words[0], "-" }, words[1] ? 2 : 1);
	}
	free(copy);
}

char *command_line_make(char *const *words, size_t count, size_t first_of_command, bool whole)
{
	size_t size, own = whole ? count : first_of_command;
	char *line = NULL;
	FILE *out = open_memstream(&line, &size);

	if (!out)
		return xstrdup("");
	fputs("hrsample", out);
	for (size_t at = 0; at < own; at++) {
		const char *value = strchr(words[at], '=');

		if (whole || !is_hook_option(words[at]))
			put_word(out, words[at]);
		else if (value || at + 1 < own)
			put_hook(out, value ? value + 1 : words[++at]);
	}
	if (own < count)
		put_command(out, words + own, count - own);
	fclose(out);
	return line;
}

/* Quotes inside a word were written as they are. After such a word, an empty one stands for all. */
static void split(char *line, struct words *words)
{
	while (*line) {
		bool is_quoted = *line == '\'';
		char *end = is_quoted ? strchrnul(++line, '\'') : strchrnul(line, ' ');
		bool is_sure =
			!is_quoted ||
			(*end && (!end[1] || (end[1] == ' ' && end[-1] != ' ' && end[-1] != '=')));
		size_t gap = !*end ? 0 : is_quoted && end[1] ? 2 : 1;

		*end = '\0';
		array_push(words, line);
		if (!is_sure) {
			array_push(words, end);
			return;
		}
		line = end + gap;
	}
}

/* By the options that format 1's recorder had. Any other word begins the command. */
static size_t count_own_words(char *const *words, size_t count)
{
	static const char flags[] = "@(-+([aukg])|--@(all-cpus|@(user|kernel)-threads-only|as-root|"
				    "no-@(inherit|jitter|dwarf)))";
	static const char valued[] =
		"@(-*([aukg])[ptFdCeo]|--@([pt]id|cgroup|freq?(uency)|interval|duration|mode|thread|"
		"cpu|max-@(depth|overhead|size)|unwind|debug-dir|vmlinux|call-graph|event|output|"
		"switch-@(output|max-files)|keep|dump-@(on|interval)|on-output|label))";
	size_t at = 1;

	while (at < count && strcmp(words[at], "--") != 0) {
		char *name = xstrdup(words[at]);
		bool has_value;

		name[name[0] && name[1] != '-' ? strnlen(name, 2) : strcspn(name, "=")] = '\0';
		has_value = matches_any(name, valued);
		free(name);
		if (matches_any(words[at], valued))
			at += 2;
		else if (has_value || matches_any(words[at], flags))
			at++;
		else
			return at;
	}
	return min_u64(at + 1, count);
}

char *command_line_shorten(const char *line)
{
	char *copy = xstrdup(line), *shortened;
	struct words words = { 0 };

	split(copy, &words);
	shortened =
		words.count < 2 ?
			xstrdup("") :
			command_line_make(words.items + 1, words.count - 1,
					  count_own_words(words.items + 1, words.count - 1), false);
	array_free(&words);
	free(copy);
	return shortened;
}

/* A word with a slash is a path, unless it is a heading such as "15/main:". */
static bool may_be_argument(const char *word, size_t size)
{
	const char *colon = memchr(word, ':', size);

	return !size || *word == '-' || strcspn(word, "='\"$;{}&|?<>") < size ||
	       (memchr(word, '/', size) && colon != word + size - 1) ||
	       (colon && memchr(colon, '@', word + size - colon));
}

/* A title is "NAME: WORDS". It may go on with the command line that it replaced. */
static char *shorten_title(const char *title)
{
	size_t length = strcspn(title, " ");
	char *program;

	if (title[length - 1] != ':') {
		program = xasprintf("%.*s", (int)length, title);
		memmove(program, text_basename(program), strlen(text_basename(program)) + 1);
		if (is_plain_path(program))
			return program;
		free(program);
		return NULL;
	}
	if (may_be_argument(title, length))
		return NULL;
	for (size_t words = 0; title[length] && words < MAX_TITLE_WORDS; words++) {
		const char *word = title + length + 1;
		size_t size = strcspn(word, " ");

		if (may_be_argument(word, size))
			break;
		length += 1 + size;
	}
	return xasprintf("%.*s", (int)min_u64(length, LONGEST_TITLE), title);
}

char *command_line_title(char *line, size_t size, bool whole)
{
	struct words words = { 0 };
	const char *program;
	char *title = NULL;
	size_t script;

	while (size && !line[size - 1])
		size--;
	for (char *word = line; word < line + size; word += strlen(word) + 1)
		array_push(&words, word);
	if (!words.count || !*line || *line == ' ') {
		title = NULL;
	} else if (whole) {
		for (size_t i = 1; i < words.count; i++)
			words.items[i][-1] = ' ';
		title = xstrdup(line);
	} else if (strchr(line, ' ') && (words.count == 1 || strchr(line, ' ')[-1] == ':')) {
		title = shorten_title(line);
	} else if (is_plain_path(line) && !strchr(program = text_basename(line), ' ')) {
		script = is_interpreter(program) ? find_script(words.items, words.count) : 0;
		title = script ? xasprintf("%s %s", program, text_basename(words.items[script])) :
				 xstrdup(program);
	}
	array_free(&words);
	return title;
}
