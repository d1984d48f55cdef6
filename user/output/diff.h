/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "output/report.h"
#include "profile/comparison.h"

typedef int diff_writer(struct destination *dest, const struct comparison *comparison,
			const struct report_options *options, struct error *err);

diff_writer write_diff_text, write_diff_json, write_diff_svg, write_diff_html;

/* "+120.0 ms" */
struct short_text format_change(double ns);
/* What was compared, and how the total changed: one sentence, to be freed. */
char *diff_verdict(const struct comparison *comparison);
/* Its files, to be freed. */
char *diff_side_name(const struct profile *profile);
