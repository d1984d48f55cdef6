// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/blame.h"

#include <ctype.h>

#include "base/text.h"
#include "profile/own_code.h"
#include "profile/path.h"
#include "profile/tasks.h"
#include "profile/wait_class.h"

#define WIDEST_NAME 60
#define WIDEST_CALL 26
/* A wait for a held lock is more often the fault than one for another's work, and that than a sleep. */
#define RANK_OF_LOCK 10
#define RANK_OF_WORK 2
#define RANK_OF_IDLE_LOOP 0.1
#define RANK_OF_POOL 1e-6

struct who blame_who(const struct profile *profile, const struct trace *trace)
{
	const struct profile_input *source = &profile->sources.items[trace->source];
	const struct thread *thread = &source->recording->threads.items[trace->thread];
	const char *name = trace_thread_name(profile, trace);
	const char *title = process_title(profile, source->host, thread->pid);
	bool is_main = thread->pid == thread->tid || !thread->tid;

	return (struct who){ thread_label(name, title, is_main), thread->pid, thread->tid, false };
}

/* In a title, what follows the first word after its headings may be a passing state. */
static u64 key_of_name(const char *name)
{
	const char *end = name + strlen(name);
	u64 key = 0;

	for (const char *at = name; (at = strstr(at, ": ")); at += 2)
		end = strchrnul(at + 2, ' ');
	for (; name < end; name++)
		key = isdigit((u8)*name) ? key : hash_u64(key + (u8)*name);
	return key;
}

static bool is_user_code(const struct symbol *symbol)
{
	return symbol_is_code(symbol) && symbol->kind != SYMBOL_KERNEL;
}

/*
 * It ends with the program's own code, or lacking any, with user space. Of a wait, the call out of
 * that code tells more, or else the first one below that whose name leaves room for the rest.
 */
static size_t end_of_place(const struct blame *blame, const struct path *path, enum state state)
{
	const u32 *sites = path->sites.items;
	const struct symbols *symbols = &blame->profile->symbols;
	size_t own_end = 0, user_end = 0, code_end = 0;

	for (size_t i = 0; i < path->sites.count; i++) {
		const struct symbol *symbol = symbol_at(symbols, sites[i]);

		if (symbol_is_code(symbol) && (code_end == i || !code_end) &&
		    !strstr(symbol->name, "schedule"))
			code_end = i + 1;
		user_end = is_user_code(symbol) ? i + 1 : user_end;
		own_end = blame->own[symbol - symbols->symbols.items] ? i + 1 : own_end;
	}
	for (size_t i = own_end; own_end && i < user_end && state != STATE_RUNNING; i++) {
		if (text_width(symbol_at(symbols, sites[i])->label) <= WIDEST_CALL)
			return i + 1;
	}
	return own_end ?: user_end ?: code_end;
}

static const char *tell_place(struct blame *blame, const u32 *sites, size_t end, size_t depth)
{
	const struct symbols *symbols = &blame->profile->symbols;
	char *place = xstrdup("");
	bool has_own = false, has_names = false;
	const char *kept;

	for (size_t at = 0; at < end; at++)
		has_own |= blame->own[symbols->sites.items[sites[at]].symbol];
	for (size_t at = end; at-- && end - at <= 2 * PLACE_DEPTH;)
		has_names |= symbol_is_code(symbol_at(symbols, sites[at])) &&
			     !symbol_at(symbols, sites[at])->unnamed;
	for (size_t at = end, told = 0; at-- && told < depth;) {
		const struct symbol *symbol = symbol_at(symbols, sites[at]);
		bool is_own = blame->own[symbol - symbols->symbols.items];

		if (!symbol_is_code(symbol) || (has_own && !is_own && told) ||
		    (has_names && symbol->unnamed) || !strcmp(symbol->name, "_start"))
			continue;

		char *name = text_fit(symbol->label, WIDEST_NAME);
		char *longer = xasprintf("%s%s%s", place, told++ ? " < " : "", name);

		free(name);
		free(place);
		place = longer;
	}
	kept = string_table_intern(&blame->strings, place);
	free(place);
	return kept;
}

