/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/types.h"

#define MEMORY_LINE_BYTES 512
#define MEMORY_LINES 32
/* For one sample. A read costs its bytes and a page more, so made-up structures cannot hold up the recorder. */
#define MEMORY_BUDGET (320U << 20)

/*
 * A live process's memory, read through /proc. The descriptor stands for one address space, so
 * nothing is read from the program that follows an exec, or that gets the same PID.
 */
struct vm_memory {
	int fd; /* -1 if it is not open */
	bool is_gone;
	bool has_failed; /* some read since memory_refresh() */
	u32 round;
	u32 spent; /* of the budget */
	struct memory_line {
		u64 address;
		u32 round;
		u8 bytes[MEMORY_LINE_BYTES];
	} lines[MEMORY_LINES];
};

/* Returns 0, or an errno. */
int memory_open(struct vm_memory *memory, u32 tid);
void memory_close(struct vm_memory *memory);

/* Forgets what was read, and that anything failed. */
static inline void memory_refresh(struct vm_memory *memory)
{
	memory->round++;
	memory->has_failed = false;
}

/* Straight from the process. */
bool memory_read_now(struct vm_memory *memory, u64 address, void *to, size_t size);
/* As it was at some time since memory_refresh(). A failure gives zeroes, and is noted. */
bool memory_read(struct vm_memory *memory, u64 address, void *to, size_t size);

/* An unsigned number of up to 8 bytes. */
static inline u64 memory_number(struct vm_memory *memory, u64 address, size_t size)
{
	u64 value = 0;

	memory_read(memory, address, &value, size);
	return value;
}

static inline u64 memory_word(struct vm_memory *memory, u64 address)
{
	return memory_number(memory, address, sizeof(u64));
}

static inline s32 memory_int(struct vm_memory *memory, u64 address)
{
	return (s32)memory_number(memory, address, sizeof(s32));
}

/* A C string, cut to fit. Returns the text. */
const char *memory_string(struct vm_memory *memory, u64 address, char *text, size_t room);
