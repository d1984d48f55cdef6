/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

/*
 * On a busy machine, a thread of idle priority can wait for a CPU for seconds while it holds a lock:
 * one of ours, malloc's, or the kernel's on our memory map. If the thread that made the watchdog is
 * found asleep in the middle of its work, or a reader of rings in a sleep that no signal ends, all
 * such threads get normal priority.
 */
struct watchdog;

/* NULL where threads are never made idle. The functions below take that too. */
struct watchdog *watchdog_create(void);
void watchdog_destroy(struct watchdog *watchdog);

void watchdog_begin_work(struct watchdog *watchdog);
void watchdog_end_work(struct watchdog *watchdog);

/* For a thread that needs little time, but needs it promptly even on a busy machine. */
void watchdog_become_reader(void);
/* Readers are looked at only while some thread is between these two. */
void watchdog_begin_idle_work(void);
void watchdog_end_idle_work(void);
