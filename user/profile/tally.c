// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/tally.h"

#include <string.h>

#include "base/map.h"

void batch_order_deal(struct batch_order *order, u64 run)
{
	u64 hash = hash_u64(hash_u64(run));
	u16 *places = order->batches;

	order->run = run;
	order->is_dealt = true;
	for (u16 i = 0; i < BATCHES; i++)
		places[i] = i;
	for (int round = 0; round < 3; round++, hash >>= 16) {
		u16 factor = hash | 1, term = hash >> 8;

		for (size_t i = 0; i < BATCHES; i++) {
			u16 place = (u16)((u32)places[i] * factor + term) % BATCHES;

			places[i] = place ^ place >> 2;
		}
	}
}

void trace_tally_add_early(struct trace_tally *tally, u32 batch, float ns, struct arena *arena)
{
	if (!tally->only_sum || tally->only_batch == batch) {
		tally->only_batch = batch;
		tally->only_sum += ns;
		return;
	}
	tally->batches =
		memset(arena_alloc(arena, BATCHES * sizeof(float)), 0, BATCHES * sizeof(float));
	tally->batches[tally->only_batch] = tally->only_sum;
	tally->batches[batch] = ns;
}

static void add_batches(float *restrict sum, const float *restrict more)
{
#pragma GCC unroll 8
	for (size_t i = 0; i < BATCHES; i++)
		sum[i] += more[i];
}

void trace_tally_merge(struct trace_tally *sum, const struct trace_tally *more, struct arena *arena)
{
	sum->ns += more->ns;
	sum->samples += more->samples;
	sum->variance += more->variance;
	if (!more->batches) {
		trace_tally_add_to_batch(sum, more->only_batch, more->only_sum, arena);
	} else if (sum->batches) {
		add_batches(sum->batches, more->batches);
	} else {
		sum->batches = more->batches;
		sum->batches[sum->only_batch] += sum->only_sum;
	}
}

void tally_add(struct tally *sum, const struct tally *more)
{
	sum->ns += more->ns;
	sum->samples += more->samples;
	sum->variance += more->variance;
	add_batches(sum->batches, more->batches);
}

void tally_add_trace(struct tally *sum, const struct trace_tally *more)
{
	sum->ns += more->ns;
	sum->samples += more->samples;
	sum->variance += more->variance;
	if (more->batches)
		add_batches(sum->batches, more->batches);
	else
		sum->batches[more->only_batch] += more->only_sum;
}

double tally_batch_variance(const struct tally *part, const struct tally *whole, double z)
{
	double share = whole ? percent_of(part->ns, whole->ns) / 100 : 0;
	double rests[BATCHES], mean = 0, squares = 0;
	/* The first term of Student's t over z. */
	double widening = 1 + (z * z + 1) / (4 * (BATCHES - 1));

	for (size_t i = 0; i < BATCHES; i++) {
		rests[i] = part->batches[i] - (whole ? share * whole->batches[i] : 0);
		mean += rests[i] / BATCHES;
	}
	for (size_t i = 0; i < BATCHES; i++)
		squares += (rests[i] - mean) * (rests[i] - mean);
	return squares * BATCHES / (BATCHES - 1) * widening * widening;
}

static double error_of(double variance, const struct tally *whole)
{
	return whole->ns ? 100 * Z_95 * sqrt(variance) / (double)whole->ns : 0;
}

/* For equal weights, it is the binomial's. */
double tally_independent_error(const struct tally *part, const struct tally *whole)
{
	double share = percent_of(part->ns, whole->ns) / 100;

	return error_of((1 - share) * (1 - share) * part->variance +
				share * share * fmax(whole->variance - part->variance, 0),
			whole);
}

double tally_error(const struct tally *part, const struct tally *whole)
{
	return fmax(tally_independent_error(part, whole),
		    error_of(tally_batch_variance(part, whole, Z_95), whole));
}