const char *blame_place(struct blame *blame, const struct trace *trace, size_t depth)
{
	struct path path = { 0 };
	const char *place;

	path_of_stack(blame->profile, trace, &path);
	place = tell_place(blame, path.sites.items, end_of_place(blame, &path, trace->state),
			   depth);
	array_free(&path.sites);
	return place;
}

/* Chains end alike if their last threads have one name, and their ends one kind. */
static u64 key_of_end(const struct profile *profile, u32 number)
{
	const struct cause *cause = cause_at(profile, number);
	const struct culprit *last = culprit_at(profile, cause->last_culprit);

	if (!cause->last_culprit)
		return cause->end;
	return hash_u64(key_of_name(blame_who(profile, &last->trace).name) + cause->end);
}

struct stand {
	const struct culprit *culprit;
	size_t end; /* of its place */
	u64 ns;
};

struct stands {
	struct stand *items;
	size_t count, capacity;
};

static u64 add_up(struct map *sums, u64 key, u64 ns)
{
	ns += map_get(sums, key);
	map_set(sums, key, ns);
	return ns;
}

/* Keeps those that go on into the heaviest callee, if that has the least time given. Returns its time. */
static u64 descend(const struct symbols *symbols, struct stands *stands, size_t depth, u64 least_ns)
{
	struct map ns_of = { 0 };
	u64 most_ns = 0;
	size_t kept = 0;
	u32 heaviest = 0;

	array_for_each(stand, stands) {
		if (stand->end <= depth)
			continue;

		u32 symbol = symbols->sites.items[stand->culprit->path.sites.items[depth]].symbol;
		u64 ns = add_up(&ns_of, symbol, stand->ns);

		heaviest = ns > most_ns ? symbol : heaviest;
		most_ns = max_u64(most_ns, ns);
	}
	map_free(&ns_of);
	if (!most_ns || most_ns < least_ns)
		return 0;
	array_for_each(stand, stands) {
		if (stand->end > depth &&
		    symbols->sites.items[stand->culprit->path.sites.items[depth]].symbol ==
			    heaviest)
			stands->items[kept++] = *stand;
	}
	stands->count = kept;
	return most_ns;
}

/* The innermost call in which the culprit spent two fifths of that time. */
static void find_place(struct blame *blame, struct stands *stands, u64 total_ns,
		       struct story *story)
{
	const struct symbols *symbols = &blame->profile->symbols;
	u64 ns, place_ns = total_ns;
	size_t depth = 0;

	for (; (ns = descend(symbols, stands, depth, total_ns / 5 * 2)); depth++) {
		if (!symbol_at(symbols, stands->items->culprit->path.sites.items[depth])->unnamed)
			place_ns = ns;
	}
	story->place =
		tell_place(blame, stands->items->culprit->path.sites.items, depth, PLACE_DEPTH);
	story->place_percent = percent_of(place_ns, total_ns);
}

static void add_who(struct who *all, struct who one)
{
	if (!all->name)
		*all = one;
	all->are_several |= one.tid != all->tid || one.pid != all->pid;
}

static struct story tell(struct blame *blame, const struct cause_shares *shares)
{
	const struct profile *profile = blame->profile;
	struct story story = { cause_at(profile, shares->items->cause)->end, .place = "" };
	struct stands stands = { 0 };
	u64 total_ns = 0, via_ns = 0, state_ns[STATE_COUNT + 1] = { 0 };

	array_for_each(share, shares) {
		const struct cause *cause = cause_at(profile, share->cause);
		const struct culprit *first = culprit_at(profile, cause->culprit);
		const struct culprit *last = culprit_at(profile, cause->last_culprit);

		if (!cause->culprit)
			return story;
		add_who(&story.culprit, blame_who(profile, &last->trace));
		if (first->thread->tid != last->thread->tid) {
			add_who(&story.via, blame_who(profile, &first->trace));
			via_ns += share->ns;
		}

		enum state state = last->has_sample ? last->trace.state : STATE_COUNT;

		state_ns[state] += share->ns;
		story.state = state_ns[state] >= state_ns[story.state] ? state : story.state;
		total_ns += share->ns;
		array_push(&stands,
			   (struct stand){ last,
					   end_of_place(blame, &last->path, last->trace.state),
					   share->ns });
	}
	if (via_ns < total_ns / 2)
		story.via.name = NULL;
	if (stands.count)
		find_place(blame, &stands, total_ns, &story);
	array_free(&stands);
	return story;
}

