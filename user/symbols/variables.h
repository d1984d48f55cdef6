/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/map.h"
#include "process/binary.h"

/* The writable variables of files, each read when it is first asked about. All zeroes is an empty one. */
struct variables {
	struct map by_binary;
};

void variables_free(struct variables *variables);
void variables_forget(struct variables *variables, const struct binary *binary);

/*
 * For an address as the file was linked: "queue+0x28", or "libfoo.so+0x4a2f0" without a symbol. To be
 * freed. NULL if it lies outside the file's data.
 */
char *variables_name(struct variables *variables, struct binary *binary, u64 address);
