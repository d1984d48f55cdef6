// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>

#include "pipeline/load.h"

static u32 after_window(struct load *load, u64 busy_percent, u64 copies)
{
	u64 end_ns = load->window_ns + LOAD_WINDOW_NS;

	load->copies = copies;
	load_note(load, end_ns - LOAD_WINDOW_NS / 100 * busy_percent, end_ns);
	return load->workers;
}

Test(load, workers_come_and_go)
{
	struct load load = { .workers = 1, .max_workers = 6 };

	cr_expect_eq(after_window(&load, 50, 10000), 1);
	cr_expect_eq(after_window(&load, 100, 3), 1, "no other thread could help with that");
	cr_expect_eq(after_window(&load, 100, 10000), 2);
	cr_expect_eq(after_window(&load, 90, 10000), 4);
	cr_expect_eq(after_window(&load, 90, 10000), 6);
	cr_expect_eq(after_window(&load, 50, 10000), 6);
	for (u32 left = 5; left; left--)
		cr_expect_eq(after_window(&load, 10, 0), left);
	cr_expect_eq(after_window(&load, 0, 0), 1);
}
