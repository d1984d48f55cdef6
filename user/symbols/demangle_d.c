// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/demangle_d.h"

#include <ctype.h>
#include <setjmp.h>
#include <string.h>

#include "base/alloc.h"

/* Keeps out the library's main header, whose allocators have the names of ours. */
#define LIBIBERTY_H
#include <libiberty/demangle.h>

#define MAX_ALLOCATIONS 20000
/* Each call that is cut off leaks what it had allocated, so there are only so many. */
#define MAX_CUT_OFF 64

/*
 * Back-references let a short symbol take any amount of time and memory. This demangler has no
 * callback through which to stop it, but it allocates at each step.
 */
static __thread struct {
	jmp_buf spent;
	size_t allocations_left, max_size;
	u32 times_cut_off;
} budget;

static void charge(size_t size)
{
	if (!budget.allocations_left-- || size > budget.max_size)
		longjmp(budget.spent, 1);
}

/* What follows "_D". LDC's thunk, "_DThn16_", goes by the method that it leads to. */
static const char *body_of(const char *symbol)
{
	if (strncmp(symbol, "_DThn", 5) != 0)
		return symbol + 2;
	symbol += 5 + strspn(symbol + 5, "0123456789");
	return symbol + (*symbol == '_');
}

bool is_mangled_d(const char *symbol)
{
	return symbol[0] == '_' && symbol[1] == 'D' &&
	       (isdigit((u8)*body_of(symbol)) || !strcmp(symbol, "_Dmain"));
}

static char *demangle_within_budget(const char *symbol, size_t max_length)
{
	if (budget.times_cut_off == MAX_CUT_OFF)
		return NULL;
	if (setjmp(budget.spent)) {
		watch_allocations(NULL);
		budget.times_cut_off++;
		return NULL;
	}
	budget.allocations_left = MAX_ALLOCATIONS;
	budget.max_size = max_length;
	watch_allocations(charge);

	char *name = dlang_demangle(symbol, DMGL_DLANG);

	watch_allocations(NULL);
	return name;
}

char *demangle_d(const char *symbol, size_t max_length)
{
	char *plain = xasprintf("_D%s", body_of(symbol));
	char *name = demangle_within_budget(plain, max_length);

	/* libiberty knows a parameter that is "scope return", but not one that is "return scope". */
	if (!name && strstr(plain, "NkM")) {
		for (char *at = plain; (at = strstr(at, "NkM")); at += 3)
			at[0] = 'M', at[1] = 'N', at[2] = 'k';
		name = demangle_within_budget(plain, max_length);
	}
	free(plain);
	return name;
}

/* From an opening bracket to just after its partner. Template arguments may be quoted text. */
static const char *skip_brackets(const char *at)
{
	char quote = 0;

	for (size_t depth = 0; *at; at++) {
		if (quote)
			quote = *at == quote ? '\0' : quote;
		else if (*at == '"' || *at == '\'')
			quote = *at;
		else if (*at == '(')
			depth++;
		else if (*at == ')' && !--depth)
			return at + 1;
	}
	return at;
}

void drop_d_parameters(char *name)
{
	char *to = name;

	for (const char *at = name; *at;) {
		const char *end = *at == '(' ? skip_brackets(at) : at + 1;

		if (*at == '(' && (to == name || to[-1] != '!')) {
			/* Words such as const follow the parameters. */
			at = end + strcspn(end, ".");
			continue;
		}
		memmove(to, at, end - at);
		to += end - at;
		at = end;
	}
	*to = '\0';
}
