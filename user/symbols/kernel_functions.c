// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel_functions.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "symbols/demangle.h"

struct function {
	struct kernel_symbol symbol; /* its name is NULL for an address that has none */
	u64 end, epoch;
};

/* Functions that overlap are equal, so a search for one byte finds the one around it. */
static int compare(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	if (a->epoch != b->epoch)
		return compare_u64(a->epoch, b->epoch);
	return a->end <= b->symbol.address ? -1 : a->symbol.address >= b->end;
}

static void keep(void *function)
{
	(void)function;
}

void kernel_functions_free(struct kernel_functions *functions)
{
	if (functions->asker.ask)
		close(functions->asker.fd);
	tdestroy(functions->tree, keep);
	arena_free(&functions->arena);
}

static void ask(struct kernel_functions *functions, struct function *function)
{
	struct kernel_symbol *symbol = &function->symbol;
	char answer[KERNEL_ANSWER_SIZE], *at;
	const char *owner = "";
	u64 offset, size;

	if (!functions->asker.ask(functions->asker.fd, symbol->address, answer) ||
	    !(at = strchr(answer, '+')))
		return;
	*at = '\0';
	offset = strtoull(at + 1, &at, 16);
	size = *at ? strtoull(at + 1, &at, 16) : 0;
	if (offset >= size)
		return;
	if (!strncmp(at, " [", 2)) {
		owner = at + 2;
		at[2 + strcspn(owner, "]")] = '\0';
	} else if (!strncmp(answer, "bpf_", 4)) {
		owner = "bpf";
	}
	answer[symbol_stem_length(answer)] = '\0';
	symbol->address -= offset;
	symbol->name = arena_string(&functions->arena, answer);
	symbol->owner = arena_string(&functions->arena, owner);
	function->end = symbol->address + size;
}

bool kernel_functions_find(struct kernel_functions *functions, u64 address, u64 epoch,
			   struct kernel_symbol *symbol)
{
	struct function wanted = { { .address = address }, address + 1, epoch }, *function;
	struct function **known = tfind(&wanted, &functions->tree, compare);

	if (known) {
		function = *known;
	} else {
		function = arena_alloc(&functions->arena, sizeof(*function));
		*function = wanted;
		ask(functions, function);
		tsearch(function, &functions->tree, compare);
	}
	*symbol = function->symbol;
	return symbol->name;
}
