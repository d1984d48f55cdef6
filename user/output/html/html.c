// SPDX-License-Identifier: GPL-2.0-or-later
/* The html report, of one profile or of a diff: its words, and the file around its data. */
#include <string.h>

#include "output/diff.h"
#include "output/html/page.h"
#include "output/markup.h"
#include "output/summary.h"

static void write_made_string(struct json *json, const char *key, char *text)
{
	if (text)
		json_string(json, key, text);
	free(text);
}

/* The page shows one total, so it has to say where the account's clock has another. */
static char *explain_gap(const struct profile *profile)
{
	const u64 *count = profile->account.count;
	u64 sampled_ns = 0;

	array_for_each(task, &profile->tasks)
		sampled_ns += task->ns[STATE_RUNNING];
	if (profile->header.mode == MODE_OFFCPU || profile->total.ns != profile->recorded_ns ||
	    percent_of(sampled_ns + 20 * profile->header.period_ns, count[COUNT_CPU_NS]) > 95 ||
	    !count[COUNT_CPU_NS])
		return NULL;
	return xasprintf(
		"The threads ran for %s more, which was missed, lost or left out and has no "
		"samples. No figure here includes it.",
		format_duration(count[COUNT_CPU_NS] - sampled_ns).text);
}

static void write_side_words(struct json *json, const struct profile *profile)
{
	struct cautions cautions;

	json_object(json, NULL);
	write_made_string(json, "title", summary_title(profile));
	write_made_string(json, "name", diff_side_name(profile));
	write_made_string(json, "occasion", summary_occasion(profile));
	write_made_string(json, "account", summary_account(profile));
	cautions_find(&cautions, profile);
	json_array(json, "cautions");
	write_made_string(json, NULL, summary_selection(profile));
	write_made_string(json, NULL, explain_gap(profile));
	for (size_t i = 0; i < cautions.nr_weighty; i++)
		json_string(json, NULL, cautions.sentences.items[i]);
	json_end_array(json);
	json_array(json, "notes");
	for (size_t i = cautions.nr_weighty; i < cautions.sentences.count; i++)
		json_string(json, NULL, cautions.sentences.items[i]);
	array_for_each(unnamed, &cautions.unnamed) {
		const char *hint = unnamed->file->hint;

		write_made_string(json, NULL,
				  xasprintf("No names in %s, %.1f%% of the time%s%s",
					    unnamed->file->dso.path,
					    percent_of(unnamed->self_ns, cautions.total.ns),
					    *hint ? ": " : "", hint));
	}
	json_end_array(json);
	json_end_object(json);
	cautions_free(&cautions);
}

static void write_comparison(struct json *json, const struct page *page)
{
	const struct comparison *comparison = page->comparison;

	json_object(json, "diff");
	write_made_string(json, "verdict", diff_verdict(comparison));
	json_number(json, "scalePpm", comparison->scale * 1e6);
	json_number(json, "z", comparison->z);
	json_number(json, "boxZ", z_for(page->tree.nodes.count));
	json_count(json, "sharesOfNs",
		   comparison->basis == BASIS_SHARE ? comparison->profiles[0]->total.ns : 0);
	json_end_object(json);
}

static void write_data(struct page *page)
{
	const struct view *view = page->sides[0].profile->view;
	struct json *json = &page->json;

	json_object(json, NULL);
	json_array(json, "words");
	for (u32 side = 0; side < page->nr_sides; side++)
		write_side_words(json, page->sides[side].profile);
	json_end_array(json);
	if (page->comparison)
		write_comparison(json, page);
	json_bool(json, "inverted", page->options->inverted);
	json_bool(json, "mine", view->mine.count);
	page_write_stacks(page);
	page_write_events(page);
	page_write_causes(page);
	page_write_errors(page);
	page_write_sources(page);
	json_end_object(json);
}

/* The modules become one, so their imports go. */
static void write_script(FILE *out)
{
	for (const char *line = web_page_js, *end; (end = strchr(line, '\n')); line = end + 1) {
		if (strncmp(line, "import ", strlen("import ")) != 0)
			fwrite(line, 1, end + 1 - line, out);
	}
}

static int write_page(struct page *page, struct error *err)
{
	const char *body = strstr(web_page_html, "</head>"),
		   *end = strstr(web_page_html, "</body>");
	FILE *out = page->json.out;

	call_tree_init(&page->tree);

	int result = page_build_stacks(page, err);

	if (!result) {
		fprintf(out, "%.*s<style>\n%s</style>\n%.*s", (int)(body - web_page_html),
			web_page_html, web_page_css, (int)(end - body), body);
		fputs("<script id=\"data\" type=\"application/json\">", out);
		write_data(page);
		fputs("</script>\n<script type=\"module\">\n", out);
		write_script(out);
		fprintf(out, "</script>\n%s", end);
	}
	for (u32 side = 0; side < page->nr_sides; side++) {
		free(page->sides[side].symbol_of);
		free(page->sides[side].stack_of_trace);
	}
	array_free(&page->symbols);
	array_free(&page->frames);
	array_free(&page->waits);
	string_table_free(&page->symbol_keys);
	string_table_free(&page->sources);
	call_tree_deinit(&page->tree);
	return result;
}

int write_html(struct destination *dest, const struct profile *profile,
	       const struct report_options *options, struct error *err)
{
	return write_page(&(struct page){ .json.out = dest->out,
					  .options = options,
					  .sides[0].profile = profile,
					  .nr_sides = 1 },
			  err);
}

int write_diff_html(struct destination *dest, const struct comparison *comparison,
		    const struct report_options *options, struct error *err)
{
	return write_page(&(struct page){ .json.out = dest->out,
					  .options = options,
					  .comparison = comparison,
					  .sides = { { .profile = comparison->profiles[0] },
						     { .profile = comparison->profiles[1] } },
					  .nr_sides = 2 },
			  err);
}
