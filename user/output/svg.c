// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "output/flame_graph.h"
#include "output/report.h"
#include "output/summary.h"
#include "profile/parked.h"

/* For each kind: when it mostly ran, and when it mostly waited. web/page.css has the same. */
static const struct flame_key keys[SYMBOL_KINDS][2] = {
	[SYMBOL_USER] = { { "user", 0xf6c054 }, { "user, waiting", 0xa9d3f0 } },
	[SYMBOL_KERNEL] = { { "kernel", 0xf08c6e }, { "kernel, waiting", 0xb3b8ee } },
	[SYMBOL_JIT] = { { "JIT", 0xbcd662 }, { "JIT, waiting", 0xb5e2dc } },
	[SYMBOL_INTERPRETED] = { { "interpreted", 0x7fcb8a },
				 { "interpreted, waiting", 0x93d8d0 } },
	[SYMBOL_WAIT] = { { NULL, 0x5fa8e0 }, { "wait", 0x5fa8e0 } },
	[SYMBOL_RUNNABLE] = { { NULL, 0x4fc3c9 }, { "runnable", 0x4fc3c9 } },
	[SYMBOL_GC] = { { "garbage collection", 0xd69be0 }, { NULL, 0xd69be0 } },
	[SYMBOL_MARK] = { { NULL, 0xd5d7db }, { NULL, 0xd5d7db } },
	[SYMBOL_THREAD] = { { NULL, 0xd5d7db }, { NULL, 0xd5d7db } },
};

enum {
	THREADS,
	TASKS
};

struct picture {
	const struct profile *profile;
	u64 whole_ns[2]; /* of threads, and of tasks beside them */
	/* For each node. The tree's own times are only its widths. */
	struct box_time {
		u64 ns, waiting_ns;
		float error;
		u8 half;
	} * times;
};

static const struct flame_key *key_of(const struct flame_graph *graph, u32 index)
{
	const struct picture *picture = graph->context;
	const struct call_node *node = &graph->tree->nodes.items[index];
	const struct box_time *time = &picture->times[index];
	u8 kind = index ? picture->profile->symbols.symbols.items[node->key].kind : SYMBOL_THREAD;

	return &keys[kind][time->waiting_ns > time->ns / 2];
}

static void describe(const struct flame_graph *graph, u32 index, struct flame_box *box)
{
	const struct picture *picture = graph->context;
	const struct call_node *node = &graph->tree->nodes.items[index];
	const struct box_time *time = &picture->times[index];
	char waiting[64] = "";

	box->name = index ? picture->profile->symbols.symbols.items[node->key].label : "all";
	/* A shade of its own sets each function apart from its neighbours. */
	box->colour = mix_colours(key_of(graph, index)->colour, 0xffffff,
				  (double)(hash_bytes(box->name, strlen(box->name)) % 8) / 22);
	if (!index && graph->has_halves) {
		snprintf(box->details, sizeof(box->details),
			 "%s of threads, and %s of parked tasks",
			 format_duration(picture->whole_ns[THREADS]).text,
			 format_duration(picture->whole_ns[TASKS]).text);
		return;
	}
	if (time->waiting_ns)
		snprintf(waiting, sizeof(waiting), ", of which %s waiting",
			 format_duration(time->waiting_ns).text);
	snprintf(box->details, sizeof(box->details), "%.1f%% ± %.1f, %s%s",
		 percent_of(time->ns, picture->whole_ns[time->half]), time->error,
		 format_duration(time->ns).text, waiting);
}

static void fill_legend(struct flame_graph *graph)
{
	bool used[SYMBOL_KINDS * 2] = { 0 };

	for (u32 i = 0; i < graph->tree->nodes.count; i++)
		used[key_of(graph, i) - keys[0]] = true;
	for (u32 waits = 0; waits < 2; waits++) {
		for (u32 kind = 0; kind < SYMBOL_KINDS; kind++) {
			if (used[kind * 2 + waits] && keys[kind][waits].text)
				array_push(&graph->legend, keys[kind][waits]);
		}
	}
}

