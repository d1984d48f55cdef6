// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/progress.h"
#include "output/folded.h"
#include "output/report.h"

#define LONGEST_KEPT_LINE 256

/* Readers of this format split its lines at these, with patterns that differ. */
static char *without(char *text, const char *characters)
{
	for (char *at = text; (at = strpbrk(at, characters));)
		*at = '_';
	return text;
}

static char *make_frame_line(const struct symbols *symbols, u32 site)
{
	const struct symbol *symbol = symbol_at(symbols, site);
	const char *path = symbol->kind == SYMBOL_KERNEL ?
				   "[kernel.kallsyms]" :
				   symbols->files.items[symbols->sites.items[site].file].dso.path;
	char *name = folded_name(symbol->label, "");
	char *file = without(xstrdup(*path ? path : "[hrsample]"), " ()");
	/* Readers drop a frame that begins with a parenthesis, as "(anonymous namespace)" does. */
	char *line = xasprintf("\t%16" PRIx64 " %s%s (%s)\n", symbols->sites.items[site].address,
			       *name == '(' ? "::" : "", name, file);

	free(name);
	free(file);
	return line;
}

static void print_heading(FILE *out, const struct profile *profile, const struct event *event,
			  const char *name)
{
	const struct trace *trace = &profile->traces.items[event->trace];
	const struct task *task = &profile->tasks.items[trace->task];
	u64 ns = profile->header.start_monotonic_ns + event->time_ns;

	fprintf(out, "%s %u/%u [%03u] %" PRIu64 ".%06" PRIu64 ": %" PRIu64 " cpu-clock:\n", name,
		task->pid, task->tid, event->cpu, ns / NS_PER_SEC, ns % NS_PER_SEC / NS_PER_US,
		event->weight_ns);
}

int write_perf_script(struct destination *dest, const struct profile *profile,
		      const struct report_options *options, struct error *err)
{
	const struct symbols *symbols = &profile->symbols;
	char **text_of_site = xcalloc(symbols->sites.count, sizeof(*text_of_site));
	struct path path = { 0 };

	(void)options;
	(void)err;
	for (size_t i = 0; i < profile->events.count && !ferror(dest->out); i++) {
		const struct event *event = &profile->events.items[i];
		const struct trace *trace = &profile->traces.items[event->trace];
		char **name = &text_of_site[trace->thread_site];

		if (!*name)
			*name = without(xstrdup(trace_thread_name(profile, trace)), " ;#");
		print_heading(dest->out, profile, event, *name);
		profile_path(profile, trace, &path);
		while (path.sites.count) {
			u32 site = path.sites.items[--path.sites.count];
			char *line = text_of_site[site] ? text_of_site[site] :
							  make_frame_line(symbols, site);

			fputs_unlocked(line, dest->out);
			if (text_of_site[site] || strlen(line) <= LONGEST_KEPT_LINE)
				text_of_site[site] = line;
			else
				free(line);
		}
		putc_unlocked('\n', dest->out);
		progress_set(i, profile->events.count);
	}
	for (size_t i = 0; i < symbols->sites.count; i++)
		free(text_of_site[i]);
	free(text_of_site);
	array_free(&path.sites);
	return 0;
}
