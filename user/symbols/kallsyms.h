/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "symbols/kernel_functions.h"

/*
 * The running kernel's functions. The kernel takes long to print them, so the list is read only as
 * far as the addresses asked for. Any thread may call.
 */
struct kallsyms;

/* NULL if the list is missing or its addresses are hidden, as by kptr_restrict. */
struct kallsyms *kallsyms_open(const char *path);
void kallsyms_close(struct kallsyms *kallsyms);

/* From now on, addresses are looked up that way, and not in the list. */
void kallsyms_ask_by(struct kallsyms *kallsyms, struct kernel_asker asker);

/* Whether an address lies where modules and generated code go, outside the kernel's own image. */
bool kallsyms_is_loadable(const struct kallsyms *kallsyms, u64 address);

/*
 * The function at or before an address; with an owner, only if it is that one's. For loadable code,
 * a list that was read before the given time is read again.
 */
bool kallsyms_find(struct kallsyms *kallsyms, u64 address, u64 time_ns, const char *owner,
		   struct kernel_symbol *symbol);

/* Where a function or label of that name starts, among those read so far; or 0. */
u64 kallsyms_address_of(struct kallsyms *kallsyms, const char *name);

/* After this, only a lookup in code that was loaded later reads the list. */
void kallsyms_read_all(struct kallsyms *kallsyms);

/* Whether another thread is reading the list, so that a call would wait for it. */
bool kallsyms_is_busy(struct kallsyms *kallsyms);
