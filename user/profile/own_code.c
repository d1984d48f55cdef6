// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/own_code.h"

#include <string.h>

#include "base/similar.h"
#include "base/text.h"

#define MAX_CHOICES 4

/* Where package managers and toolchains keep their sources, and what has no file at all. */
static const char library_sources[] =
	"^/usr/(local/)?(lib|lib64|include|share)/|^/rustc/|^<(frozen|internal|cfunc|built-in)|"
	"^node:|^runtime/.*\\.(go|s)$|/(site-packages|dist-packages|gems|node_modules|vendor)/|"
	"/include/c\\+\\+/|/\\.cargo/(registry|git)/|/pkg/mod/|/go[-0-9.]*/src/[a-z0-9]+/|"
	"/lib(64)?/[a-z]+/?[0-9]+\\.[0-9]+[^/]*/";
static const char library_modules[] =
	"(^|/)(lib|lib32|lib64|site-packages|dist-packages|node_modules)/.*\\.(so|node)([. ]|$)|"
	"(^|/)(libc|libm|libpthread|libstdc\\+\\+|ld-linux[^/]*|ld-musl[^/]*)\\.so";
/* Generated code often has a name and no file. A virtual machine's own stubs have no package. */
static const char library_methods[] = "^(java|javax|jdk|sun|com\\.sun)[./]|^[^.]*$|^[A-Za-z]+:";

struct guess {
	regex_t sources, modules, methods;
	bool *is_library; /* for each file */
};

static bool matches(const regex_t *regex, const char *text)
{
	return !regexec(regex, text, 0, NULL, 0);
}

/* A file that calls interpreted or generated code is a runtime, even if it is the executable. */
static void find_runtimes(const struct profile *profile, bool *is_library)
{
	const struct symbols *symbols = &profile->symbols;

	array_for_each(source, &profile->sources) {
		const struct recording *recording = source->recording;

		for (size_t i = 1; source->sites_of_frame && i < recording->stacks.count; i++) {
			const struct stack *stack = &recording->stacks.items[i];
			struct site_range callee = source->sites_of_frame[stack->frame];

			if (!stack->caller || !callee.count)
				continue;

			const struct symbol *symbol = symbol_at(symbols, callee.first);
			struct site_range caller =
				source->sites_of_frame[recording->stacks.items[stack->caller]
							       .frame];

			if (caller.count && !symbol->unnamed &&
			    (symbol->kind == SYMBOL_INTERPRETED || symbol->kind == SYMBOL_JIT))
				is_library[symbol_at(symbols, caller.first)->file] = true;
		}
	}
}

static bool looks_own(const struct guess *guess, const struct symbol *symbol)
{
	if (symbol->kind == SYMBOL_USER && guess->is_library[symbol->file])
		return false;
	if (!symbol_is_code(symbol) || symbol->kind == SYMBOL_KERNEL)
		return false;
	if (*symbol->source)
		return !matches(&guess->sources, symbol->source);
	return symbol->kind == SYMBOL_USER ||
	       (!symbol->unnamed && !matches(&guess->methods, symbol->name));
}

static void guess_all(const struct profile *profile, bool *own)
{
	const struct symbols *symbols = &profile->symbols;
	struct guess guess = { .is_library = xcalloc(symbols->files.count, sizeof(bool)) };
	int flags = REG_EXTENDED | REG_NOSUB;

	if (regcomp(&guess.sources, library_sources, flags) ||
	    regcomp(&guess.modules, library_modules, flags) ||
	    regcomp(&guess.methods, library_methods, flags))
		abort();
	for (size_t i = 0; i < symbols->files.count; i++) {
		const struct dso *dso = &symbols->files.items[i].dso;

		guess.is_library[i] = dso->kind != DSO_FILE || matches(&guess.modules, dso->path);
	}
	find_runtimes(profile, guess.is_library);
	for (size_t i = 0; i < symbols->symbols.count; i++)
		own[i] = looks_own(&guess, &symbols->symbols.items[i]);
	regfree(&guess.sources);
	regfree(&guess.modules);
	regfree(&guess.methods);
	free(guess.is_library);
}

bool *own_code_find(const struct profile *profile)
{
	const struct symbols *symbols = &profile->symbols;
	bool *own = xcalloc(symbols->symbols.count, sizeof(*own));

	if (!profile->view->mine.count) {
		guess_all(profile, own);
		return own;
	}
	for (size_t i = 0; i < symbols->symbols.count; i++)
		own[i] = symbols->symbols.items[i].is_mine;
	return own;
}

void own_code_keep(const struct symbols *symbols, struct path *path)
{
	bool has_mine = false;
	size_t kept = 0;

	array_for_each(site, &path->sites)
		has_mine |= symbol_at(symbols, *site)->is_mine;
	array_for_each(site, &path->sites) {
		const struct symbol *symbol = symbol_at(symbols, *site);

		if (!symbol_is_code(symbol) || symbol->is_mine) {
			path->sites.items[kept++] = *site;
		} else if (!has_mine) {
			path->sites.items[kept++] = symbols->other_code_site;
			has_mine = true;
		}
	}
	path->sites.count = kept;
}

/* The files that the guess takes for the user's. To be freed. */
static char *list_choices(const struct profile *profile)
{
	const struct symbols *symbols = &profile->symbols;
	bool *own = xcalloc(symbols->symbols.count, sizeof(*own));
	struct string_table seen = { 0 };
	char *list = xstrdup("");

	guess_all(profile, own);
	for (size_t i = 0; i < symbols->symbols.count && seen.strings.count < MAX_CHOICES; i++) {
		const struct symbol *symbol = &symbols->symbols.items[i];
		const char *path = *symbol->source ? symbol->source :
						     file_of_symbol(symbols, symbol)->dso.path;
		size_t known = seen.strings.count;

		if (!own[i] || string_table_add(&seen, path) < known)
			continue;

		char *longer = xasprintf("%s%s%.80s", list, known ? ", " : "", path);

		free(list);
		list = longer;
	}
	string_table_free(&seen);
	free(own);
	return list;
}

int own_code_check(const struct profile *profile, struct error *err)
{
	const struct symbols *symbols = &profile->symbols;

	if (!profile->view->mine.count || !profile->traces.count)
		return 0;

	struct similar similar = { .typed = profile->view->mine.items[0] };

	array_for_each(symbol, &symbols->symbols) {
		if (symbol->is_mine)
			return 0;
	}
	array_for_each(symbol, &symbols->symbols) {
		if (*symbol->source)
			similar_offer(&similar, text_basename(symbol->source));
	}
	for (size_t i = 1; i < symbols->files.count; i++)
		similar_offer(&similar, symbols->files.items[i].name);
	if (similar_list(&similar))
		return fail(err, "--mine matches no source file or module; did you mean %s?",
			    similar.text);

	char *list = list_choices(profile);

	fail(err, "--mine matches no source file or module; %s%s",
	     *list ? "the recording has " : "hrsample info lists the modules", list);
	free(list);
	return -1;
}
