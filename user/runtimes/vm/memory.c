// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/vm/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define HIGHEST_ADDRESS (1ULL << 56)
#define COST_OF_A_READ 4096

int memory_open(struct vm_memory *memory, u32 tid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/mem", tid);
	memory->fd = open(path, O_RDONLY | O_CLOEXEC);
	memory->is_gone = memory->fd < 0;
	memory_refresh(memory);
	return memory->fd < 0 ? errno : 0;
}

void memory_close(struct vm_memory *memory)
{
	if (memory->fd >= 0)
		close(memory->fd);
	memory->fd = -1;
	memory->is_gone = true;
}

bool memory_read_now(struct vm_memory *memory, u64 address, void *to, size_t size)
{
	ssize_t got;

	if (memory->is_gone || address >= HIGHEST_ADDRESS)
		return false;
	/* A single word, such as a counter, is always read. */
	if (size > sizeof(u64)) {
		memory->spent = min_u64(memory->spent + size + COST_OF_A_READ, MEMORY_BUDGET);
		if (memory->spent == MEMORY_BUDGET)
			return false;
	}
	got = pread(memory->fd, to, size, (off_t)address);
	/* An address that is not mapped gives an error, and an address space that has ended nothing. */
	if (!got && size)
		memory_close(memory);
	return got == (ssize_t)size;
}

static const struct memory_line *line_at(struct vm_memory *memory, u64 address)
{
	struct memory_line *line = &memory->lines[address / MEMORY_LINE_BYTES % MEMORY_LINES];

	if (line->address == address && line->round == memory->round)
		return line;
	line->address = address;
	line->round =
		memory->round - !memory_read_now(memory, address, line->bytes, MEMORY_LINE_BYTES);
	return line->round == memory->round ? line : NULL;
}

static bool read_by_lines(struct vm_memory *memory, u64 address, u8 *to, size_t size)
{
	while (size) {
		size_t at = address % MEMORY_LINE_BYTES,
		       part = min_u64(size, MEMORY_LINE_BYTES - at);
		const struct memory_line *line = line_at(memory, address - at);

		if (!line)
			return false;
		to = mempcpy(to, line->bytes + at, part);
		address += part;
		size -= part;
	}
	return true;
}

bool memory_read(struct vm_memory *memory, u64 address, void *to, size_t size)
{
	if (address >= MEMORY_LINE_BYTES &&
	    (size > MEMORY_LINE_BYTES ? memory_read_now(memory, address, to, size) :
					read_by_lines(memory, address, to, size)))
		return true;
	memset(to, 0, size);
	memory->has_failed = true;
	return false;
}

const char *memory_string(struct vm_memory *memory, u64 address, char *text, size_t room)
{
	size_t length = 0;

	while (length + 1 < room &&
	       (text[length] = (char)memory_number(memory, address + length, 1)))
		length++;
	text[length] = '\0';
	return text;
}
