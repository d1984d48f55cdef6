// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>

#include "base/clock.h"
#include "session/budget.h"

#define ASKED_NS 250000
#define STEP_NS (10 * NS_PER_MS)

/* The cost in percent of three busy seconds, with a source that takes up a new period only now and then. */
static double cost_of(u64 sample_ns, u64 recorder_start_ns)
{
	struct source_stats stats = { 0 };
	struct budget budget;
	u64 renewed_ns = 0, unsampled_ns = 0;

	budget_init(&budget, 1, ASKED_NS, sample_ns);
	stats.period_ns = budget.min_period_ns;
	while (stats.end_ns < 3 * NS_PER_SEC) {
		stats.cpu_ns = stats.end_ns += STEP_NS;
		for (unsampled_ns += STEP_NS; unsampled_ns >= stats.period_ns; stats.samples++)
			unsampled_ns -= stats.period_ns;
		stats.cost_ns = stats.samples * sample_ns;
		budget_adjust(&budget, &stats, stats.end_ns > STEP_NS ? recorder_start_ns : 0);
		if (stats.end_ns < renewed_ns + max_u64(200 * NS_PER_MS, 10 * stats.period_ns))
			continue;
		stats.period_ns = max_u64(budget.min_period_ns, ASKED_NS);
		renewed_ns = stats.end_ns;
		unsampled_ns = 0;
	}
	return 100.0 * (double)stats.cost_ns / (double)stats.cpu_ns;
}

Test(budget, holds_with_a_slow_throttle)
{
	for (u64 sample_ns = 5000; sample_ns <= 160000; sample_ns *= 2) {
		for (u64 start_ns = 0; start_ns <= 20 * NS_PER_MS; start_ns += 5 * NS_PER_MS) {
			double cost = cost_of(sample_ns, start_ns);

			cr_expect(cost <= 1 && cost > 0.15, "%.2f%% at %llu ns a sample", cost,
				  (unsigned long long)sample_ns);
		}
	}
}
