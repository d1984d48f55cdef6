// SPDX-License-Identifier: GPL-2.0-or-later
#include "session/budget.h"

#include <math.h>

#include "base/clock.h"

/* Until there is a measurement. The first samples are copies, so it errs on the dear side. */
#define GUESSED_SAMPLE_NS 10000
#define SHORTEST_WINDOW_NS (50 * NS_PER_MS)
/* A target that runs in short bursts costs much in arming and parking, and gives few samples. */
#define FEWEST_SAMPLES 10
#define SMALLEST_COST_NS 30000
#define REPAYMENT_NS 1e9
#define LONGEST_REPAYMENT_NS 30e9
/* Some of the cost escapes measurement: the caches that a sample fills. */
#define HEADROOM 0.9

void budget_init(struct budget *budget, double percent, u64 period_ns, u64 sample_ns)
{
	double guess_ns = fmax(GUESSED_SAMPLE_NS, 2.0 * (double)sample_ns);

	*budget = (struct budget){ .share = HEADROOM * percent / 100, .period_ns = period_ns };
	budget->min_period_ns = (u64)fmin(guess_ns / budget->share, MAX_PERIOD_NS);
}

/* At which the window's samples were taken; of two, the longer. */
static u64 period_in_force(const struct budget *budget, const struct source_stats *stats)
{
	return max_u64(stats->period_ns, budget->source_period_ns) ?:
		       max_u64(budget->min_period_ns, budget->period_ns);
}

bool budget_adjust(struct budget *budget, const struct source_stats *stats, u64 recorder_ns)
{
	double period = (double)period_in_force(budget, stats);
	double switches = (double)(stats->switch_cost_ns - budget->switch_cost_ns);
	double cost = (double)(stats->cost_ns - budget->cost_ns) - switches;
	double recorder = (double)(recorder_ns - budget->recorder_ns);
	double cpu = (double)stats->cpu_ns - (double)budget->cpu_ns;
	bool is_first = !budget->time_ns;
	double share, full_share;

	if (!is_first &&
	    (stats->end_ns < budget->time_ns + SHORTEST_WINDOW_NS ||
	     (stats->samples < budget->samples + FEWEST_SAMPLES && cost < SMALLEST_COST_NS)))
		return false;
	budget->cost_ns = stats->cost_ns;
	budget->switch_cost_ns = stats->switch_cost_ns;
	budget->recorder_ns = recorder_ns;
	budget->cpu_ns = stats->cpu_ns;
	budget->samples = stats->samples;
	budget->time_ns = stats->end_ns;
	budget->source_period_ns = stats->period_ns;
	if (is_first)
		return false;

	/* The probes at each switch cost the same at any rate, so they come off the share first. */
	full_share = budget->share - switches / fmax(cpu, 1);
	budget->is_out_of_reach = full_share < budget->share * (1 - 1 / HEADROOM);
	full_share = fmax(full_share, budget->share / 10);

	/*
	 * The recorder has costs that no rate would lower, such as a new file's table. They don't
	 * count towards what a sample costs, but are paid off by sampling less for a while.
	 */
	budget->debt_ns = fmin(fmax(budget->debt_ns + cost + recorder - full_share * cpu, 0),
			       budget->share * LONGEST_REPAYMENT_NS);
	share = fmax(full_share - budget->debt_ns / REPAYMENT_NS, full_share / 4);
	cost += fmin(recorder, cost);
	period *= fmin(cost / fmax(cpu, 1) / share, 4);
	budget->min_period_ns = (u64)fmin(period, MAX_PERIOD_NS);
	return true;
}
