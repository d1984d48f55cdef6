/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "output/destination.h"
#include "profile/table.h"

enum unit {
	UNIT_DEFAULT,
	UNIT_SAMPLES,
	UNIT_US,
};

struct report_options {
	enum unit unit;
	enum grouping grouping;
	bool by_total, inverted, annotate;
	const char *source_dir; /* or NULL */
	bool no_source;
	size_t limit; /* of a table's rows; 0 for none */
	double min_percent; /* of a tree's lines */
};

/* One for each format. */
typedef int report_writer(struct destination *dest, const struct profile *profile,
			  const struct report_options *options, struct error *err);

report_writer write_brief, write_text, write_tree, write_json, write_folded, write_svg, write_html;
report_writer write_longest, write_speedscope, write_pprof, write_firefox, write_perf_script,
	write_split;
