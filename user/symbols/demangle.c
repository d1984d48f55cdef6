// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/demangle.h"

#include <setjmp.h>
#include <string.h>

#include "base/alloc.h"
#include "symbols/demangle_d.h"

/* Keeps out the library's main header, whose allocators have the names of ours. */
#define LIBIBERTY_H
#include <libiberty/demangle.h>

#define MAX_SYMBOL_LENGTH 8192
/* Back-references let a short symbol stand for a name of any length. */
#define MAX_NAME_LENGTH 60000
/* libiberty's own limit refuses all symbols over 1,024 bytes; MAX_SYMBOL_LENGTH bounds the stack. */
#define CPLUS_OPTIONS (DMGL_ANSI | DMGL_NO_RECURSE_LIMIT)

static bool is_clone_word(const char *word, size_t length)
{
	static const char *const words[] = {
		"cold",	      "part",	"isra",	  "constprop", "lto_priv",    "llvm",
		"localalias", "__uniq", "__part", "clone",     "specialized",
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strlen(words[i]) == length && !memcmp(word, words[i], length))
			return true;
	}
	return false;
}

size_t symbol_stem_length(const char *symbol)
{
	size_t stem = strnlen(symbol, MAX_SYMBOL_LENGTH);
	const char *version = memchr(symbol, '@', stem);

	if (version && version != symbol)
		stem = version - symbol;
	/* A number goes only with the word before it: "helper.0" is a nested function's own name. */
	for (size_t end = stem; end;) {
		const char *dot = memrchr(symbol, '.', end);

		if (!dot || dot == symbol)
			break;

		size_t length = symbol + end - (dot + 1);

		end = dot - symbol;
		if (is_clone_word(dot + 1, length))
			stem = end;
		else if (!length || strspn(dot + 1, "0123456789") < length)
			break;
	}
	return stem;
}

bool symbol_is_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R' || is_mangled_d(symbol));
}

struct output {
	jmp_buf full;
	size_t length;
	char text[MAX_NAME_LENGTH];
};

static void append(const char *text, size_t length, void *argument)
{
	struct output *output = argument;

	/* The demanglers that take a callback keep their state on the stack. */
	if (length >= sizeof(output->text) - output->length)
		longjmp(output->full, 1);
	memcpy(output->text + output->length, text, length);
	output->length += length;
}

typedef int demangle_fn(const char *symbol, int options, demangle_callbackref, void *argument);

static char *run(demangle_fn *demangler, const char *symbol, int options)
{
	struct output output;

	output.length = 0;
	if (setjmp(output.full))
		return NULL;
	if (!demangler(symbol, options, append, &output) || !output.length)
		return NULL;
	output.text[output.length] = '\0';
	return xstrdup(output.text);
}

/* The tags in "name[abi:cxx11]" tell a reader nothing. */
static void drop_abi_tags(char *name)
{
	for (char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
		memmove(tag, end + 1, strlen(end + 1) + 1);
}

static struct function_name make_name(const char *symbol)
{
	size_t length = symbol_stem_length(symbol);
	char *stem = xasprintf("%.*s", (int)length, symbol), *name = NULL, *full = NULL;

	if (is_mangled_d(stem)) {
		full = demangle_d(stem, MAX_NAME_LENGTH);
		name = full ? xstrdup(full) : NULL;
		if (name)
			drop_d_parameters(name);
	} else if (symbol_is_mangled(stem)) {
		/* Rust's older scheme is also valid C++, so it is tried first. */
		name = run(rust_demangle_callback, stem, 0);
		if (name) {
			full = run(rust_demangle_callback, stem, DMGL_VERBOSE);
		} else {
			name = run(cplus_demangle_v3_callback, stem, CPLUS_OPTIONS);
			full = run(cplus_demangle_v3_callback, stem, CPLUS_OPTIONS | DMGL_PARAMS);
		}
	}
	if (!name) {
		free(full);
		return (struct function_name){ .name = stem };
	}
	free(stem);
	drop_abi_tags(name);
	if (full && !strcmp(full, name)) {
		free(full);
		full = NULL;
	}
	return (struct function_name){ .name = name, .full_name = full };
}

struct function_name demangle(struct demangler *demangler, const char *symbol)
{
	struct function_name *known = map_get_pointer(&demangler->by_symbol, (uintptr_t)symbol);

	if (!known) {
		known = xmalloc(sizeof(*known));
		*known = make_name(symbol);
		map_set_pointer(&demangler->by_symbol, (uintptr_t)symbol, known);
	}
	return *known;
}

void demangler_free(struct demangler *demangler)
{
	map_for_each(slot, &demangler->by_symbol) {
		struct function_name *known = slot->pointer;

		free((char *)known->name);
		free((char *)known->full_name);
		free(known);
	}
	map_free(&demangler->by_symbol);
}
