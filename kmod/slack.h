/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_SLACK_H
#define HRS_SLACK_H

#include "compat.h"

#define HRS_HARD_CLOCKS HRTIMER_BASE_MONOTONIC_SOFT

/*
 * Any timer interrupt ends the sleeps that are within their slack. If ours did, threads would wake
 * just after an instant, and their short runs would be sampled too seldom. The kernel takes each
 * clock's timers by their latest time, and stops at the first that may not fire yet. So a fence,
 * a timer without slack just ahead of a sleeper's, lets that sleep last as if we were not there.
 */
struct hrs_slack {
	struct hrtimer fences[HRS_HARD_CLOCKS];
};

void hrs_slack_init(struct hrs_slack *slack);
/* From the handler of a hard timer of this CPU. */
void hrs_slack_keep(struct hrs_slack *slack, const struct hrtimer *firing, u64 now);
/* Once that handler can no longer run. */
void hrs_slack_cancel(struct hrs_slack *slack);

#endif
