/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "output/json_writer.h"
#include "output/report.h"
#include "profile/comparison.h"

/* What the parts of the html report share. web/data.js describes the data that they write. */

struct page_symbol {
	const struct symbol *symbol;
	const char *module;
	bool is_own;
};

/* A function at one of its lines. */
struct page_frame {
	u32 symbol, source;
	u32 line, first_line;
};

/* A report has one of these, and a diff two. */
struct page_side {
	const struct profile *profile;
	u32 *symbol_of; /* the page's, for each of the profile's */
	u32 *stack_of_trace;
};

struct page {
	struct json json;
	const struct report_options *options;
	const struct comparison *comparison; /* NULL for a report */
	struct page_side sides[2];
	u32 nr_sides;
	ARRAY(struct page_symbol) symbols;
	struct string_table symbol_keys; /* of a diff */
	ARRAY(struct page_frame) frames;
	struct string_table sources; /* number 0 is "" */
	bool has_causes;
	ARRAY(const struct event *) waits; /* with causes: for each that is written, its first */
	struct call_tree tree; /* its keys are frames */
};

/* Fills in all from the symbols on. */
int page_build_stacks(struct page *page, struct error *err);
/* The number of a diff's function, which is the same on both sides. */
u32 page_symbol_key(struct page *page, const struct symbol *symbol);

/* Each adds members to the object that is open. The first three must come in this order. */
void page_write_stacks(struct page *page);
void page_write_events(struct page *page);
void page_write_causes(struct page *page);
void page_write_errors(struct page *page);
void page_write_sources(struct page *page);

/* A JSON string of numbers, five bits a character, with a sixth for "more follow". */
static inline void open_packed(struct json *json, const char *key)
{
	json_literal(json, key, "\"");
}

static inline void pack(struct json *json, u64 value)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (; value >= 32; value >>= 5)
		putc_unlocked(digits[32 + value % 32], json->out);
	putc_unlocked(digits[value], json->out);
}

static inline void close_packed(struct json *json)
{
	fputc('"', json->out);
}

static inline void json_strings(struct json *json, const char *key,
				const struct string_table *table)
{
	json_array(json, key);
	array_for_each(text, &table->strings)
		json_string(json, NULL, *text);
	json_end_array(json);
}
