// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/file_names.h"

#include "base/cursor.h"
#include "process/elf_file.h"
#include "symbols/dwarf_names.h"
#include "symbols/function_names.h"
#include "symbols/go_table.h"
#include "symbols/packages.h"

/* What the DWARF of all DSOs may take together, beyond what the one in use must inflate. */
#define DWARF_BUDGET (256 << 20)

#define KERNEL_ALIGNMENT (2 << 20)
#define MODULE_ALIGNMENT 4096

struct file_names {
	struct namer *namer;
	const struct dso *dso;
	u32 pid;
	struct debug_file program, debug, shared, unpacked;
	struct code_segments segments;
	struct function_names functions;
	struct go_table *go;

	const struct debug_file *with_dwarf;
	struct dwarf_file *dwarf_file, *shared_dwarf_file;
	struct dwarf_names *dwarf;
	bool is_damaged;

	u64 slide;
	bool has_slide;
};

void namer_free(struct namer *namer)
{
	array_for_each(warning, &namer->warnings)
		free(*warning);
	array_free(&namer->warnings);
	array_free(&namer->loaded);
}

static const char *path_of(const struct file_names *names, const struct debug_file *file)
{
	return file->path ? file->path : names->dso->path;
}

static void warn_of_damage(struct file_names *names, const struct debug_file *file,
			   const char *what)
{
	if (!names->is_damaged)
		array_push(
			&names->namer->warnings,
			xasprintf(
				"%s is damaged in its %s, so names or lines are missing; install it again",
				path_of(names, file), what));
	names->is_damaged = true;
}

static void add_symbols(struct file_names *names, const struct debug_file *file)
{
	if (!elf_sections_are_sound(file->elf))
		warn_of_damage(names, file, "sections");
	if (!symbol_table_add_elf(&names->functions.symbols, file->elf))
		warn_of_damage(names, file, "symbols");
}

static void use_program(struct file_names *names)
{
	Elf *elf = names->program.elf;

	names->segments.count = 0;
	elf_code_segments(elf, &names->segments);
	add_symbols(names, &names->program);
	function_names_use_program(&names->functions, elf, names->dso->kind == DSO_VDSO);
	if (elf_is_go(elf))
		names->go = go_table_open(elf);
}

struct file_names *file_names_create(struct namer *namer, const struct dso *dso, const u8 *bytes,
				     size_t size, u32 pid)
{
	struct file_names *names = xcalloc(1, sizeof(*names));

	names->namer = namer;
	names->dso = dso;
	names->pid = pid;
	for (size_t i = 0; i < dso->nr_segments; i++)
		array_push(&names->segments, dso->segments[i]);
	names->program.elf = elf_open_bytes(bytes, size);
	if (names->program.elf)
		use_program(names);
	return names;
}

static void forget_indexes(struct file_names *names)
{
	dwarf_names_destroy(names->dwarf);
	names->dwarf = NULL;
	dwarf_file_release_pages(names->dwarf_file);
}

static void unlist(struct file_names *names)
{
	struct namer *namer = names->namer;
	size_t kept = 0;

	array_for_each(other, &namer->loaded) {
		if (*other != names)
			namer->loaded.items[kept++] = *other;
	}
	namer->loaded.count = kept;
}

static void unload_dwarf(struct file_names *names)
{
	if (!names->dwarf_file)
		return;
	forget_indexes(names);
	/* It remembers names by their place in the sections that are about to go. */
	demangler_free(&names->functions.demangler);
	dwarf_file_close(names->dwarf_file);
	dwarf_file_close(names->shared_dwarf_file);
	names->dwarf_file = names->shared_dwarf_file = NULL;
	unlist(names);
}

void file_names_destroy(struct file_names *names)
{
	if (!names)
		return;
	unload_dwarf(names);
	function_names_free(&names->functions);
	free(names->go);
	array_free(&names->segments);
	debug_file_close(&names->program);
	debug_file_close(&names->debug);
	debug_file_close(&names->shared);
	debug_file_close(&names->unpacked);
	free(names);
}

static struct debug_query query_for(const struct file_names *names, enum debug_role role)
{
	struct debug_query query = { .role = role,
				     .dso = names->dso,
				     .pid = names->pid,
				     .options = &names->namer->options };
	GElf_Shdr header;
	const u8 *link = elf_section_bytes(names->program.elf, ".gnu_debuglink", &header);

