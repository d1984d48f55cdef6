// SPDX-License-Identifier: GPL-2.0-or-later
/* The source lines that the page holds: those around the sampled ones, and no more. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sudo.h"
#include "base/text.h"
#include "output/html/page.h"
#include "output/source_file.h"

#define CONTEXT 3
#define LONGEST_LEAD 40 /* lines from a function's first to a sampled one */
#define WIDEST_LINE 200
#define MAX_BYTES (8 << 20)

struct excerpt {
	u32 source, from, to;
	bool is_own;
};

/* Own code first, so that libraries do not use up the room. */
static int compare_excerpts(const void *left, const void *right)
{
	const struct excerpt *a = left, *b = right;

	return b->is_own - a->is_own			 ?:
		       compare_u64(a->source, b->source) ?:
							   compare_u64(a->from, b->from);
}

static bool has_source_ending(const char *path)
{
	static const char endings[] =
		" c h cc cpp cxx c++ hh hpp hxx tcc inl inc ipp s S asm cu m mm d "
		"rs go zig nim swift f f90 F90 ml hs py pyx rb ru rake erb php "
		"js mjs cjs jsx ts tsx java kt scala clj groovy lua pl y l ";
	const char *dot = strrchr(text_basename(path), '.');
	char word[16];

	return dot && strlen(dot) < sizeof(word) - 2 && sprintf(word, " %s ", dot + 1) &&
	       strstr(endings, word);
}

/*
 * The profiled program chose these paths, and pages are passed on. So only what is plainly source
 * goes in, and unless the user named its folder, only what is theirs or is open to all.
 */
static FILE *open_source(const char *source, const char *folder)
{
	char *found = source_file_find(source, folder),
	     *path = found ? realpath(found, NULL) : NULL;
	FILE *file = path ? fopen(path, "re") : NULL;
	struct user user = { .uid = getuid() };
	struct stat status;
	char start[2];

	sudo_caller(&user);
	if (file && (fstat(fileno(file), &status) ||
		     !(folder || status.st_uid == user.uid || (status.st_mode & S_IROTH)) ||
		     !(has_source_ending(path) ||
		       (pread(fileno(file), start, 2, 0) == 2 && !memcmp(start, "#!", 2))))) {
		fclose(file);
		file = NULL;
	}
	free(found);
	free(path);
	return file;
}

/* Returns the bytes of source that it wrote. */
static size_t write_lines(struct json *json, FILE *file, const struct excerpt *excerpt,
			  const struct excerpt *end)
{
	size_t size = 0, written = 0;
	char *text = NULL;

	json_array(json, "lines");
	for (u64 number = 1; excerpt < end && getline(&text, &size, file) > 0; number++) {
		while (excerpt < end && excerpt->to < number)
			excerpt++;
		if (excerpt == end || number < excerpt->from)
			continue;

		char *clean = source_line_clean(text), *fitted = text_fit(clean, WIDEST_LINE);

		json_array(json, NULL);
		json_count(json, NULL, number);
		json_string(json, NULL, fitted);
		json_end_array(json);
		written += strlen(fitted) + 10;
		free(fitted);
		free(clean);
	}
	json_end_array(json);
	free(text);
	return written;
}

static size_t write_file(struct page *page, const struct excerpt *first, const struct excerpt *end)
{
	const char *source = page->sources.strings.items[first->source];
	/* A library's util.h must not be taken for the one in the user's folder. */
	FILE *file = first->is_own  ? open_source(source, page->options->source_dir) :
		     *source == '/' ? open_source(source, NULL) :
				      NULL;

	if (!file)
		return 0;
	json_object(&page->json, NULL);
	json_count(&page->json, "file", first->source);
	json_bool(&page->json, "isNewer", source_file_is_newer(file, page->sides[0].profile));

	size_t written = write_lines(&page->json, file, first, end);

	json_end_object(&page->json);
	fclose(file);
	return written;
}

void page_write_sources(struct page *page)
{
	bool *is_shown = xcalloc(page->frames.count, sizeof(bool));
	bool *is_own = xcalloc(page->sources.strings.count, sizeof(bool));
	/* A diff's two builds have different lines, and one folder cannot hold both. */
	bool wanted = !page->options->no_source && !page->comparison;
	ARRAY(struct excerpt) excerpts = { 0 };
	size_t written = 0, nr_files = 0;

	for (size_t i = 1; i < page->tree.nodes.count; i++)
		is_shown[page->tree.nodes.items[i].key] = true;
	array_for_each(frame, &page->frames)
		is_own[frame->source] |= page->symbols.items[frame->symbol].is_own;
	for (size_t i = 0; wanted && i < page->frames.count; i++) {
		const struct page_frame *frame = &page->frames.items[i];
		u32 from = frame->line - min_u64(frame->line, CONTEXT);

		if (frame->first_line && frame->line - frame->first_line <= LONGEST_LEAD)
			from = min_u64(from, frame->first_line);
		if (is_shown[i] && frame->source && frame->line)
			array_push(&excerpts,
				   (struct excerpt){ frame->source, from, frame->line + CONTEXT,
						     is_own[frame->source] });
	}
	array_sort(&excerpts, compare_excerpts);
	json_array(&page->json, "sources");
	for (size_t first = 0, end = 0; first < excerpts.count && written < MAX_BYTES;
	     first = end) {
		while (end < excerpts.count &&
		       excerpts.items[end].source == excerpts.items[first].source)
			end++;

		size_t size = write_file(page, excerpts.items + first, excerpts.items + end);

		written += size;
		nr_files += size > 0;
	}
	json_end_array(&page->json);
	if (nr_files)
		notice("the page holds lines of %zu source file%s; --no-source leaves them out",
		       nr_files, nr_files > 1 ? "s" : "");
	else if (wanted && page->options->source_dir)
		notice("no source file of the recording is in %s; the page has lines without their text",
		       page->options->source_dir);
	array_free(&excerpts);
	free(is_shown);
	free(is_own);
}
