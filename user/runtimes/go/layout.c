// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/go/layout.h"

#include "base/cursor.h"
#include "symbols/go_table.h"

#define OLDEST_MINOR 19
#define BUILD_INFO_HEAD 32
#define STRUCT_FIELDS 56 /* in a type's descriptor */
#define MAX_FIELDS 128
#define MAX_REASONS 128
#define LONGEST_TEXT 40

struct field {
	u64 name, type, offset;
};

struct fields {
	size_t count;
	struct field all[MAX_FIELDS];
	u8 names[MAX_FIELDS][LONGEST_TEXT]; /* flags, a length, and the letters */
};

/* The version is "go1.22.3", or a development build's text that has the like. 0 if it is unknown. */
static u32 read_minor(Elf *elf)
{
	GElf_Shdr header;
	const u8 *bytes = elf_section_bytes(elf, ".go.buildinfo", &header);
	struct cursor info = cursor_over(bytes, bytes ? header.sh_size : 0);
	char version[LONGEST_TEXT] = "";
	const char *found;
	size_t size;

	cursor_take(&info, BUILD_INFO_HEAD);
	size = min_u64(cursor_uleb(&info), sizeof(version) - 1);
	bytes = cursor_take(&info, size);
	if (bytes && !info.failed)
		memcpy(version, bytes, size);
	found = strstr(version, "go1.");
	return found ? strtoul(found + strlen("go1."), NULL, 10) : 0;
}

static struct extent function_named(const struct go_table *table, const char *name)
{
	struct extent function = { 0 };

	go_table_find(table, name, &function.start, &function.end);
	return function;
}

static size_t find_uses(const struct binary *binary, const struct go_table *table, const char *name,
			u64 bias, u64 *uses, size_t room)
{
	size_t count = go_data_uses(binary, function_named(table, name), uses, room);

	for (size_t i = 0; i < count; i++)
		uses[i] += bias;
	return count;
}

static bool find_parts(struct go_program *program, const struct binary *binary,
		       const struct go_table *table, u64 bias)
{
	u64 list[2];

	/* The first is there only in a build without inlining. */
	if (find_uses(binary, table, "runtime.atomicAllG", bias, list, 2) < 2 &&
	    find_uses(binary, table, "runtime.forEachGRace", bias, list, 2) < 2)
		return false;
	program->count = list[0];
	program->array = list[1];
	program->group_wait = function_named(table, "sync.(*WaitGroup).Wait");
	program->group_wait.start += bias;
	program->group_wait.end += bias;
	find_uses(binary, table, "runtime.waitReason.String", bias, program->texts, GO_CANDIDATES);
	return find_uses(binary, table, "runtime.malg", bias, program->types, GO_CANDIDATES);
}

/* A mapping begins at a page, and so may begin before its code does. */
static u64 load_bias(const struct mapping *mapping)
{
	const struct dso *dso = &mapping->binary->dso;

	for (u32 i = 0; i < dso->nr_segments; i++) {
		const struct code_segment *segment = &dso->segments[i];

		if (segment->offset + segment->size > mapping->offset)
			return mapping->start - mapping->offset + segment->offset -
			       segment->address;
	}
	return 0;
}

const char *go_program_find(struct go_program *program, const struct mapping *mapping)
{
	struct binary *binary = mapping->binary;
	Elf *elf = binary_open_elf(binary);
	struct go_table *table = elf ? go_table_open(elf) : NULL;
	const char *problem = NULL;

	*program = (struct go_program){ .minor = elf ? read_minor(elf) : 0 };
	if (binary->is_32_bit)
		problem = "it is a 32-bit program";
	else if (program->minor < OLDEST_MINOR)
		problem = "it was not built with Go 1.19 or later";
	else if (!table || !find_parts(program, binary, table, load_bias(mapping)))
		problem = "the runtime's list of them was not found in this build";
	free(table);
	elf_end(elf);
	return problem;
}

static void read_fields(struct target_memory *memory, u64 type, struct fields *fields)
{
	struct memory_piece pieces[MAX_FIELDS];
	u64 slice[2];

	fields->count = 0;
	if (!memory_read(memory, type + STRUCT_FIELDS, slice, sizeof(slice)) ||
	    slice[1] > MAX_FIELDS ||
	    !memory_read(memory, slice[0], fields->all, slice[1] * sizeof(struct field)))
		return;
	fields->count = slice[1];
	memset(fields->names, 0, sizeof(fields->names));
	for (size_t i = 0; i < fields->count; i++)
		pieces[i] = (struct memory_piece){ fields->all[i].name, fields->names[i],
						   .size = LONGEST_TEXT };
	memory_read_pieces(memory, pieces, fields->count);
}

