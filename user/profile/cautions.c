// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/cautions.h"

#include <string.h>

#include "base/text.h"

#define TRUSTED_ERROR 5.0 /* points, for a share of one half */
#define PILE_UP_PERCENT 5.0

/* Kernel functions whose own work is little beside what they inherit by enabling interrupts. */
static bool enables_interrupts(const struct symbol *symbol)
{
	static const char *const prefixes[] = {
		"_raw_spin_unlock_irq",	 "_raw_read_unlock_irq",   "_raw_write_unlock_irq",
		"finish_task_switch",	 "__do_softirq",	   "handle_softirqs",
		"__softirqentry_text",	 "do_user_addr_fault",	   "syscall_enter_from_user_mode",
		"do_syscall_64",	 "exit_to_user_mode_loop", "cpuidle_enter_state",
		"arch_local_irq_enable", "arch_local_irq_restore", "native_irq_enable",
	};

	for (size_t i = 0; symbol->kind == SYMBOL_KERNEL && i < ARRAY_SIZE(prefixes); i++) {
		if (!strncmp(symbol->name, prefixes[i], strlen(prefixes[i])))
			return true;
	}
	return false;
}

static void check_pile_up(struct cautions *cautions, const struct symbols *symbols,
			  const u64 *running_ns)
{
	u64 all_ns = 0, piled_ns = 0, most_ns = 0;
	const char *most = "";

	for (size_t i = 0; i < symbols->symbols.count; i++) {
		all_ns += running_ns[i];
		if (!running_ns[i] || !enables_interrupts(&symbols->symbols.items[i]))
			continue;
		piled_ns += running_ns[i];
		if (running_ns[i] > most_ns) {
			most_ns = running_ns[i];
			most = symbols->symbols.items[i].name;
		}
	}
	if (percent_of(piled_ns, all_ns) >= PILE_UP_PERCENT &&
	    percent_of(piled_ns, cautions->total.ns) >= 1)
		array_push(
			&cautions->sentences,
			xasprintf("%.1f%% of the running time piles up where the kernel turns "
				  "interrupts back on, most in %s. A timer cannot see into the "
				  "code that ran with them off just before: look at the callers.",
				  percent_of(piled_ns, all_ns), most));
}

static void check_amount(struct cautions *cautions)
{
	const struct tally *total = &cautions->total;
	double error = tally_error(&(struct tally){ total->ns / 2, 0, total->variance / 2 }, total);

	if (error > TRUSTED_ERROR)
		array_push(&cautions->sentences,
			   xasprintf("Too few samples to trust (%s): a share may be off by %.0f "
				     "points. Record for longer, or raise the rate with -F.",
				     format_count(total->samples).text, fmin(error, 100)));
}

static int compare_unnamed(const void *left, const void *right)
{
	const struct unnamed_file *a = left, *b = right;

	if (a->self_ns != b->self_ns)
		return compare_u64(b->self_ns, a->self_ns);
	return a->total_ns != b->total_ns ? compare_u64(b->total_ns, a->total_ns) :
					    strcmp(a->file->name, b->file->name);
}

static void scan(struct cautions *cautions, const struct profile *profile, u64 *running_ns)
{
	const struct symbols *symbols = &profile->symbols;
	struct unnamed_file *files = xcalloc(symbols->files.count, sizeof(*files));
	const struct trace **counted = xcalloc(symbols->files.count, sizeof(struct trace *));
	struct path path = { 0 };

	array_for_each(trace, &profile->traces) {
		const struct symbol *leaf = NULL;
		u32 file = 0;

		if (trace_is_idle(profile, trace))
			continue;
		tally_add(&cautions->total, &trace->tally);
		profile_path(profile, trace, &path);
		array_for_each(site, &path.sites) {
			leaf = symbol_at(symbols, *site);
			file = symbols->sites.items[*site].file;
			if (leaf->unnamed && counted[file] != trace) {
				counted[file] = trace;
				files[file].total_ns += trace->tally.ns;
			}
		}
		if (leaf && leaf->unnamed)
			files[file].self_ns += trace->tally.ns;
		if (leaf && trace->state == STATE_RUNNING)
			running_ns[leaf - symbols->symbols.items] += trace->tally.ns;
	}
	for (size_t i = 0; i < symbols->files.count; i++) {
		files[i].file = &symbols->files.items[i];
		if (files[i].total_ns)
			array_push(&cautions->unnamed, files[i]);
	}
	array_sort(&cautions->unnamed, compare_unnamed);
	array_free(&path.sites);
	free(counted);
	free(files);
}

void cautions_find(struct cautions *cautions, const struct profile *profile)
{
	u64 *running_ns = xcalloc(profile->symbols.symbols.count, sizeof(*running_ns));

	*cautions = (struct cautions){ 0 };
	array_for_each(source, &profile->sources) {
		if (source->recording->warning)
			array_push(&cautions->sentences, text_clean(source->recording->warning));
	}
	array_for_each(note, &profile->notes)
		array_push(&cautions->sentences, xstrdup(*note));
	scan(cautions, profile, running_ns);
	check_amount(cautions);
	check_pile_up(cautions, &profile->symbols, running_ns);
	free(running_ns);
}

void cautions_free(struct cautions *cautions)
{
	array_for_each(sentence, &cautions->sentences)
		free(*sentence);
	array_free(&cautions->sentences);
	array_free(&cautions->unnamed);
}
