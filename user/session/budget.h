/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/source.h"

/* Holds the cost of a recording under a share of the targets' CPU time, for --max-overhead. */
struct budget {
	double share;
	u64 period_ns; /* as asked */
	u64 min_period_ns; /* the shortest period that the budget allows */
	double debt_ns; /* spent beyond the share */
	bool is_out_of_reach; /* what no rate changes is more than the share */
	/* The totals at the latest adjustment. */
	u64 cost_ns, switch_cost_ns, recorder_ns, cpu_ns, samples, time_ns;
	u64 source_period_ns;
};

/* Takes what the source knows a sample to cost, or 0. */
void budget_init(struct budget *budget, double percent, u64 period_ns, u64 sample_ns);
/* Takes the recorder's own CPU time. Returns whether min_period_ns changed. */
bool budget_adjust(struct budget *budget, const struct source_stats *stats, u64 recorder_ns);
