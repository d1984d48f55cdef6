/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

/*
 * Each target gives any bytes to a parser, and aborts unless what comes out keeps the parser's
 * promises. It returns how much was made of them. libFuzzer and the unit tests both drive these.
 */

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../host/walks.h"
#include "profile/load.h"
#include "recording/format.h"
#include "runtimes/codes.h"
#include "symbols/jit_formats.h"
#include "unwind/cfi_program.h"
#include "unwind/x86/scan.h"

#define MUST(condition)                                                              \
	do {                                                                         \
		if (!(condition)) {                                                  \
			fprintf(stderr, "%s: not true: %s\n", __func__, #condition); \
			abort();                                                     \
		}                                                                    \
	} while (0)

/* Without this, nearly every change would be turned away at the checksum. */
static inline void mend_checksums(u8 *bytes, size_t size)
{
	struct chunk_head head;

	for (size_t at = sizeof(struct file_head); at + sizeof(head) <= size;
	     at += sizeof(head) + head.stored_size) {
		memcpy(&head, bytes + at, sizeof(head));
		if (head.stored_size > size - at - sizeof(head))
			return;
		head.checksum = chunk_checksum(&head, bytes + at + sizeof(head));
		memcpy(bytes + at, &head, sizeof(head));
	}
}

static inline size_t read_all_samples(struct reader *reader)
{
	const struct recording *recording = reader_recording(reader);
	struct sample sample;
	size_t count = 0;

	for (; reader_next(reader, &sample); count++)
		MUST(sample.stack < recording->stacks.count &&
		     sample.thread < recording->threads.count);
	for (size_t i = 1; i < recording->stacks.count; i++)
		MUST(recording->stacks.items[i].caller < i &&
		     recording->stacks.items[i].frame < recording->frames.count);
	array_for_each(frame, &recording->frames)
		MUST(frame->dso < recording->dsos.count);
	MUST(recording->complete || recording->warning);
	return count;
}

static inline size_t fuzz_recording(const u8 *bytes, size_t size)
{
	struct view view = { .lines = size & 1, .wakers = size & 2, .keep_events = size & 4 };
	int fd = memfd_create("recording", 0);
	u8 *copy = xmemdup(bytes, size);
	struct loaded_profile loaded;
	struct reader *reader;
	struct error err;
	size_t count = 0;
	char path[32];

	mend_checksums(copy, size);
	MUST(write(fd, copy, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	reader = reader_open(path, &err);
	if (reader) {
		count = read_all_samples(reader);
		reader_close(reader);
		profile_load(&loaded, (const char *[]){ path }, 1, &view, &err);
		loaded_profile_free(&loaded);
	}
	close(fd);
	free(copy);
	return count;
}

#define STACK_LIMIT (UINT64_C(1) << 47)

/* The input stands for all of memory, again and again. The module checks no address but by this. */
static inline bool read_fake_stack(const void *memory, __u64 address, __u64 *word)
{
	const struct cursor *stack = memory;

	MUST(address <= STACK_LIMIT + HRS_STACK_REACH - sizeof(*word));
	if (cursor_left(stack) < sizeof(*word))
		return false;
	memcpy(word, stack->at + address % (cursor_left(stack) - sizeof(*word) + 1), sizeof(*word));
	return true;
}

static inline size_t walk_fake_stack(const struct hrs_row *rows, u32 count, struct cursor input)
{
	struct cursor registers = input;
	struct hrs_frame frame = { .sp = HRS_STACK_MARGIN + cursor_fixed(&registers, 6) / 4 };
	size_t depth = 0;

	for (frame.bp = cursor_fixed(&registers, 8); depth < 64; depth++) {
		struct hrs_rule rule = hrs_rows_find(rows, count, frame.pc & 0xfff);
		u64 sp = frame.sp;

		if (hrs_step(&frame, &rule, STACK_LIMIT, read_fake_stack, &input) >
		    HRS_STEP_INTERRUPTED)
			break;
		MUST(hrs_sp_is_valid(frame.sp, STACK_LIMIT));
		MUST(frame.sp > sp || rule.kind == HRS_RULE_SIGNAL ||
		     rule.kind == HRS_RULE_OTHER_STACK || rule.kind == HRS_RULE_SAVED_SP ||
		     rule.kind == HRS_RULE_LINKED_SP ||
		     (rule.kind == HRS_RULE_BP && sp - frame.sp > HRS_STACK_MARGIN));
	}
	return depth;
}

/* Rows as they may be uploaded: a count, the rows, and a stack. */
static inline size_t fuzz_step(const u8 *bytes, size_t size)
{
	struct cursor input = cursor_over(bytes, size);
	u32 count = cursor_fixed(&input, 1) % 16;
	struct hrs_row rows[16] = { 0 };

	for (u32 i = 0; i < count; i++) {
		rows[i].offset = (i ? rows[i - 1].offset : 0) + cursor_fixed(&input, 1);
		rows[i].rule = cursor_fixed(&input, 4);
	}
	return hrs_rows_are_valid(rows, count) ? walk_fake_stack(rows, count, input) : 0;
}

/* Two factors, then the call frame programs of a common entry and of a function. */
static inline size_t fuzz_cfi(const u8 *bytes, size_t size)
{
	struct cursor input = cursor_over(bytes, size);
	struct cie cie = { .is_usable = true, .is_signal = size & 1 };
	struct rows table = { 0 };
	size_t length, count;
	const u8 *initial;

	cie.code_factor = cursor_uleb(&input);
	cie.data_factor = (s64)cursor_leb(&input, true);
	length = cursor_fixed(&input, 1);
	initial = cursor_take(&input, length);
	if (!initial || !cfi_run_initial(&cie, cursor_over(initial, length)))
		return 0;
	cfi_run(&cie, input, 0, 0x1000, &table);
	MUST(hrs_rows_are_valid(table.items, table.count));
	walk_fake_stack(table.items, table.count, input);
	count = table.count;
	array_free(&table);
	return count;
}

static inline size_t unwind_file(struct binary *binary)
{
	struct rows table = { 0 };
	size_t count = rows_build(binary, &table) ? table.count : 0;

	for (size_t i = 0; i < count && i < 32; i++) {
		u64 offset = table.items[i].offset;
		struct frame_rule *rule = i & 2 ? scan_from_start(binary, offset) :
						  scan_to_return(code_of(binary), offset, i & 1);

		if (rule)
			rule_destroy(rule);
	}
	array_free(&table);
	return count;
}

/* A whole file that a target has mapped: its headers, .eh_frame and instructions. */
static inline size_t fuzz_elf(const u8 *bytes, size_t size)
{
	char path[] = "/tmp/hrsample-fuzz-XXXXXX";
	struct binaries *binaries = binaries_create();
	struct mapping_report report = { .pid = getpid(), .tid = getpid(), .path = path };
	int fd = mkstemp(path);
	struct binary *binary;
	struct stat status;
	size_t count = 0;

	MUST(write(fd, bytes, size) == (ssize_t)size && !fstat(fd, &status));
	void *mapped = mmap(NULL, size + 1, PROT_READ, MAP_PRIVATE, fd, 0);

	report.start = (uintptr_t)mapped;
	report.end = (report.start + size + 4096) & ~UINT64_C(4095);
	report.device = status.st_dev;
	report.inode = status.st_ino;
	binary = binaries_get(binaries, &report);
	if (binary && binary_load(binary))
		count = unwind_file(binary);
	binaries_destroy(binaries);
	munmap(mapped, size + 1);
	close(fd);
	unlink(path);
	return count;
}

/* Looks up what may be addresses, and tidies the input as if it were a name. Frees the table. */
static inline size_t use_jit_table(struct jit_table *table, const u8 *bytes, size_t size)
{
	char *text = xasprintf("%.*s", (int)size, (const char *)bytes);
	size_t count = table->count;
	struct arena arena = { 0 };

	for (size_t at = 0; at < size; at += 1 + size / 64) {
		struct cursor number = cursor_over(bytes + at, size - at);
		u64 address = at & 1 ? cursor_fixed(&number, 8) : strtoull(text, NULL, 16) + at;
		const struct jit_code *code = jit_table_find(table, address, at).code;

		MUST(!code || address - code->start < code->size);
		MUST(!code || jit_location(code->name, &arena).name);
	}
	MUST(jit_location(text, &arena).name);
	arena_free(&arena);
	jit_table_free(table);
	free(text);
	return count;
}

/* Both files grow, so they are read in two parts, and must give what one reading gives. */
static inline size_t fuzz_perf_map(const u8 *bytes, size_t size)
{
	struct jit_table whole = { 0 }, parts = { 0 };
	size_t done = perf_map_parse(&parts, bytes, size / 2, 1);

	MUST(done <= size / 2);
	perf_map_parse(&parts, bytes + done, size - done, 1);
	perf_map_parse(&whole, bytes, size, 1);
	MUST(parts.count == whole.count);
	jit_table_free(&parts);
	return use_jit_table(&whole, bytes, size);
}

static inline size_t fuzz_jitdump(const u8 *bytes, size_t size)
{
	struct jitdump_state state = { 0 };
	struct jit_table whole = { 0 }, parts = { 0 };
	u64 done = jitdump_parse(&state, &parts, bytes, size / 2, 1);

	if (done < size)
		jitdump_parse(&state, &parts, bytes + done, size - done, 1);
	jitdump_parse(&(struct jitdump_state){ 0 }, &whole, bytes, size, 1);
	MUST(parts.count == whole.count);
	jit_table_free(&parts);
	return use_jit_table(&whole, bytes, size);
}

static inline void leave_code_as_it_is(struct code *code, const char *owner, u32 flags)
{
	(void)code;
	(void)owner;
	(void)flags;
}

/* A snapshot of an interpreter, for the module's walks. What they write must decode. */
static inline size_t fuzz_interpreter(const u8 *bytes, size_t size)
{
	static const struct language language = { .finish_code = leave_code_as_it_is };
	/* A new seed makes the walk define every code again. */
	static u64 seed;
	struct interp_stack stack = { .section = walks_run(bytes, size, size & 1 ? 3 : 100,
							   size & 2 ? 256 : HRS_MAX_INTERP_BYTES,
							   ++seed) };
	struct codes codes = { 0 };

	if (!stack.section)
		return 0;
	MUST(codes_read_stack(&codes, &language, 0, &stack));
	codes_free(&codes);
	return stack.nr_frames;
}

#define BYTES(text) (const u8 *)(text), sizeof(text) - 1

/* Each with a valid input to start from, unless that is a file. */
static const struct fuzz_target {
	const char *name;
	size_t (*run)(const u8 *bytes, size_t size);
	const u8 *seed;
	size_t seed_size;
} fuzz_targets[] = {
	{ "recording", fuzz_recording, NULL, 0 },
	{ "elf", fuzz_elf, NULL, 0 },
	{ "interpreter", fuzz_interpreter, NULL, 0 },
	{ "step", fuzz_step,
	  BYTES("\3"
		"\0\x20\x20\0\0"
		"\x80\x21\x20\0\0"
		"\x80\2\0\0\0"
		"\0\x10\0\0\0\0"
		"\0\x80\0\0\0\0\0\0"
		"\x90\x90\0\0\0\0\0\0"
		"\x10\xa1\0\0\0\0\0\0") },
	{ "cfi", fuzz_cfi,
	  BYTES("\1\x78\5\x0c\7\x08\x90\1"
		"\x41\x0e\x10\x86\2\x43\x0d\6\x50\x0a\x0c\7\x08\x41\x0b"
		"\x44\x0f\x0b\x77\x08\x80\0\x3f\x1a\x3b\x2a\x33\x24\x22") },
	{ "perf_map", fuzz_perf_map,
	  BYTES("7f0000001000 40 JS:*parse /app/index.js:12:7\n"
		"0x7f0000001020 0x200 void java.util.HashMap.put(int)\n"
		"7f0000002000 8 py::work:/app/a.py\n") },
	{ "jitdump", fuzz_jitdump,
	  BYTES("DTiJ\1\0\0\0\x28\0\0\0\x3e\0\0\0\0\0\0\0\1\0\0\0\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
		/* A load, and a move. */
		"\0\0\0\0\x3e\0\0\0\2\0\0\0\0\0\0\0\1\0\0\0\1\0\0\0\0\x10\0\0\0\0\0\0"
		"\0\x10\0\0\0\0\0\0\1\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0work\0\xc3"
		"\1\0\0\0\x40\0\0\0\3\0\0\0\0\0\0\0\1\0\0\0\1\0\0\0\0\x20\0\0\0\0\0\0"
		"\0\x10\0\0\0\0\0\0\0\x20\0\0\0\0\0\0\1\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0") },
};

static inline const struct fuzz_target *find_fuzz_target(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(fuzz_targets); i++) {
		if (!strcmp(fuzz_targets[i].name, name))
			return &fuzz_targets[i];
	}
	return NULL;
}
