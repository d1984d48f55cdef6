// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/line_table.h"

#include <dwarf.h>

#define MAX_ROWS (16 << 20)
#define MAX_FILES (1 << 20)

struct source_file {
	const char *name, *path; /* the path is made when it is first asked for */
	u64 folder;
};

struct line_row {
	u32 offset; /* from its sequence's start */
	u32 file, line;
};

struct header {
	const struct line_sections *sections;
	size_t offset_size;
	u16 version;
	u8 instruction_size, line_range, opcode_base;
	s8 line_base;
	const u8 *operand_counts;
};

static const char *string_in(struct cursor section, u64 offset)
{
	cursor_take(&section, offset);
	return cursor_string(&section);
}

/* A value is a string or a number. */
static void read_value(const struct header *header, struct cursor *cursor, u64 form,
		       const char **string, u64 *number)
{
	const struct line_sections *sections = header->sections;

	switch (form) {
	case DW_FORM_string:
		*string = cursor_string(cursor);
		break;
	case DW_FORM_line_strp:
		*string = string_in(sections->line_strings,
				    cursor_fixed(cursor, header->offset_size));
		break;
	case DW_FORM_strp:
		*string = string_in(sections->strings, cursor_fixed(cursor, header->offset_size));
		break;
	case DW_FORM_GNU_strp_alt:
	case DW_FORM_strp_sup:
		*string = string_in(sections->shared_strings,
				    cursor_fixed(cursor, header->offset_size));
		break;
	case DW_FORM_udata:
		*number = cursor_uleb(cursor);
		break;
	case DW_FORM_data1:
		*number = cursor_fixed(cursor, 1);
		break;
	case DW_FORM_data2:
		*number = cursor_fixed(cursor, 2);
		break;
	case DW_FORM_data4:
		*number = cursor_fixed(cursor, 4);
		break;
	case DW_FORM_data8:
		*number = cursor_fixed(cursor, 8);
		break;
	case DW_FORM_data16:
		cursor_take(cursor, 16);
		break;
	case DW_FORM_block:
		cursor_take(cursor, cursor_uleb(cursor));
		break;
	default:
		cursor_fail(cursor);
	}
}

/* Version 5 describes the columns of each list before its rows. */
static void read_list(struct line_table *table, const struct header *header, struct cursor *cursor,
		      bool of_files)
{
	u64 nr_columns = cursor_fixed(cursor, 1);
	struct cursor columns = *cursor;

	for (u64 i = 0; i < 2 * nr_columns; i++)
		cursor_uleb(cursor);

	u64 count = cursor_uleb(cursor);

	if (count > min_u64(cursor_left(cursor), MAX_FILES))
		cursor_fail(cursor);
	for (; count && !cursor->failed; count--) {
		struct source_file file = { .name = "" };
		struct cursor column = columns;

		for (u64 i = 0; i < nr_columns; i++) {
			u64 meaning = cursor_uleb(&column), number = 0;
			const char *string = "";

			read_value(header, cursor, cursor_uleb(&column), &string, &number);
			file.name = meaning == DW_LNCT_path ? string : file.name;
			file.folder = meaning == DW_LNCT_directory_index ? number : file.folder;
		}
		if (of_files)
			array_push(&table->files, file);
		else
			array_push(&table->folders, file.name);
	}
}

static void read_old_lists(struct line_table *table, struct cursor *cursor, const char *folder)
{
	const char *name;

	array_push(&table->folders, folder ? folder : "");
	array_push(&table->files, (struct source_file){ .name = "" });
	while (table->folders.count < MAX_FILES && *(name = cursor_string(cursor)))
		array_push(&table->folders, name);
	while (table->files.count < MAX_FILES && *(name = cursor_string(cursor))) {
		array_push(&table->files,
			   (struct source_file){ .name = name, .folder = cursor_uleb(cursor) });
		cursor_uleb(cursor); /* its time and its size */
		cursor_uleb(cursor);
	}
}

static struct cursor take_part(struct cursor *cursor, u64 size)
{
	const u8 *start = cursor_take(cursor, size);

	return start ? cursor_over(start, size) : *cursor;
}

/* Leaves the cursor over the table's program. */
static bool read_header(struct line_table *table, struct header *header, struct cursor *unit,
			const char *folder)
{
	u64 size = cursor_fixed(unit, 4);

	header->offset_size = size == UINT32_MAX ? 8 : 4;
	*unit = take_part(unit, size == UINT32_MAX ? cursor_fixed(unit, 8) : size);
	header->version = cursor_fixed(unit, 2);
	cursor_take(unit, header->version >= 5 ? 2 : 0);

	struct cursor cursor = take_part(unit, cursor_fixed(unit, header->offset_size));

	header->instruction_size = cursor_fixed(&cursor, 1);
	cursor_take(&cursor, header->version >= 4 ? 2 : 1);
	header->line_base = (s8)cursor_fixed(&cursor, 1);
	header->line_range = cursor_fixed(&cursor, 1);
	header->opcode_base = cursor_fixed(&cursor, 1);
	header->operand_counts = cursor_take(&cursor, header->opcode_base - 1ULL);
	if (cursor.failed || header->version < 2 || header->version > 5 || !header->line_range)
		return false;
	if (header->version == 5) {
		read_list(table, header, &cursor, false);
		read_list(table, header, &cursor, true);
	} else {
		read_old_lists(table, &cursor, folder);
	}
	return !cursor.failed;
}

struct machine {
	u64 address, start;
	u32 file, line;
	bool in_sequence;
};