struct story blame_story(struct blame *blame, const struct cause_shares *shares)
{
	struct cause_shares alike = { 0 };
	struct map ns_of = { 0 };
	u64 most_ns = 0, heaviest = 0;
	struct story story;

	array_for_each(share, shares) {
		u64 key = key_of_end(blame->profile, share->cause),
		    ns = add_up(&ns_of, key, share->ns);

		heaviest = ns >= most_ns ? key : heaviest;
		most_ns = max_u64(most_ns, ns);
	}
	array_for_each(share, shares) {
		if (key_of_end(blame->profile, share->cause) == heaviest)
			array_push(&alike, *share);
	}
	story = alike.count ? tell(blame, &alike) : (struct story){ CAUSE_UNKNOWN, .place = "" };
	array_free(&alike);
	map_free(&ns_of);
	return story;
}

/* Threads of one name that wait in one place. */
struct group {
	struct blame_row row;
	bool awaits_lock, has_many_objects;
};

struct draft {
	u32 group;
	u64 key, ns;
	double rank;
	struct cause_shares shares;
};

struct builder {
	struct blame *blame;
	ARRAY(struct group) groups;
	ARRAY(struct draft) drafts;
	u32 *group_of_origin; /* plus 1 */
	struct map group_of, place_of, draft_of, members;
};

static bool is_for_cpu(enum state state)
{
	return state == STATE_RUNNABLE || state == STATE_THROTTLED;
}

/* A preemption falls wherever it may. */
static const char *place_of(struct builder *builder, const struct trace *trace)
{
	u64 key = ((u64)trace->source << 32 | trace->stack) + hash_u64(trace->flags);

	if (is_for_cpu(trace->state))
		return "";
	if (!map_get(&builder->place_of, key))
		map_set_pointer(&builder->place_of, key,
				blame_place(builder->blame, trace, PLACE_DEPTH));
	return map_get_pointer(&builder->place_of, key);
}

static u32 add_to_group(struct builder *builder, const struct trace *trace)
{
	const struct profile *profile = builder->blame->profile;
	struct who who = blame_who(profile, trace);
	const char *place = place_of(builder, trace);
	u64 key = hash_u64(key_of_name(who.name) + (uintptr_t)place) + 2ULL * trace->state +
		  trace->awaits_interpreter;
	u32 number = map_get(&builder->group_of, key);

	if (!number) {
		array_push(
			&builder->groups,
			(struct group){
				{ .place = place, .object = trace->object, .state = trace->state },
				.awaits_lock =
					trace_awaits_lock(profile, trace, builder->blame->own) });
		number = builder->groups.count;
		map_set(&builder->group_of, key, number);
	}

	struct group *group = &builder->groups.items[number - 1];

	add_who(&group->row.victim, who);
	group->has_many_objects |= trace->has_many_objects || (trace->object && group->row.object &&
							       trace->object != group->row.object);
	group->row.object = group->row.object ?: trace->object;
	group->row.nr_threads += !map_get(&builder->members, (u64)number << 32 | trace->task);
	map_set(&builder->members, (u64)number << 32 | trace->task, true);
	return number;
}

static u64 key_of_row(const struct profile *profile, u32 group, u32 cause)
{
	return hash_u64(group) + (cause ? key_of_end(profile, cause) : 0);
}

u32 blame_row_of(const struct blame *blame, const struct trace *trace, u32 cause)
{
	u32 group = blame->group_of_origin[trace->origin];

	return group ? map_get(&blame->row_of, key_of_row(blame->profile, group, cause)) : 0;
}

static void add_to_draft(struct builder *builder, u32 origin, u32 cause, u64 ns)
{
	u32 group = builder->group_of_origin[origin];
	u64 key = key_of_row(builder->blame->profile, group, cause);

	if (!group)
		return;
	if (!map_get(&builder->draft_of, key)) {
		array_push(&builder->drafts, (struct draft){ .group = group - 1, .key = key });
		map_set(&builder->draft_of, key, builder->drafts.count);
	}

	struct draft *draft = &builder->drafts.items[map_get(&builder->draft_of, key) - 1];

	draft->ns += ns;
	if (cause)
		array_push(&draft->shares, (struct cause_share){ cause, ns });
}

