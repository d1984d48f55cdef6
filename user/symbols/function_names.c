// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/function_names.h"

#include "process/elf_file.h"

/* Some of the vdso's exports are one jump to a body that has no symbol. */
static void follow_jumps(struct function_names *names, Elf *vdso)
{
	struct symbol_table *table = &names->symbols;

	for (size_t i = 0, count = table->symbols.count; i < count; i++) {
		struct symbol symbol = table->symbols.items[i];
		const u8 *code = elf_bytes_at_address(vdso, symbol.address, symbol.size);
		struct range body;
		s32 distance;

		if (!code || (symbol.size != 5 && symbol.size != 9) ||
		    code[symbol.size - 5] != 0xe9)
			continue;
		memcpy(&distance, code + symbol.size - 4, sizeof(distance));
		symbol.address += symbol.size + (s64)distance;
		if (!function_bounds_find(&names->bounds, symbol.address, &body))
			continue;
		symbol.size = body.end - symbol.address;
		symbol_table_add(table, symbol);
	}
}

void function_names_use_program(struct function_names *names, Elf *program, bool is_vdso)
{
	plt_init(&names->plt, program);
	names->bounds.elf = program;
	if (is_vdso)
		follow_jumps(names, program);
}

void function_names_free(struct function_names *names)
{
	symbol_table_free(&names->symbols);
	function_bounds_free(&names->bounds);
	demangler_free(&names->demangler);
	string_table_free(&names->made);
	map_free(&names->closure_numbers);
	map_free(&names->folding_marks);
}

/* Takes over the text. */
static const char *keep(struct function_names *names, char *text)
{
	const char *kept = string_table_intern(&names->made, text);

	free(text);
	return kept;
}

static struct function_name name_stub(struct function_names *names, struct plt_target target)
{
	if (!target.symbol && target.resolver) {
		const struct symbol *resolver = symbol_table_find(&names->symbols, target.resolver);

		target.symbol = resolver ? resolver->name : NULL;
	}
	if (!target.symbol)
		return (struct function_name){ .name = "@plt" };

	struct function_name name = demangle(&names->demangler, target.symbol);

	return (struct function_name){
		keep(names, xasprintf("%s@plt", name.name)),
		name.full_name ? keep(names, xasprintf("%s@plt", name.full_name)) : NULL, NULL, 0
	};
}

/* In Rust's older mangling, the closures of one function differ only in the hash at the end. */
static size_t closure_stem_length(const char *symbol)
{
	static const char mark[] = "closure$u7d$$u7d$17h";
	size_t length = symbol_stem_length(symbol), hash = 17, tail = sizeof(mark) - 1 + hash;

	if (length < tail || memcmp(symbol + length - tail, mark, sizeof(mark) - 1) != 0)
		return 0;
	return length - hash;
}

static void number_closures(struct function_names *names)
{
	struct map counts = { 0 };

	map_free(&names->closure_numbers);
	array_for_each(symbol, &names->symbols.symbols) {
		size_t length = closure_stem_length(symbol->name);

		if (!length || map_get(&names->closure_numbers, symbol->address))
			continue;

		u64 stem = hash_bytes(symbol->name, length), number = map_get(&counts, stem) + 1;

		map_set(&counts, stem, number);
		map_set(&names->closure_numbers, symbol->address, number);
	}
	map_free(&counts);
	names->symbols_numbered = names->symbols.symbols.count;
}

static const char *closure_name(struct function_names *names, const struct symbol *symbol,
				const char *name)
{
	if (names->symbols_numbered != names->symbols.symbols.count)
		number_closures(names);

	u32 number = map_get(&names->closure_numbers, symbol->address);

	return number > 1 ? keep(names, xasprintf("%s#%u", name, number)) : name;
}

/* " [folded with NAME and 2 more]", or "". */
static const char *make_folding_mark(struct function_names *names, const struct symbol *function,
				     const char *name)
{
	const char *first = NULL;
	struct map seen = { 0 };
	size_t count;

	map_set(&seen, hash_bytes(name, strlen(name)), true);
	for (const struct symbol *twin = NULL;
	     (twin = symbol_table_next_twin(&names->symbols, function, twin));) {
		const char *other = demangle(&names->demangler, twin->name).name;

		map_set(&seen, hash_bytes(other, strlen(other)), true);
		if (strcmp(other, name) != 0 && (!first || strcmp(other, first) < 0))
			first = other;
	}
	count = seen.count - 1;
	map_free(&seen);
	if (!first)
		return "";
	return keep(names, count == 1 ?
				   xasprintf(" [folded with %s]", first) :
				   xasprintf(" [folded with %s and %zu more]", first, count - 1));
}

static const char *folding_mark(struct function_names *names, const struct symbol *function,
				const char *name)
{
	if (names->symbols_marked != names->symbols.symbols.count)
		map_free(&names->folding_marks);
	names->symbols_marked = names->symbols.symbols.count;

	const char *mark = map_get_pointer(&names->folding_marks, function->address);

	if (!mark) {
		mark = make_folding_mark(names, function, name);
		map_set_pointer(&names->folding_marks, function->address, mark);
	}
	return mark;
}

struct function_name function_names_at(struct function_names *names, u64 address)
{
	struct plt_target target;

	if (plt_find(&names->plt, address, &target))
		return name_stub(names, target);

	const struct symbol *symbol = symbol_table_find(&names->symbols, address);

	if (!symbol)
		return (struct function_name){ 0 };

	struct function_name name = demangle(&names->demangler, symbol->name);
	const char *mark = folding_mark(names, symbol, name.name);

	if (closure_stem_length(symbol->name))
		name.name = closure_name(names, symbol, name.name);
	if (*mark)
		name.name = keep(names, xasprintf("%s%s", name.name, mark));
	if (*mark && name.full_name)
		name.full_name = keep(names, xasprintf("%s%s", name.full_name, mark));
	return name;
}

struct function_name function_names_go(struct function_names *names, u64 address)
{
	const struct symbol *symbol = symbol_table_find(&names->symbols, address);

	/* Go's own table has all names but those of generic functions, which it writes as f[...]. */
	return (struct function_name){ .name = symbol && strchr(symbol->name, '[') ? symbol->name :
										     NULL };
}
