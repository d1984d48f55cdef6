/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <math.h>

#include "base/arena.h"

/*
 * All CPUs sample at the same instants, so the samples of threads that move in step are not
 * independent. To see that, the instants are dealt into batches at random, evenly over time. How
 * much the batches' sums differ is the sampling error, whatever the threads have in common.
 */
#define BATCHES 32

/* Time, with what is needed for its sampling error. */
struct tally {
	u64 ns, samples;
	double variance; /* in square nanoseconds, if the samples were independent */
	float batches[BATCHES]; /* all 0 for a recording of one thread */
};

/* The same in less room, for the many stacks that have a single sample. */
struct trace_tally {
	u64 ns, samples;
	double variance;
	float *batches; /* NULL while all are in one */
	float only_sum;
	u8 only_batch;
};

#define Z_95 1.959964

/* Each run of BATCHES instants gives one to each batch, in an order of its own. All zeroes at first. */
struct batch_order {
	u64 run;
	bool is_dealt;
	u16 batches[BATCHES];
};

void batch_order_deal(struct batch_order *order, u64 run);

/* The batch of the instant with this number, in one recording. */
static inline u32 batch_of(struct batch_order *order, u64 instant, u64 salt)
{
	u64 run = instant / BATCHES + salt;

	if (unlikely(order->run != run || !order->is_dealt))
		batch_order_deal(order, run);
	return order->batches[instant % BATCHES];
}

/* For a tally that has no batches yet. */
void trace_tally_add_early(struct trace_tally *tally, u32 batch, float ns, struct arena *arena);

/* For a sample, by how much of its weight is left to chance. */
static inline void trace_tally_add_to_batch(struct trace_tally *tally, u32 batch, float ns,
					    struct arena *arena)
{
	if (tally->batches)
		tally->batches[batch] += ns;
	else
		trace_tally_add_early(tally, batch, ns, arena);
}

/* The sum may take over the other's batches. */
void trace_tally_merge(struct trace_tally *sum, const struct trace_tally *more,
		       struct arena *arena);
void tally_add(struct tally *sum, const struct tally *more);
void tally_add_trace(struct tally *sum, const struct trace_tally *more);

static inline double percent_of(u64 part, u64 whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/*
 * By the batches: the variance of the time, or with a whole, of the time less its share of that.
 * It is widened for being an estimate itself, to go with so many standard errors.
 */
double tally_batch_variance(const struct tally *part, const struct tally *whole, double z);
/* Half the width of a share's 95% interval, in points, if the samples were independent. */
double tally_independent_error(const struct tally *part, const struct tally *whole);
/* The same, or more where the batches show that they are not. */
double tally_error(const struct tally *part, const struct tally *whole);