static void add_row(struct line_table *table, struct machine *machine)
{
	if (!machine->in_sequence) {
		machine->in_sequence = true;
		machine->start = machine->address;
	}
	/* Code that the linker threw away starts at 0. */
	if (machine->start <= 1 || table->rows.count == MAX_ROWS)
		return;

	struct line_row row = { machine->address - machine->start, machine->file, machine->line };
	size_t first = table->first_rows.items[table->first_rows.count - 1];

	/* Of several rows at one address, the last describes the instruction. */
	if (table->rows.count > first &&
	    table->rows.items[table->rows.count - 1].offset == row.offset)
		table->rows.count--;
	array_push(&table->rows, row);
}

static void end_sequence(struct line_table *table, struct machine *machine)
{
	size_t last = table->first_rows.count - 1;

	if (table->rows.count > table->first_rows.items[last]) {
		/* Of equal sequences, the first is the one that the linker kept. */
		if (machine->address - machine->start <= UINT32_MAX &&
		    machine->address > machine->start)
			array_push(&table->sequences, (struct range){ .start = machine->start,
								      .end = machine->address,
								      .value = UINT32_MAX - last });
		array_push(&table->first_rows, table->rows.count);
	}
	*machine = (struct machine){ .file = 1, .line = 1 };
}

static void run_extended(struct line_table *table, struct machine *machine, struct cursor operation)
{
	u8 opcode = cursor_fixed(&operation, 1);

	if (opcode == DW_LNE_end_sequence)
		end_sequence(table, machine);
	else if (opcode == DW_LNE_set_address)
		machine->address = cursor_fixed(&operation, min_u64(cursor_left(&operation), 8));
}

static void run_standard(struct line_table *table, const struct header *header,
			 struct machine *machine, u8 opcode, struct cursor *program)
{
	switch (opcode) {
	case 0:
		run_extended(table, machine, take_part(program, cursor_uleb(program)));
		break;
	case DW_LNS_copy:
		add_row(table, machine);
		break;
	case DW_LNS_advance_pc:
		machine->address += cursor_uleb(program) * header->instruction_size;
		break;
	case DW_LNS_advance_line:
		machine->line += (u32)cursor_sleb(program);
		break;
	case DW_LNS_set_file:
		machine->file = cursor_uleb(program);
		break;
	case DW_LNS_const_add_pc:
		machine->address += (255U - header->opcode_base) / header->line_range *
				    header->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		machine->address += cursor_fixed(program, 2);
		break;
	default:
		for (u8 i = 0; i < header->operand_counts[opcode - 1]; i++)
			cursor_uleb(program);
	}
}

bool line_table_init(struct line_table *table, const struct line_sections *sections, u64 offset,
		     const char *folder)
{
	struct header header = { .sections = sections };
	struct machine machine = { .file = 1, .line = 1 };
	struct cursor program = sections->lines;

	*table = (struct line_table){ 0 };
	cursor_take(&program, offset);
	if (!read_header(table, &header, &program, folder))
		return false;
	array_push(&table->first_rows, 0);
	while (cursor_left(&program)) {
		u8 opcode = cursor_fixed(&program, 1);

		if (opcode < header.opcode_base) {
			run_standard(table, &header, &machine, opcode, &program);
			continue;
		}
		opcode -= header.opcode_base;
		machine.address += opcode / header.line_range * header.instruction_size;
		machine.line += header.line_base + opcode % header.line_range;
		add_row(table, &machine);
	}
	ranges_index(&table->sequences);
	return !program.failed;
}

void line_table_deinit(struct line_table *table)
{
	array_free(&table->folders);
	array_free(&table->files);
	array_free(&table->rows);
	array_free(&table->sequences);
	array_free(&table->first_rows);
}

u64 line_table_memory(const struct line_table *table)
{
	return table->files.capacity * sizeof(struct source_file) +
	       table->rows.capacity * sizeof(struct line_row) +
	       table->sequences.capacity * sizeof(struct range);
}

bool line_table_find(const struct line_table *table, u64 address, u32 *file, u32 *line)
{
	const struct range *sequence = ranges_find(&table->sequences, address);

	if (!sequence)
		return false;

	const u32 *bounds = &table->first_rows.items[UINT32_MAX - sequence->value];
	size_t low = bounds[0];

	for (size_t end = bounds[1]; low + 1 < end;) {
		size_t middle = low + (end - low) / 2;

		if (table->rows.items[middle].offset <= address - sequence->start)
			low = middle;
		else
			end = middle;
	}
	*file = table->rows.items[low].file;
	*line = table->rows.items[low].line;
	return true;
}

static const char *join(const char *folder, const char *path, struct arena *arena)
{
	if (path[0] == '/' || !*folder)
		return path;

	char *text = xasprintf("%s/%s", folder, strncmp(path, "./", 2) ? path : path + 2);

	path = arena_string(arena, text);
	free(text);
	return path;
}

const char *line_table_path(struct line_table *table, u64 file, struct arena *arena)
{
	if (file >= table->files.count || !*table->files.items[file].name)
		return NULL;

	struct source_file *source = &table->files.items[file];

	if (source->path)
		return source->path;
	source->path = source->name;
	if (source->folder < table->folders.count) {
		source->path = join(table->folders.items[source->folder], source->path, arena);
		/* The first folder is the one compiled in, and the others may be relative to it. */
		if (source->folder)
			source->path = join(table->folders.items[0], source->path, arena);
	}
	return source->path;
}
