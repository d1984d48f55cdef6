/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_PLATFORM_H
#define HRS_PLATFORM_H

/*
 * All that the walks need from the kernel; the tool has its own version. A walk runs in one
 * user-access window, so it is inlined and calls nothing. Each language is compiled a second time,
 * to read by the page tables. That is slower, and is for a walk that has met a fault.
 */
#include <linux/hash.h>

#include "x86/arch.h"
#include "x86/pages.h"

/* The most that one sample defines. */
#define HRS_MAX_PENDING_CODES 384

#define hrs_is_own_thread(walk, pointer) ((pointer) == (walk)->thread_pointer)
/* Only a walk that comes after its sample has to say where the leaf's instructions lie. */
#define hrs_note_code(...) ((void)0)

#ifdef HRS_WALK_PAGED
#define HRS_RUNTIME(language) hrs_##language##_paged
#define hrs_memory_open(walk) ((void)(walk), true)
#define hrs_memory_close() barrier()
#define hrs_memory_reopen() barrier()
#define hrs_memory_read(walk, word, from) \
	hrs_pages_read_word((walk)->memory, (__force u64)(from), word)
#define hrs_memory_copy(walk, to, from, words) \
	((void)(walk), hrs_pages_read(to, (__force u64)(from), 8 * (words)) / 8)
#else
#define HRS_RUNTIME(language) hrs_##language
#define hrs_memory_open(walk) \
	user_access_begin((const void __user *)NULL, (walk)->limit + sizeof(u64))
#define hrs_memory_close() user_access_end()
#define hrs_memory_reopen() hrs_arch_reopen_user_access()
#define hrs_memory_read(walk, word, from) ((void)(walk), hrs_arch_read_user_word(from, word))
/* A walk that meets a fault is thrown away, so this one need not tell which reads may fail. */
#define hrs_memory_peek(walk, from) hrs_arch_peek_user(from, &(walk)->faults, &(walk)->failed)
#define hrs_memory_copy(walk, to, from, words) \
	((void)(walk), hrs_arch_read_user_words(to, from, words))
#endif

#endif
