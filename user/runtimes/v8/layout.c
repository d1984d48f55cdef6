// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/v8/layout.h"

#include <stdio.h>

#include "base/cursor.h"
#include "runtimes/vm/symbols.h"

#define INTERNAL "_ZN2v88internal"
#define SMALLEST_BUILTINS (256U << 10)
#define LONGEST_ACCESSOR 96
#define OPCODE_CALL 0xe8

/* clang-format off */
static const struct v8_release releases[] = {
	/*        header start data positions flags size  bytecode  literals id  regexp, wraps, flags, safepoints */
	{ 10, 2,  128,   0,    16,  24,       48,   40,   32,       2,       5,  3, false, 1, 0 }, /* Node 18 */
	{ 11, 3,  16,    40,   16,  24,       48,   56,   32,       2,       5,  3, false, 1, 0 }, /* 20 */
	{ 12, 4,  32,    40,   8,   16,       48,   52,   24,       2,       5,  3, false, 1, 0 }, /* 22 */
	{ 13, 6,  32,    40,   8,   16,       52,   56,   24,       3,       6,  3, true,  1, 4 }, /* 24 */
	{ 14, 1,  32,    40,   8,   16,       52,   56,   24,       3,       6,  4, true,  2, 4 }, /* 25 */
	{ 14, 6,  32,    40,   8,   16,       52,   56,   24,       3,       6,  4, true,  2, 4 }, /* 26 */
};
/* clang-format on */

#define CONSTANT(name, symbol) { symbol, offsetof(struct v8_constants, name) },
static const struct {
	const char *symbol;
	size_t at;
} constants[] = { V8_CONSTANTS(CONSTANT) };

struct search {
	const struct image *image;
	struct vm_build *build;
	u32 major, minor, nr_found;
	bool is_found[ARRAY_SIZE(constants)];
	u64 stats_accessor, public_accessor;
};

static void note_constant(struct search *search, const char *name, u64 address)
{
	struct v8_layout *layout = search->build->layout;

	if (text_after(name, "type_TrustedByteArray__"))
		image_read(search->image, address, &layout->trusted_bytes_type, sizeof(u32));
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		if (search->is_found[i] || !text_after(name, constants[i].symbol))
			continue;
		search->is_found[i] =
			image_read(search->image, address,
				   (u8 *)&layout->constants + constants[i].at, sizeof(u32));
		search->nr_found += search->is_found[i];
	}
}

static void note_internal(struct search *search, const char *name,
			  const struct image_symbol *symbol)
{
	static const char *const collector[] = {
		"4Heap14CollectGarbageE",
		"4Heap24PerformGarbageCollection",
		"18IncrementalMarking4StepE",
		"18IncrementalMarking5StartE",
		"17ConcurrentMarking3RunE",
		"17ConcurrentMarking8RunM",
		"18ScavengerCollector7JobTask3RunE",
		"16ScavengerJobTask3RunE",
		"12_GLOBAL__N_116ScavengerJobTask3RunE",
		"7Sweeper10SweeperJob3RunE",
		"7Sweeper15MajorSweeperJob3RunE",
		"17PageEvacuationJob3RunE",
		"19PointersUpdatingJob3RunE",
		NULL,
	};
	struct v8_layout *layout = search->build->layout;

	if (text_begins_with_any(name, collector))
		extents_add_symbol(&search->build->collector, symbol);
	else if (text_after(name, "23OptimizedCompilationJob10ExecuteJobE"))
		extents_add_symbol(&search->build->compiler, symbol);
	else if (!strcmp(name, "7Version6major_E"))
		image_read(search->image, symbol->address, &search->major, sizeof(u32));
	else if (!strcmp(name, "7Version6minor_E"))
		image_read(search->image, symbol->address, &search->minor, sizeof(u32));
	else if (!strcmp(name, "7Isolate23GetCurrentLongTaskStatsEv"))
		search->stats_accessor = symbol->address;
	else if (!strcmp(name, "11interpreter9Bytecodes14kBytecodeSizesE") &&
		 symbol->size <= sizeof(layout->bytecode_sizes) &&
		 image_read(search->image, symbol->address, layout->bytecode_sizes, symbol->size))
		layout->nr_bytecodes = symbol->size / OPERAND_SCALES;
}

