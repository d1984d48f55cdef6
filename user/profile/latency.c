// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/latency.h"

#include "base/clock.h"
#include "base/radix_sort.h"
#include "grid.h"

#define COUNTED_CPUS 8192
/* Of a period. A thread that runs throughout has a sample of perf's clocks within this of any time. */
#define PERF_REACH 0.85

struct range {
	u64 from_ns, to_ns;
};

/* Those that ran at a running sample's instant have their samples in this time. */
static struct range instant_of(const struct recording *recording, const struct sample *sample)
{
	const struct recording_header *header = &recording->header;
	const u64 *count = recording->account.count;
	struct hrs_grid grid = { header->grid_seed, header->jitter ? UINT64_MAX : 0 };
	u64 period_ns = header->period_ns, start_ns = header->start_monotonic_ns;
	u64 time_ns = sample->time_ns;

	if (!strcmp(header->capture, "perf")) {
		u64 mean_ns = count[COUNT_RUNNING_NS] / max_u64(count[COUNT_RUNNING_SAMPLES], 1);
		u64 reach_ns = (u64)(PERF_REACH * (double)max_u64(period_ns, mean_ns));

		return (struct range){ earlier_by(time_ns, reach_ns), time_ns + reach_ns };
	}

	/* A throttle lengthens the cells. */
	if (!(sample->flags & (SAMPLE_MISSED | SAMPLE_LOST | SAMPLE_UNSEEN)))
		period_ns = max_u64(period_ns, sample->weight_ns);

	/* A time is kept in whole microseconds, and a timer may fire in the next cell. */
	u64 now_ns = start_ns + time_ns + NS_PER_US, cell = now_ns - now_ns % period_ns;

	if (!grid.seed || period_ns > UINT32_MAX)
		return (struct range){ earlier_by(cell, start_ns + NS_PER_US),
				       cell + period_ns - start_ns - NS_PER_US };
	if (hrs_grid_instant(&grid, cell, period_ns) > now_ns)
		cell -= period_ns;
	return (struct range){ earlier_by(hrs_grid_instant(&grid, cell, period_ns),
					  start_ns + NS_PER_US),
			       earlier_by(hrs_grid_instant(&grid, cell + period_ns, period_ns),
					  start_ns + NS_PER_US) };
}

static void share_running(const struct recording *recording, struct sample *samples,
			  const struct keyed *order, size_t count)
{
	u32 *on_cpu = xcalloc(COUNTED_CPUS, sizeof(*on_cpu)), busy = 0;

	for (size_t i = 0, low = 0, high = 0; i < count; i++) {
		struct range range = instant_of(recording, &samples[order[i].value]);
		u64 *weight_ns = &samples[order[i].value].weight_ns;

		for (; high < count && (high <= i || order[high].key < range.to_ns); high++)
			busy += !on_cpu[samples[order[high].value].cpu % COUNTED_CPUS]++;
		for (; low < i && order[low].key < range.from_ns; low++)
			busy -= !--on_cpu[samples[order[low].value].cpu % COUNTED_CPUS];
		*weight_ns = max_u64(*weight_ns / max_u64(busy, 1), 1);
	}
	free(on_cpu);
}

/* Of the ranks that have a sample at a time, only the first gets any of it. */
enum rank {
	RANK_RUNNING,
	RANK_CAUSE, /* a wait for something other than a thread, which came */
	RANK_OTHER,
	RANKS,
};

static enum rank rank_of(const struct sample *sample)
{
	if (sample->state == STATE_RUNNING)
		return RANK_RUNNING;
	return sample->state == STATE_RUNNABLE || sample->state == STATE_THROTTLED ||
			       sample->waker == WAKER_INTERRUPT ||
			       (sample->reason >= REASON_TIMER && sample->reason < REASON_HOLDER) ?
		       RANK_CAUSE :
		       RANK_OTHER;
}

/* An edge's value is twice its sample's number, plus 1 at the end. */
static void share_waiting(struct sample *samples, size_t count, const struct keyed *edges,
			  size_t nr_edges)
{
	double *at_start = xcalloc(count, sizeof(*at_start)), each_ns[RANKS] = { 0 };
	u32 present[RANKS] = { 0 };

	for (size_t i = 0; i < nr_edges; i++) {
		struct sample *sample = &samples[edges[i].value / 2];
		enum rank rank = rank_of(sample), first = RANK_RUNNING;

		while (first < RANKS && !present[first])
			first++;
		if (first < RANKS)
			each_ns[first] +=
				(double)(edges[i].key - edges[i - 1].key) / present[first];
		if (edges[i].value % 2 == 0) {
			present[rank]++;
			at_start[sample - samples] = each_ns[rank];
			continue;
		}
		present[rank]--;
		if (rank != RANK_RUNNING)
			sample->weight_ns = (u64)((double)sample->weight_ns *
						  (each_ns[rank] - at_start[sample - samples]) /
						  (double)max_u64(sample->duration_ns, 1));
	}
	free(at_start);
}

void latency_reweigh(const struct recording *recording, struct sample *samples, size_t count)
{
	ARRAY(struct keyed) running = { 0 }, edges = { 0 };

	for (u32 i = 0; i < count; i++) {
		const struct sample *sample = &samples[i];
		struct range range = { sample->time_ns, sample->time_ns + sample->duration_ns };

		if (!sample->weight_ns || sample->flags & SAMPLE_TASK)
			continue;
		if (sample->state == STATE_RUNNING) {
			array_push(&running, (struct keyed){ sample->time_ns, i });
			range = instant_of(recording, sample);
		}
		if (recording->header.mode == MODE_CPU)
			continue;
		array_push(&edges, (struct keyed){ range.from_ns, 2 * i });
		array_push(&edges,
			   (struct keyed){ max_u64(range.to_ns, range.from_ns), 2 * i + 1 });
	}
	radix_sort(running.items, running.count);
	radix_sort(edges.items, edges.count);
	share_running(recording, samples, running.items, running.count);
	share_waiting(samples, count, edges.items, edges.count);
	array_free(&running);
	array_free(&edges);
}
