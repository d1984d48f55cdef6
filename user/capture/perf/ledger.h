/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/perf/timeline.h"

/*
 * Keeps every thread's time whole. Running time is clocked from the switches, and samples pay it
 * off. What a full ring dropped is lost; what is still owed, no sample could see.
 */

/* Accounts for a running thread's time up to then. */
void ledger_clock(struct timeline *timeline, struct perf_thread *thread, u64 time_ns);
/* The same for one that leaves its CPU then. Returns when its wait begins. */
u64 ledger_end_run(struct timeline *timeline, struct perf_thread *thread, u64 time_ns);
/* Negative for a weight that a sample has. */
void ledger_owe(struct timeline *timeline, struct perf_thread *thread, s64 ns);
/* Adds time without a stack. Only the span and the weights of the loss need be set. */
void ledger_lose(struct timeline *timeline, struct perf_thread *thread, struct raw_loss loss);

/* Writes all threads' losses, and frees those that have retired. */
void ledger_settle(struct timeline *timeline, u64 since_ns, u64 now_ns, bool is_last);