static void note_symbol(void *context, const struct image_symbol *symbol)
{
	struct search *search = context;
	const char *rest;

	if ((rest = text_after(symbol->name, INTERNAL)))
		note_internal(search, rest, symbol);
	else if ((rest = text_after(symbol->name, "v8dbg_")))
		note_constant(search, rest, symbol->address);
	else if (!strcmp(symbol->name, "_ZN2v87metrics13LongTaskStats3GetEPNS_7IsolateE"))
		search->public_accessor = symbol->address;
}

/* The built-in functions come from V8's own compiler, as one large block without unwind rules. */
static struct extent find_builtins(const struct image *image, const struct binary *binary)
{
	struct extent best = { 0 };

	for (u32 i = 0; i + 1 < image->nr_starts; i++) {
		const u8 *row = image->starts + 8 * (size_t)i;
		u64 start = image->starts_base + s32_at(row),
		    next = image->starts_base + s32_at(row + 8);
		u32 entry[4]; /* its length, its CIE, and its function's start and size */

		if (next - start < max_u64(SMALLEST_BUILTINS, best.end - best.start) ||
		    !image_read(image, image->starts_base + s32_at(row + 4), entry,
				sizeof(entry)) ||
		    start + entry[3] + SMALLEST_BUILTINS > next)
			continue;
		if (binary_offset_of(binary, start + entry[3], &start) &&
		    binary_offset_of(binary, next, &next))
			best = (struct extent){ start, next };
	}
	return best;
}

/*
 * V8 sums its pauses for v8::metrics::LongTaskStats, and those of full collections come first. The
 * accessor of that structure adds its offset to the isolate's address: lea OFFSET(%reg), %rax.
 */
static u32 find_full_pauses(const struct search *search)
{
	u64 accessor = search->stats_accessor;
	u8 code[LONGEST_ACCESSOR];
	const u8 *call;

	if (!accessor && image_read(search->image, search->public_accessor, code, sizeof(code)) &&
	    (call = memchr(code, OPCODE_CALL, sizeof(code) - sizeof(s32))))
		accessor = search->public_accessor + (call - code) + 5 + s32_at(call + 1);
	if (!image_read(search->image, accessor, code, sizeof(code)))
		return 0;
	for (const u8 *at = code; at + 7 <= code + sizeof(code); at++) {
		if (at[0] == 0x48 && at[1] == 0x8d && (at[2] == 0x83 || at[2] == 0x87))
			return s32_at(at + 3);
	}
	return 0;
}

static const char *find_problem(const struct search *search, struct v8_layout *layout)
{
	const struct v8_release *release = releases, *end = releases + ARRAY_SIZE(releases);

	while (release < end &&
	       (release->major != search->major || release->minor != search->minor))
		release++;
	if (release == end)
		return "only the V8 of Node 18, 20, 22 and 24 to 26 is known";
	if (search->nr_found == ARRAY_SIZE(constants) && layout->constants.tagged_shift != 3)
		return "this build compresses its pointers";
	layout->full_pauses = find_full_pauses(search);
	if (search->nr_found != ARRAY_SIZE(constants) || !layout->full_pauses ||
	    !layout->builtins.end)
		return "this build does not describe its objects as others do";
	layout->release = release;
	return NULL;
}

bool v8_recognise(const struct image *image, struct binary *binary, struct vm_build *build)
{
	struct search search = { image, .build = build };
	struct v8_layout *layout;

	if (!image_export(image, "v8dbg_SmiTag"))
		return false;
	build->layout = layout = xcalloc(1, sizeof(*layout));
	layout->trusted_bytes_type = UINT16_MAX;
	image_visit_symbols(image, note_symbol, &search);
	layout->builtins = find_builtins(image, binary);
	snprintf(build->title, sizeof(build->title), "V8 %u.%u", search.major, search.minor);
	build->problem = find_problem(&search, layout);
	binary->has_own_unwinder = layout->builtins.end;
	return true;
}