	if (role == ROLE_DEBUG && link) {
		struct cursor cursor = cursor_over(link, header.sh_size);
		const char *name = cursor_string(&cursor);

		cursor_take(&cursor, -(cursor.at - link) & 3);
		query.link_crc = cursor_fixed(&cursor, 4);
		query.link = cursor.failed || !*name || strchr(name, '/') ? NULL : name;
	}
	return query;
}

typedef bool finder(const struct debug_query *, struct debug_file *, struct warnings *);

static bool find_shared(struct file_names *names, finder *find)
{
	GElf_Shdr header;
	const u8 *link = elf_section_bytes(names->with_dwarf->elf, ".gnu_debugaltlink", &header);

	if (!link || names->shared.elf)
		return false;

	struct cursor cursor = cursor_over(link, header.sh_size);
	struct dso wanted = { .kind = DSO_FILE, .path = cursor_string(&cursor) };
	struct debug_query query = query_for(names, ROLE_SHARED);

	wanted.build_id_size = min_u64(cursor_left(&cursor), BUILD_ID_MAX);
	memcpy(wanted.build_id, cursor.at, wanted.build_id_size);
	query.dso = &wanted;
	query.referrer = path_of(names, names->with_dwarf);
	if (!find(&query, &names->shared, &names->namer->warnings) && find == debug_file_find)
		array_push(
			&names->namer->warnings,
			xasprintf(
				"%s needs %s, which is missing, to name inlined calls; install it or give --debug-dir",
				query.referrer, wanted.path));
	if (names->shared.elf)
		unload_dwarf(names);
	return names->shared.elf;
}

static bool find_debug(struct file_names *names, finder *find)
{
	struct debug_query query = query_for(names, ROLE_DEBUG);
	bool symbols_only = names->namer->options.symbols_only, found = false;

	if (!symbols_only && elf_has_dwarf(names->program.elf, DWARF_FOR_NAMES)) {
		found = !names->with_dwarf;
		names->with_dwarf = &names->program;
	} else if (!names->debug.elf && find(&query, &names->debug, &names->namer->warnings)) {
		found = true;
		add_symbols(names, &names->debug);
		if (!symbols_only && elf_has_dwarf(names->debug.elf, DWARF_FOR_NAMES))
			names->with_dwarf = &names->debug;
	}
	return (names->with_dwarf && find_shared(names, find)) || found;
}

bool file_names_load(struct file_names *names)
{
	bool found = false;

	if (!names->program.elf && names->dso->kind == DSO_FILE) {
		struct debug_query query = query_for(names, ROLE_PROGRAM);

		found = debug_file_find(&query, &names->program, &names->namer->warnings);
		if (found)
			use_program(names);
	}
	found |= find_debug(names, debug_file_find);
	if (!names->debug.elf && debug_file_unpack(names->program.elf, &names->unpacked)) {
		add_symbols(names, &names->unpacked);
		found = true;
	}
	return found;
}

bool file_names_fetch(struct file_names *names)
{
	return find_debug(names, debug_file_fetch);
}

static u64 dwarf_memory(const struct file_names *names)
{
	return dwarf_file_memory(names->dwarf_file) + dwarf_file_memory(names->shared_dwarf_file) +
	       (names->dwarf ? dwarf_names_memory(names->dwarf) : 0);
}

/* Makes this the latest used, and unloads others, then its own indexes, to keep to the budget. */
static void keep_to_budget(struct file_names *names)
{
	struct namer *namer = names->namer;
	u64 own = names->dwarf ? dwarf_names_memory(names->dwarf) : 0, others = 0;

	if (!namer->loaded.count || namer->loaded.items[namer->loaded.count - 1] != names) {
		unlist(names);
		array_push(&namer->loaded, names);
	}
	for (size_t i = 0; i + 1 < namer->loaded.count; i++)
		others += dwarf_memory(namer->loaded.items[i]);
	while (others && own + others > DWARF_BUDGET) {
		others -= dwarf_memory(namer->loaded.items[0]);
		unload_dwarf(namer->loaded.items[0]);
	}
	if (own > DWARF_BUDGET)
		forget_indexes(names);
}

static bool load_dwarf(struct file_names *names)
{
	struct namer *namer = names->namer;
	struct error err;

	if (!names->with_dwarf)
		return false;
	keep_to_budget(names);
	if (!names->dwarf_file) {
		names->dwarf_file = dwarf_file_open(names->with_dwarf->elf, DWARF_FOR_NAMES,
						    namer->inflate_limit, &err);
		if (!names->dwarf_file) {
			array_push(&namer->warnings,
				   xasprintf("no lines or inlined calls from %s: %s",
					     path_of(names, names->with_dwarf), err.text));
			names->with_dwarf = NULL;
			unlist(names);
			return false;
		}
		if (names->shared.elf)
			names->shared_dwarf_file = dwarf_file_open(
				names->shared.elf, DWARF_FOR_NAMES, namer->inflate_limit, &err);
	}
	if (!names->dwarf)
		names->dwarf = dwarf_names_create(names->dwarf_file, names->shared_dwarf_file,
						  &names->functions.demangler);
	return true;
}

