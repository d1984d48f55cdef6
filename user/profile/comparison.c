// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/comparison.h"

#include <string.h>

#include "profile/table.h"

#define FALSE_ALARMS 0.05

/* Bonferroni's correction: each comparison gets its part of the false alarms. */
double z_for(size_t comparisons)
{
	double low = 0, high = 16;

	for (int step = 0; step < 40; step++) {
		double z = (low + high) / 2;

		*(erfc(z / M_SQRT2) * (double)comparisons > FALSE_ALARMS ? &low : &high) = z;
	}
	return high;
}

/* How many whole runs it holds; 0 if some recording is none. */
static u64 runs_in(const struct profile *profile)
{
	u64 runs = profile->account.count[COUNT_WHOLE_RUN];

	return runs == profile->sources.count ? runs : 0;
}

enum basis basis_for(const struct profile *before, const struct profile *after)
{
	return runs_in(before) && runs_in(after) ? BASIS_RUN : BASIS_SECOND;
}

static u64 measure_of(const struct profile *profile, enum basis basis)
{
	return basis == BASIS_RUN    ? runs_in(profile) :
	       basis == BASIS_SECOND ? profile->covered_ns :
				       profile->total.ns;
}

static double scale_for(const struct profile *before, const struct profile *after, enum basis basis)
{
	u64 to = measure_of(before, basis), from = measure_of(after, basis);

	return to && from ? (double)to / (double)from : 1;
}

struct estimate comparison_estimate(const struct comparison *comparison, u32 side,
				    const struct tally *tally, double z)
{
	const struct tally *whole =
		comparison->basis == BASIS_SHARE ? &comparison->profiles[side]->total : NULL;

	return (struct estimate){ tally->ns, (float)tally->variance,
				  (float)tally_batch_variance(tally, whole, z) };
}

struct change comparison_change(const struct comparison *comparison, const struct estimate sides[2],
				double z)
{
	double scale = comparison->scale;
	double before = (double)sides[0].ns, after = (double)sides[1].ns * scale;
	double before_unit = (double)comparison->profiles[0]->header.period_ns;
	double after_unit = (double)comparison->profiles[1]->header.period_ns * scale;
	/* No samples at a low rate do not mean no time: both sides together tell what to expect. */
	double pooled = (before / before_unit + after / after_unit) * before_unit * after_unit;
	double variance = fmax(sides[0].variance + sides[1].variance * scale * scale, pooled);

	/* The nearer a share is to the whole, the less it can move. */
	if (comparison->basis == BASIS_SHARE)
		variance *= 1 - fmin(before, after) / (double)comparison->profiles[0]->total.ns;
	variance =
		fmax(variance, sides[0].batch_variance + sides[1].batch_variance * scale * scale);
	return (struct change){ before, after, fmax(z * sqrt(fmax(variance, 0)), 1000) };
}

static struct change change_of(const struct comparison *comparison, const struct tally tallies[2],
			       double z)
{
	struct estimate sides[] = { comparison_estimate(comparison, 0, &tallies[0], z),
				    comparison_estimate(comparison, 1, &tallies[1], z) };

	return comparison_change(comparison, sides, z);
}

double change_excess_percent(const struct comparison *comparison, const struct change *change)
{
	return 100 * fmax(change_ns(change) - change->error_ns, 0) / comparison->total.before_ns;
}

static void add_rows(struct comparison *comparison, u32 side)
{
	const struct symbols *symbols = &comparison->profiles[side]->symbols;
	struct table table;

	table_build(&table, comparison->profiles[side], BY_NAME);
	array_for_each(row, &table.rows) {
		char *key =
			xasprintf("%u %s", symbols->symbols.items[row->symbol].function, row->name);
		u32 index = string_table_add(&comparison->names, key);

		while (index >= comparison->rows.count)
			array_push(
				&comparison->rows,
				(struct change_row){ .symbol = &symbols->symbols.items[row->symbol],
						     .name = row->name,
						     .dso = row->dso,
						     .kind = row->kind });
		comparison->rows.items[index].self[side] = row->self;
		comparison->rows.items[index].total[side] = row->total;
		free(key);
	}
	table_free(&table);
}

static void find_namesakes(struct comparison *comparison)
{
	struct map first_of = { 0 };

	array_for_each(row, &comparison->rows) {
		u64 key = hash_bytes(row->name, strlen(row->name));
		struct change_row *first = map_get_pointer(&first_of, key);

		if (first)
			first->has_namesake = row->has_namesake = true;
		else
			map_set_pointer(&first_of, key, row);
	}
	map_free(&first_of);
}

static int rank_of(const struct change_row *row)
{
	return change_is_real(&row->self_change) ? 0 : change_is_real(&row->total_change) ? 1 : 2;
}

/* Callers all grow by as much as their callee, which stands out by its smaller error. */
static double size_of(const struct change_row *row)
{
	if (rank_of(row) == 1)
		return fabs(change_ns(&row->total_change)) / row->total_change.error_ns;
	return fabs(change_ns(&row->self_change));
}

static int compare_rows(const void *left, const void *right)
{
	const struct change_row *a = left, *b = right;
	double a_size = size_of(a), b_size = size_of(b);

	if (rank_of(a) != rank_of(b))
		return rank_of(a) - rank_of(b);
	if (a_size != b_size)
		return a_size < b_size ? 1 : -1;
	if (a->self[0].ns != b->self[0].ns)
		return compare_u64(b->self[0].ns, a->self[0].ns);
	return strcmp(a->name, b->name);
}

void comparison_build(struct comparison *comparison, const struct profile *before,
		      const struct profile *after, enum basis basis)
{
	*comparison = (struct comparison){ .profiles = { before, after },
					   .basis = basis,
					   .scale = scale_for(before, after, basis) };
	add_rows(comparison, 0);
	add_rows(comparison, 1);
	find_namesakes(comparison);

	double z = z_for(2 * comparison->rows.count + 1);

	comparison->z = z;
	comparison->total =
		change_of(comparison, (struct tally[]){ before->total, after->total }, z);
	array_for_each(row, &comparison->rows) {
		row->self_change = change_of(comparison, row->self, z);
		row->total_change = change_of(comparison, row->total, z);
	}
	array_sort(&comparison->rows, compare_rows);
}

void comparison_free(struct comparison *comparison)
{
	array_free(&comparison->rows);
	string_table_free(&comparison->names);
}
