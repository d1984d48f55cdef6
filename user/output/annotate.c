// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/annotate.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "output/source_file.h"
#include "output/summary.h"
#include "profile/disassembly.h"

#define CONTEXT 3
#define SHOWN_WHOLE 100 /* instructions */
#define HOT_PERCENT 5

struct page {
	struct destination *dest;
	const struct profile *profile;
	const struct annotation *annotation;
	const struct annotate_options *options;
};

/* Returns the style for the rest of the line. */
static enum style print_shares(const struct page *page, u64 self_ns, u64 total_ns)
{
	u64 whole_ns = page->annotation->total.ns;
	enum style style = percent_of(total_ns, whole_ns) >= HOT_PERCENT ? STYLE_RED :
			   total_ns					 ? STYLE_PLAIN :
									   STYLE_FAINT;

	for (u32 column = 0; column < 2; column++) {
		u64 ns = column ? total_ns : self_ns;
		char share[16] = "";

		if (ns)
			snprintf(share, sizeof(share), "%6.1f%%", percent_of(ns, whole_ns));
		destination_cell(page->dest, style, share, 8, true);
	}
	return style;
}

static void print_gap(const struct page *page)
{
	fprintf(page->dest->out, "%22s\n", "...");
}

static void print_remark(const struct page *page, const char *text)
{
	char *clean = text_clean(text);

	destination_wrap(page->dest, STYLE_YELLOW, 2, "! %s", clean);
	free(clean);
}

static FILE *open_source(const struct page *page, const char *source)
{
	char *path = source_file_find(source, page->options->source_dir);
	FILE *file = path ? fopen(path, "re") : NULL;

	free(path);
	if (!file)
		print_remark(page, "The source is not there; name its folder with --source-dir.");
	else if (source_file_is_newer(file, page->profile))
		print_remark(page,
			     "The source is newer than the recording; its lines may have moved.");
	return file;
}

static void print_source_line(const struct page *page, const struct spot *spot, u64 number,
			      const char *text)
{
	char *clean = source_line_clean(text);
	enum style style = print_shares(page, spot ? spot->self_ns : 0, spot ? spot->total_ns : 0);

	fprintf(page->dest->out, "%6" PRIu64 "%s", number, *clean ? "  " : "");
	destination_cell(page->dest, style, clean, destination_room(page->dest, 24), false);
	fputc('\n', page->dest->out);
	free(clean);
}

static void print_source(const struct page *page, const struct spot *spot, const struct spot *end)
{
	u64 number = 0, last_hit = 0, last_shown = 0;
	char *text = NULL;
	size_t size = 0;

	fputc('\n', page->dest->out);
	destination_wrap(page->dest, STYLE_BOLD, 24, "   Self   Total   Line  %s", spot->source);

	FILE *file = open_source(page, spot->source);

	for (; spot < end && !spot->line; spot++)
		print_source_line(page, spot, 0, "(no line)");
	while (file && (spot < end || number < last_hit + CONTEXT) &&
	       getline(&text, &size, file) > 0) {
		bool hit = ++number == (spot < end ? spot->line : 0);

		if (!(spot < end && number + CONTEXT >= spot->line) &&
		    !(last_hit && number <= last_hit + CONTEXT))
			continue;
		if (last_shown && number > last_shown + 1)
			print_gap(page);
		print_source_line(page, hit ? spot++ : NULL, number, text);
		last_shown = number;
		last_hit = hit ? number : last_hit;
	}
	for (; spot < end; spot++)
		print_source_line(page, spot, spot->line, "");
	if (file)
		fclose(file);
	free(text);
}

static void print_lines(const struct page *page)
{
	const struct spot *spot = page->annotation->lines.spots.items;
	const struct spot *end = spot + page->annotation->lines.spots.count;

	for (const struct spot *next = spot; spot < end; spot = next) {
		while (next < end && next->source == spot->source)
			next++;
		if (*spot->source)
			print_source(page, spot, next);
		else if (page->annotation->lines.spots.count == 1)
			print_remark(page,
				     "The recording has no source lines for it: build with -g, or "
				     "add debug files with hrsample symbolize.");
	}
}

struct listed {
	struct instruction instruction;
	struct spot spot;
};

static void print_instruction(const struct page *page, const struct listed *listed)
{
	const struct spot *spot = &listed->spot;
	enum style style = print_shares(page, spot->self_ns, spot->total_ns);
	char *text = spot->line ? xasprintf("%-40s  %s:%u", listed->instruction.text,
					    text_basename(spot->source), spot->line) :
				  xstrdup(listed->instruction.text);
	char *clean = text_clean(text);
	int used = fprintf(page->dest->out, "%8" PRIx64 "  ", listed->instruction.address);

	destination_cell(page->dest, style, clean, destination_room(page->dest, 16 + used), false);
	fputc('\n', page->dest->out);
	free(clean);
	free(text);
}

