/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/array.h"
#include "recording/types.h"

/* The functions at one address, outermost first. */
struct locations {
	struct location *items;
	size_t count, capacity;
};

/* All that can name the code of one ELF file. One thread at a time uses it. */
struct file_names;

/* The bytes must outlive it. NULL if they are not ELF. */
struct file_names *file_names_create(const u8 *bytes, size_t size);
void file_names_destroy(struct file_names *names);

/* Finds none for code without a name. The strings last until the next call. */
void file_names_at(struct file_names *names, u64 offset, struct locations *found);