static const struct field *field_named(const struct fields *fields, const char *name)
{
	for (size_t i = 0; i < fields->count; i++) {
		if (fields->names[i][1] == strlen(name) &&
		    !memcmp(fields->names[i] + 2, name, strlen(name)) &&
		    fields->all[i].offset < GO_MAX_G_SIZE / 2)
			return &fields->all[i];
	}
	return NULL;
}

static bool read_offsets(struct go_layout *layout, struct target_memory *memory, u64 type)
{
	const struct {
		const char *name;
		u32 *offset;
	} wanted[] = {
		{ "stack", &layout->stack },
		{ "m", &layout->m },
		{ "sched", &layout->sched },
		{ "atomicstatus", &layout->status },
		{ "goid", &layout->id },
		{ "waitreason", &layout->reason },
		{ "gopc", &layout->creator },
		{ "trackingSeq", &layout->switches },
		{ "startpc", &layout->start },
		{ "labels", &layout->labels },
		{ "syscallsp", &layout->syscall_sp },
	};
	const struct field *field;
	struct fields fields;
	u64 registers = 0;

	read_fields(memory, type, &fields);
	layout->size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		field = field_named(&fields, wanted[i].name);
		if (!field)
			return false;
		*wanted[i].offset = field->offset;
		layout->size = max_u64(layout->size, field->offset + 2 * sizeof(u64));
		if (wanted[i].offset == &layout->sched)
			registers = field->type;
	}
	read_fields(memory, registers, &fields);
	field = field_named(&fields, "bp");
	if (!field)
		return false;
	layout->bp = layout->sched + field->offset;
	return layout->bp + sizeof(u64) <= layout->size;
}

static u8 state_of_reason(const char *reason)
{
	/* The first that the reason starts with. */
	static const struct {
		const char *start;
		u8 state;
	} kinds[] = {
		{ "IO wait", STATE_IO_WAIT },	      { "chan ", STATE_CHANNEL_WAIT },
		{ "select", STATE_SELECT_WAIT },      { "sleep", STATE_SLEEP },
		{ "semacquire", GO_SEMAPHORE },	      { "sync.Mutex.", STATE_LOCK_WAIT },
		{ "sync.RWMutex.", STATE_LOCK_WAIT }, { "sync.WaitGroup.", STATE_TASK_WAIT },
		{ "preempted", STATE_RUNNABLE },      { "GC worker", GO_AT_REST },
		{ "GC sweep wait", GO_AT_REST },      { "GC scavenge wait", GO_AT_REST },
		{ "force gc", GO_AT_REST },	      { "finalizer wait", GO_AT_REST },
		{ "cleanup wait", GO_AT_REST },	      { "GOMAXPROCS updater", GO_AT_REST },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!strncmp(reason, kinds[i].start, strlen(kinds[i].start)))
			return kinds[i].state;
	}
	return STATE_WAIT;
}

/* Their numbers change from release to release, and their texts do not. */
static bool read_reasons(struct go_layout *layout, struct target_memory *memory, u64 table)
{
	bool has_sleep = false;

	memset(layout->state_by_reason, STATE_WAIT, sizeof(layout->state_by_reason));
	for (size_t i = 1; i < MAX_REASONS; i++) {
		char text[LONGEST_TEXT] = "";
		u64 string[2];

		if (!memory_read(memory, table + i * sizeof(string), string, sizeof(string)) ||
		    !memory_read(memory, string[0], text, min_u64(string[1], sizeof(text) - 1)))
			break;
		layout->state_by_reason[i] = state_of_reason(text);
		has_sleep |= !strcmp(text, "sleep");
	}
	return has_sleep;
}

bool go_layout_read(struct go_layout *layout, const struct go_program *program,
		    struct target_memory *memory)
{
	bool has_offsets = false, has_reasons = false;

	for (size_t i = 0; i < GO_CANDIDATES; i++) {
		has_offsets = has_offsets || read_offsets(layout, memory, program->types[i]);
		has_reasons = has_reasons || read_reasons(layout, memory, program->texts[i]);
	}
	return has_offsets && has_reasons;
}
