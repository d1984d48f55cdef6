// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/hotspot/layout.h"

#include <stdio.h>

#include "runtimes/vm/symbols.h"

#define MAX_ROWS 8192
#define ABSENT UINT64_MAX

#define ENTRY(name, type, field) { type, field, offsetof(struct hotspot_tables, name) },
static const struct entry {
	const char *type, *field;
	size_t at;
} entries[] = { HOTSPOT_ENTRIES(ENTRY, ENTRY) };

/* The operations in which the VM thread collects: "17VM_G1CollectFull4doitEv". */
static bool is_collection(const char *name)
{
	const char *rest = strstr(name, "VM_");

	return rest && strstr(rest, "4doitEv") &&
	       (strstr(rest, "Collect") || strstr(rest, "Parallel") || strstr(rest, "G1Pause") ||
		strstr(rest, "ZOperation") || strstr(rest, "XOperation") ||
		strstr(rest, "Shenandoah"));
}

static void note_symbol(void *context, const struct image_symbol *symbol)
{
	struct vm_build *build = context;
	struct hotspot_layout *layout = build->layout;

	if (!strcmp(symbol->name, "_ZN17DependencyContext25_cleaning_epoch_monotonicE"))
		layout->unloadings = symbol->address;
	else if (!strcmp(symbol->name, "_ZN14NMethodSweeper11_traversalsE"))
		layout->sweeps = symbol->address;
	else if (!strcmp(symbol->name, "_ZN12StubCodeDesc5_listE"))
		layout->stub_list = symbol->address;
	else if (is_collection(symbol->name))
		extents_add_symbol(&build->collector, symbol);
}

bool hotspot_recognise(const struct image *image, struct binary *binary, struct vm_build *build)
{
	u64 fields = image_export(image, "gHotSpotVMStructs");
	struct hotspot_layout *layout;

	(void)binary;
	if (!fields)
		return false;
	build->layout = layout = xcalloc(1, sizeof(*layout));
	layout->fields = (struct table_symbols){
		fields,
		image_export(image, "gHotSpotVMStructEntryArrayStride"),
		image_export(image, "gHotSpotVMStructEntryTypeNameOffset"),
		image_export(image, "gHotSpotVMStructEntryFieldNameOffset"),
		image_export(image, "gHotSpotVMStructEntryIsStaticOffset"),
		image_export(image, "gHotSpotVMStructEntryOffsetOffset"),
		image_export(image, "gHotSpotVMStructEntryAddressOffset"),
	};
	layout->types = (struct table_symbols){
		image_export(image, "gHotSpotVMTypes"),
		image_export(image, "gHotSpotVMTypeEntryArrayStride"),
		image_export(image, "gHotSpotVMTypeEntryTypeNameOffset"),
		.offset = image_export(image, "gHotSpotVMTypeEntrySizeOffset"),
	};
	image_visit_symbols(image, note_symbol, build);
	strcpy(build->title, "Java");
	return true;
}

static u64 *member(struct hotspot_tables *tables, size_t at)
{
	return (u64 *)((u8 *)tables + at);
}

static bool is_wanted(const char *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		if (!strcmp(entries[i].type, type))
			return true;
	}
	return false;
}

static u64 variable(struct vm *vm, u64 address)
{
	return address ? memory_word(vm->memory, address + vm->load_bias) : 0;
}

static void read_table(struct vm *vm, const struct table_symbols *symbols,
		       struct hotspot_tables *tables)
{
	struct table_symbols table = {
		variable(vm, symbols->rows),	  variable(vm, symbols->stride),
		variable(vm, symbols->type),	  variable(vm, symbols->field),
		variable(vm, symbols->is_static), variable(vm, symbols->offset),
		variable(vm, symbols->address)
	};
	struct vm_memory *memory = vm->memory;
	char type[64], field[96] = "";

	for (u64 i = 0, row = table.rows; i < MAX_ROWS; i++, row += table.stride) {
		u64 name = memory_word(memory, row + table.type), value;

		if (!name)
			break;
		if (!is_wanted(memory_string(memory, name, type, sizeof(type))))
			continue;
		if (symbols->field)
			memory_string(memory, memory_word(memory, row + table.field), field,
				      sizeof(field));
		value = symbols->is_static && memory_int(memory, row + table.is_static) ?
				memory_word(memory, row + table.address) - vm->load_bias :
				memory_word(memory, row + table.offset);
		for (size_t j = 0; j < ARRAY_SIZE(entries); j++) {
			if (!strcmp(entries[j].type, type) && !strcmp(entries[j].field, field))
				*member(tables, entries[j].at) = value;
		}
	}
}

static bool is_complete(struct hotspot_tables *tables)
{
	for (size_t at = 0; at < offsetof(struct hotspot_tables, blob_relocation_size);
	     at += sizeof(u64)) {
		if (*member(tables, at) == ABSENT)
			return false;
	}
	return true;
}

bool hotspot_read_layout(struct vm *vm)
{
	struct vm_build *build = vm->build;
	struct hotspot_layout *layout = build->layout;
	struct hotspot_tables *tables = &layout->tables;

	if (layout->is_read)
		return true;
	memset(tables, 0xff, sizeof(*tables));
	memory_refresh(vm->memory);
	read_table(vm, &layout->fields, tables);
	read_table(vm, &layout->types, tables);
	/* The tables are filled in as the library is loaded, and the code cache later still. */
	if (vm->memory->has_failed || tables->call_stub_return == ABSENT ||
	    !variable(vm, tables->call_stub_return))
		return false;
	layout->is_read = true;
	if (tables->version != ABSENT)
		layout->version = (u32)variable(vm, tables->version);
	if (layout->version)
		snprintf(build->title, sizeof(build->title), "Java %u", layout->version);
	if (layout->version != 17 && layout->version != 21 && layout->version != 25)
		build->problem = "only 17, 21 and 25 are known";
	else if (!is_complete(tables))
		build->problem = "this build does not describe its code cache as others do";
	return true;
}
