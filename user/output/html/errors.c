// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The page works out errors as if samples were independent. So it is told by how much threads that
 * move in step widen each function's.
 */
#include "output/html/page.h"

static void write_widening(struct json *json, u32 symbol, double self, double total)
{
	if (self == 1 && total == 1)
		return;
	json_array(json, NULL);
	json_count(json, NULL, symbol);
	json_number(json, NULL, self);
	json_number(json, NULL, total);
	json_end_array(json);
}

static double of_share(const struct tally *part, const struct tally *whole)
{
	double independent = tally_independent_error(part, whole);

	return independent ? tally_error(part, whole) / independent : 1;
}

static void write_of_shares(struct page *page)
{
	struct table table;

	table_build(&table, page->sides[0].profile, BY_FUNCTION);
	array_for_each(row, &table.rows)
		write_widening(&page->json, row->symbol, of_share(&row->self, &table.total),
			       of_share(&row->total, &table.total));
	table_free(&table);
}

static double of_change(const struct comparison *comparison, const struct tally tallies[2],
			const struct change *change)
{
	struct estimate sides[] = { { tallies[0].ns, (float)tallies[0].variance, 0 },
				    { tallies[1].ns, (float)tallies[1].variance, 0 } };

	return change->error_ns / comparison_change(comparison, sides, comparison->z).error_ns;
}

static void write_of_changes(struct page *page)
{
	const struct comparison *comparison = page->comparison;

	array_for_each(row, &comparison->rows)
		write_widening(&page->json, page_symbol_key(page, row->symbol),
			       of_change(comparison, row->self, &row->self_change),
			       of_change(comparison, row->total, &row->total_change));
}

void page_write_errors(struct page *page)
{
	json_array(&page->json, "widenings");
	if (page->comparison)
		write_of_changes(page);
	else
		write_of_shares(page);
	json_end_array(&page->json);
}