static void sum_up(struct picture *picture, const struct call_tree *tree, const u32 *leaf_of_trace)
{
	const struct profile *profile = picture->profile;

	for (size_t i = 0; i < profile->traces.count; i++) {
		const struct trace *trace = &profile->traces.items[i];
		struct box_time *time = &picture->times[leaf_of_trace[i]];

		if (!leaf_of_trace[i])
			continue;
		time->half = trace_is_beside_threads(profile, trace);
		time->ns += trace->tally.ns;
		time->waiting_ns += trace->state == STATE_RUNNING ? 0 : trace->tally.ns;
		picture->whole_ns[time->half] += trace->tally.ns;
	}
	for (size_t i = tree->nodes.count; --i;) {
		struct box_time *parent = &picture->times[tree->nodes.items[i].parent];

		parent->ns += picture->times[i].ns;
		parent->waiting_ns += picture->times[i].waiting_ns;
		parent->half = tree->nodes.items[i].parent ? picture->times[i].half : THREADS;
	}
}

/* There may be thousands of tasks to a thread, so one scale would leave nothing of the threads. */
static void even_out_halves(const struct picture *picture, struct call_tree *tree)
{
	u64 half_ns = max_u64(picture->whole_ns[THREADS], picture->whole_ns[TASKS]);

	for (size_t i = 1; i < tree->nodes.count; i++) {
		u64 *ns = &tree->nodes.items[i].self_ns;

		*ns = (unsigned __int128)*ns * half_ns / picture->whole_ns[picture->times[i].half];
	}
}

static void find_errors(struct picture *picture, const struct call_tree *tree,
			const u32 *leaf_of_trace, u8 half)
{
	const struct profile *profile = picture->profile;
	u32 *leaves = xcalloc(profile->traces.count, sizeof(*leaves));
	float *errors;

	for (size_t i = 0; i < profile->traces.count; i++)
		leaves[i] = picture->times[leaf_of_trace[i]].half == half ? leaf_of_trace[i] : 0;
	errors = call_tree_errors(tree, profile, leaves);
	for (size_t i = 0; i < tree->nodes.count; i++) {
		if (picture->times[i].half == half)
			picture->times[i].error = errors[i];
	}
	free(errors);
	free(leaves);
}

static void draw(FILE *out, const struct profile *profile, struct call_tree *tree,
		 const struct tree_options *shape)
{
	struct picture picture = { profile,
				   .times = xcalloc(tree->nodes.count, sizeof(struct box_time)) };
	char *title = summary_title(profile), *account = summary_account(profile);
	char *selection = summary_selection(profile);
	struct flame_graph graph = { .title = title,
				     .subtitle = selection ? selection : account,
				     .tree = tree,
				     .root_on_top = shape->inverted,
				     .describe = describe,
				     .context = &picture };
	u32 *ranks = rank_symbols(&profile->symbols);

	sum_up(&picture, tree, shape->leaf_of_trace);
	graph.has_halves = picture.whole_ns[THREADS] && picture.whole_ns[TASKS];
	if (graph.has_halves)
		even_out_halves(&picture, tree);
	call_tree_link(tree, ranks);
	find_errors(&picture, tree, shape->leaf_of_trace, THREADS);
	fill_legend(&graph);
	if (graph.has_halves) {
		find_errors(&picture, tree, shape->leaf_of_trace, TASKS);
		array_push(&graph.legend, (struct flame_key){ "each half has its own scale",
							      keys[SYMBOL_THREAD][0].colour });
	}
	flame_graph_write(out, &graph);
	array_free(&graph.legend);
	free(picture.times);
	free(ranks);
	free(title);
	free(account);
	free(selection);
}

int write_svg(struct destination *dest, const struct profile *profile,
	      const struct report_options *options, struct error *err)
{
	struct tree_options shape = { .inverted = options->inverted,
				      .roots_tasks = true,
				      .roots_threads = parked_has_busy(profile),
				      .without_idle_tasks = true,
				      .leaf_of_trace =
					      xcalloc(profile->traces.count, sizeof(u32)) };
	struct call_tree tree;

	call_tree_init(&tree);

	int result = call_tree_add(&tree, profile, &shape, err);

	if (!result)
		draw(dest->out, profile, &tree, &shape);
	call_tree_deinit(&tree);
	free(shape.leaf_of_trace);
	return result;
}
