/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_PAGES_H
#define HRS_PAGES_H

#include <linux/types.h>

/*
 * NUMA balancing takes away a process's access to its own pages, to see from the faults which
 * node uses them. With page faults off such a page can't be read until the process touches it,
 * which for outer frames and interpreters' names is never. These reads go by the page tables, and
 * take such a page from the kernel's direct map. They change no entry, so the balancer sees nothing.
 *
 * They read the loaded address space, with interrupts and page faults off.
 */
struct hrs_page {
	u64 address; /* plus 1, so that all zeroes matches none */
	const void *direct; /* NULL unless the balancer has it */
	const unsigned long *entry; /* NULL for a huge page that the process has */
	unsigned long value; /* of that entry, when it was looked up */
};

/* It is valid for as long as interrupts stay off. All zeroes is an empty cache. */
struct hrs_page_cache {
	struct hrs_page pages[16];
};

/* Returns how many bytes were read before the first page that is really absent. */
unsigned long hrs_pages_read(void *to, u64 address, unsigned long size);
/* Reads all of the bytes, in whichever way works. The address is not trusted. */
bool hrs_read_user(void *to, u64 address, unsigned long size);
/* The same for a word that may point anywhere. It takes no fault, and leaves devices' memory alone. */
bool hrs_read_guess(void *to, u64 address, unsigned long size);
bool hrs_pages_read_word(struct hrs_page_cache *cache, u64 address, u64 *word);

#endif