static void gather(struct builder *builder)
{
	const struct profile *profile = builder->blame->profile;
	const struct causes *causes = profile->causes;

	array_for_each(trace, &profile->traces)
		builder->blame->total_ns += trace_is_idle(profile, trace) ? 0 : trace->tally.ns;
	array_for_each(trace, &causes->origins) {
		if (trace->state == STATE_RUNNING || trace->task == NO_TASK ||
		    trace->flags & SAMPLE_LOST || trace_is_idle(profile, trace))
			continue;
		builder->group_of_origin[trace->origin] = add_to_group(builder, trace);
		if (is_for_cpu(trace->state) || trace->state == STATE_STOPPED)
			add_to_draft(builder, trace->origin, 0, trace->tally.ns);
	}
	array_for_each(explained, &causes->explained)
		add_to_draft(builder, explained->origin, explained->cause, explained->ns);
}

/* Several threads that wait for one event, or for one file to have something for any of them. */
static bool is_pool(const struct group *group)
{
	return group->row.nr_threads > 1 && !group->awaits_lock &&
	       (group->row.state == STATE_LOCK_WAIT ||
		(group->row.state == STATE_IO_WAIT && group->row.object &&
		 !group->has_many_objects));
}

static double rank_of(const struct builder *builder, const struct draft *draft)
{
	const struct group *group = &builder->groups.items[draft->group];
	const struct cause *cause = cause_at(builder->blame->profile,
					     draft->shares.count ? draft->shares.items->cause : 0);
	bool is_aimless =
		!cause->culprit && (cause->end == CAUSE_TIMER || cause->end == CAUSE_UNKNOWN);

	if (group->awaits_lock)
		return RANK_OF_LOCK;
	if (is_pool(group) && cause->end != CAUSE_DISK)
		return RANK_OF_POOL;
	/* An event loop that runs into its time limit had nothing to do. */
	if (is_aimless && cause->end == CAUSE_TIMER && group->row.state == STATE_IO_WAIT)
		return RANK_OF_IDLE_LOOP;
	return is_aimless || cause->end == CAUSE_NOT_RECORDED ? 1 : RANK_OF_WORK;
}

static int compare_drafts(const void *left, const void *right)
{
	const struct draft *a = left, *b = right;
	double first = a->rank * (double)a->ns, second = b->rank * (double)b->ns;

	return (first < second) - (first > second) ?: compare_u64(a->group, b->group);
}

void blame_build(struct blame *blame, const struct profile *profile, size_t limit)
{
	struct builder builder = {
		blame, .group_of_origin = xcalloc(profile->causes->origins.count + 1, sizeof(u32))
	};

	*blame = (struct blame){ profile, .own = own_code_find(profile) };
	gather(&builder);
	array_for_each(draft, &builder.drafts)
		draft->rank = rank_of(&builder, draft);
	array_sort(&builder.drafts, compare_drafts);
	array_for_each(draft, &builder.drafts) {
		const struct group *group = &builder.groups.items[draft->group];
		struct blame_row row = group->row;

		if (!limit || blame->rows.count < limit) {
			row.ns = draft->ns;
			row.is_for_work = draft->rank == RANK_OF_POOL;
			row.object = group->has_many_objects ? NULL : row.object;
			row.story = draft->shares.count ? tell(blame, &draft->shares) :
							  (struct story){ .place = "" };
			array_push(&blame->rows, row);
			map_set(&blame->row_of, draft->key, blame->rows.count);
		}
		array_free(&draft->shares);
	}
	array_free(&builder.groups);
	array_free(&builder.drafts);
	blame->group_of_origin = builder.group_of_origin;
	map_free(&builder.group_of);
	map_free(&builder.place_of);
	map_free(&builder.draft_of);
	map_free(&builder.members);
}

void blame_free(struct blame *blame)
{
	array_free(&blame->rows);
	string_table_free(&blame->strings);
	free(blame->own);
	free(blame->group_of_origin);
	map_free(&blame->row_of);
}
