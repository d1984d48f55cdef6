// SPDX-License-Identifier: GPL-2.0-or-later
/* Traces are added up only where no format without addresses could tell them apart. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "profile/load.h"
#include "profile/table.h"
#include "recording/writer.h"

#define PERIOD_NS 250000
#define SAMPLES 5000
#define THREADS 2
#define CALLERS 2
#define ADDRESSES_A_PLACE 300

static const struct place {
	u32 dso, count;
	struct location locations[2];
} places[] = {
	{ 0, 1, { { .name = "parse", .file = "a.c", .line = 10 } } },
	{ 0, 1, { { .name = "parse", .file = "a.c", .line = 11 } } },
	{ 0, 1, { { .name = "parse", .file = "a.h", .line = 10 } } },
	{ 0, 2, { { .name = "parse", .file = "a.c", .line = 10 }, { .name = "peek" } } },
	{ 1, 1, { { .name = "parse", .file = "a.c", .line = 10 } } },
	{ 1, 0, {} },
	{ 0, 0, {} },
};

static int record(void)
{
	struct account account = { .count[COUNT_ELAPSED_NS] = (u64)SAMPLES * PERIOD_NS };
	const u32 nr_leaves = ARRAY_SIZE(places) * ADDRESSES_A_PLACE;
	int fd = memfd_create("recording", MFD_CLOEXEC);
	unsigned short random[3] = { 1, 2, 3 };
	struct stack_trail trail = { 0 };
	struct error err;
	struct sink *sink =
		writer_create(fd, &(struct recording_header){ .period_ns = PERIOD_NS }, &err);

	sink_add_dso(sink, &(struct dso){ .path = "/bin/solver" });
	sink_add_dso(sink, &(struct dso){ .path = "/lib/libparse.so" });
	for (u32 i = 0; i < nr_leaves; i++) {
		const struct place *place = &places[i % ARRAY_SIZE(places)];
		u32 frame = sink_add_frame(sink, place->dso, i);

		if (place->count)
			sink_name_frame(sink, frame, place->locations, place->count);
	}
	for (u32 i = 0; i < THREADS; i++)
		sink_add_thread(sink, &(struct thread){ 1, i + 1, .name = "solver" });
	for (u32 i = 0; i < SAMPLES; i++) {
		/* A few leaves are met again and again, and most only once. */
		u32 frames[] = { nrand48(random) % CALLERS,
				 nrand48(random) % (i % 3 ? nr_leaves : 20) };

		sink_add_sample(
			sink,
			&(struct sample){ .time_ns = (u64)i * PERIOD_NS,
					  .weight_ns = PERIOD_NS,
					  .thread = nrand48(random) % THREADS,
					  .stack = sink_intern_stack(sink, &trail, frames, 2) },
			NULL);
	}
	cr_assert_eq(sink_finish(sink, &account, &err), 0);
	sink_destroy(sink);
	stack_trail_free(&trail);
	return fd;
}

static void expect_equal(const struct tally *a, const struct tally *b)
{
	cr_expect_eq(a->ns, b->ns);
	cr_expect_eq(a->samples, b->samples);
	cr_expect_float_eq(a->variance / b->variance, 1, 1e-9);
	for (size_t i = 0; i < BATCHES; i++)
		cr_expect_float_eq(a->batches[i], b->batches[i], PERIOD_NS / 100.0);
}

Test(leaves, merged_traces_give_the_same_rows)
{
	const struct view views[] = { { .lines = true },
				      { .lines = true, .hides_addresses = true } };
	struct loaded_profile loaded[2];
	struct table tables[2];
	struct error err;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", record());
	for (size_t i = 0; i < 2; i++) {
		cr_assert_eq(profile_load(&loaded[i], &(const char *){ path }, 1, &views[i], &err),
			     0, "%s", err.text);
		table_build(&tables[i], &loaded[i].profile, BY_FUNCTION);
	}
	cr_expect_gt(loaded[0].profile.traces.count, 2000);
	cr_expect_eq(loaded[1].profile.traces.count, THREADS * CALLERS * ARRAY_SIZE(places));
	cr_assert_eq(tables[0].rows.count, tables[1].rows.count);
	for (size_t i = 0; i < tables[0].rows.count; i++) {
		const struct row *apart = &tables[0].rows.items[i],
				 *merged = &tables[1].rows.items[i];

		cr_expect_str_eq(apart->name, merged->name);
		expect_equal(&apart->self, &merged->self);
		expect_equal(&apart->total, &merged->total);
	}
	for (size_t i = 0; i < 2; i++) {
		table_free(&tables[i]);
		loaded_profile_free(&loaded[i]);
	}
}