static void read_dwarf(struct file_names *names, u64 address, struct locations *found)
{
	if (!load_dwarf(names))
		return;
	dwarf_names_at(names->dwarf, address, found);
	if (dwarf_names_saw_damage(names->dwarf))
		warn_of_damage(names, names->with_dwarf, "DWARF");
}

/* The outermost function goes by its symbol, which is what callers and other tools know it as. */
static void name_outermost(struct locations *found, struct function_name symbol)
{
	if (!found->count)
		array_push(found, (struct location){ 0 });
	if (symbol.name) {
		found->items[0].name = symbol.name;
		found->items[0].full_name = symbol.full_name;
	}
	if (!found->items[0].name)
		found->count = 0;
}

void file_names_at_offset(struct file_names *names, u64 offset, struct locations *found)
{
	u64 address;

	found->count = 0;
	if (!segments_address_of(&names->segments, offset, &address))
		return;
	if (names->go)
		go_table_at(names->go, address, found);

	bool is_go = found->count;

	if (!is_go)
		read_dwarf(names, address, found);
	name_outermost(found, is_go ? function_names_go(&names->functions, address) :
				      function_names_at(&names->functions, address));
	if (found->count && !found->items[0].home && !is_go)
		found->items[0].home = symbol_table_home(&names->functions.symbols, address);
}

u64 file_names_function_start(struct file_names *names, u64 offset)
{
	struct range function;
	u64 address, start;

	if (!segments_address_of(&names->segments, offset, &address) ||
	    !function_bounds_find(&names->functions.bounds, address, &function) ||
	    !segments_offset_of(&names->segments, function.start, &start))
		return 0;
	return start;
}

/* Addresses are moved by whole pages, and the kernel's by huge ones. */
bool file_names_place_kernel(struct file_names *names, u64 address, const char *function)
{
	if (names->has_slide || !names->with_dwarf)
		return true;
	if (!function)
		return false;

	u64 alignment = strcmp(names->dso->path, "[kernel]") ? MODULE_ALIGNMENT : KERNEL_ALIGNMENT;

	names->has_slide = symbol_table_find_slide(&names->functions.symbols, address, function,
						   alignment, &names->slide);
	return names->has_slide;
}

void file_names_in_kernel(struct file_names *names, u64 address, const char *function,
			  struct locations *found)
{
	found->count = 0;
	if (!names->has_slide ||
	    !symbol_table_has(&names->functions.symbols, address - names->slide, function))
		return;
	read_dwarf(names, address - names->slide, found);
	name_outermost(found, (struct function_name){ .name = function });
}

bool file_names_are_intact(const struct file_names *names)
{
	return !file_view_lost_bytes(&names->program.view) &&
	       !file_view_lost_bytes(&names->debug.view) &&
	       !file_view_lost_bytes(&names->shared.view);
}

bool file_names_has_dwarf(const struct file_names *names)
{
	return names->with_dwarf;
}

bool file_names_has_all_symbols(const struct file_names *names)
{
	return names->debug.elf || (names->functions.symbols.is_complete && !names->unpacked.elf);
}

char *file_names_hint(const struct file_names *names)
{
	const struct dso *dso = names->dso;

	if (names->is_damaged)
		return xstrdup("it or its debug file is damaged; install it again");
	if (dso->kind == DSO_VDSO)
		return xstrdup("install the kernel's -dbg package, then run hrsample symbolize");
	if (file_names_has_all_symbols(names))
		return xstrdup("no symbol covers this code");

	char *package = package_of(dso->path), *hint;

	if (package)
		hint = xasprintf(
			"install %s-%s or set DEBUGINFOD_URLS, then run hrsample symbolize",
			package, strncmp(package, "libc6", 5) ? "dbgsym" : "dbg");
	else if (dso->build_id_size)
		hint = xasprintf(
			"it is stripped; get its debug file or -dbgsym package (build id %s), then run hrsample symbolize --debug-dir DIR",
			build_id_in_hex(dso->build_id, dso->build_id_size).text);
	else
		hint = xstrdup(
			"it is stripped and has no build id; record a build that keeps its symbols");
	free(package);
	return hint;
}