/* Prints the function that holds the first spot, and returns the first spot that lies beyond. */
static const struct spot *print_function(const struct page *page, struct disassembler *disassembler,
					 const struct spot *spot, const struct spot *end)
{
	const struct spot *first = spot;
	ARRAY(struct listed) list = { 0 };
	struct instruction instruction;
	size_t shown_until = 0;

	while (disassembler_next(disassembler, &instruction)) {
		struct spot sum = { 0 };

		for (; spot < end && spot->address < instruction.offset + instruction.size;
		     spot++) {
			sum = (struct spot){ .source = spot->source,
					     .line = spot->line,
					     .self_ns = sum.self_ns + spot->self_ns,
					     .total_ns = sum.total_ns + spot->total_ns };
		}
		array_push(&list, (struct listed){ instruction, sum });
	}

	size_t context =
		list.count <= SHOWN_WHOLE && !page->annotation->inlined ? SHOWN_WHOLE : CONTEXT;

	for (size_t i = 0; spot > first && i < list.count; i++) {
		size_t from = max_u64(i - min_u64(i, context), shown_until);

		if (!list.items[i].spot.total_ns)
			continue;
		if (from > shown_until)
			print_gap(page);
		for (shown_until = from; shown_until < min_u64(i + context + 1, list.count);
		     shown_until++)
			print_instruction(page, &list.items[shown_until]);
	}
	array_free(&list);
	return spot;
}

static struct disassembler *open_dso(const struct page *page, const struct dso *dso)
{
	const char *binary = page->options->binary;
	struct error err = { "Its code is in no file, so only the sampled addresses are shown." };
	struct disassembler *disassembler =
		dso->kind == DSO_FILE ? disassembler_open(dso, binary ? binary : dso->path, &err) :
					NULL;

	if (!disassembler)
		print_remark(page, err.text);
	else if (!dso->build_id_size)
		print_remark(page,
			     "The file has no build id: it may not be the one that was recorded.");
	return disassembler;
}

static void print_dso(const struct page *page, const struct spot *spot, const struct spot *end)
{
	const struct dso *dso = &page->profile->symbols.files.items[spot->file].dso;

	if (dso->kind == DSO_INTERPRETED)
		return;
	fputc('\n', page->dest->out);
	destination_wrap(page->dest, STYLE_BOLD, 26, "   Self   Total  Address  %s", dso->path);

	struct disassembler *disassembler = open_dso(page, dso);

	while (spot < end) {
		const struct spot *next =
			disassembler && disassembler_seek(disassembler, spot->address) ?
				print_function(page, disassembler, spot, end) :
				spot;

		if (next == spot) {
			struct listed bare = { .instruction.address = spot->address,
					       .spot = *next++ };

			/* Without the file, its segments still tell the address that objdump shows. */
			for (size_t i = 0; i < dso->nr_segments; i++) {
				const struct code_segment *segment = &dso->segments[i];

				if (spot->address - segment->offset < segment->size)
					bare.instruction.address +=
						segment->address - segment->offset;
			}
			print_instruction(page, &bare);
		}
		spot = next;
	}
	if (disassembler)
		disassembler_close(disassembler);
}

void write_annotation(struct destination *dest, const struct profile *profile,
		      const struct annotation *annotation, const struct annotate_options *options)
{
	const struct spot *spot = annotation->addresses.spots.items;
	const struct spot *end = spot + annotation->addresses.spots.count;
	struct page page = { dest, profile, annotation, options };
	const struct tally *whole = &annotation->whole;

	destination_wrap(
		dest, STYLE_BOLD, 0,
		"%s%s%s: %.1f%% +/- %.1f of the time itself, %.1f%% +/- %.1f with its calls",
		annotation->name, annotation->dso ? " in " : "", annotation->dso ?: "",
		percent_of(annotation->self.ns, whole->ns), tally_error(&annotation->self, whole),
		percent_of(annotation->total.ns, whole->ns),
		tally_error(&annotation->total, whole));
	destination_wrap(
		dest, STYLE_PLAIN, 0,
		"Shares below are of those %s (%s samples). A sample falls on the instruction that "
		"was next to run, so the slow one is often the one before.",
		format_duration(annotation->total.ns).text,
		format_count(annotation->total.samples).text);
	print_lines(&page);
	for (const struct spot *next = spot; spot < end; spot = next) {
		while (next < end && next->file == spot->file)
			next++;
		print_dso(&page, spot, next);
	}
}
