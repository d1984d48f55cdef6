/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdio.h>

#include "profile/call_tree.h"

struct flame_box {
	const char *name;
	char details[160]; /* under the name in its tooltip */
	u32 colour; /* 0xRRGGBB */
	u64 before_ns; /* in a diff, the part that is A's */
};

struct flame_key {
	const char *text;
	u32 colour;
};

/* An SVG image with zoom and search. All text is clean. */
struct flame_graph {
	const char *title, *subtitle;
	const struct call_tree *tree; /* linked */
	bool root_on_top, is_diff;
	bool has_halves; /* the root's two children, each a whole of its own */
	ARRAY(struct flame_key) legend;
	void (*describe)(const struct flame_graph *graph, u32 node, struct flame_box *box);
	const void *context;
};

void flame_graph_write(FILE *out, const struct flame_graph *graph);

/* From a at 0 to b at 1. */
u32 mix_colours(u32 a, u32 b, double part);
