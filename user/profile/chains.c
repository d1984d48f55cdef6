// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/chains.h"

#include "profile/path.h"

#define LONGEST_CHAIN 32

const char *cause_kind_name(enum cause_kind kind)
{
	static const char *const names[CAUSE_KINDS] = {
		[CAUSE_THREAD] = "thread",	 [CAUSE_TIMER] = "timer",
		[CAUSE_DISK] = "disk",		 [CAUSE_NETWORK] = "network",
		[CAUSE_INTERRUPT] = "interrupt", [CAUSE_UNKNOWN] = "cause unknown",
		[CAUSE_DEADLOCK] = "deadlock",	 [CAUSE_NOT_RECORDED] = "not recorded",
		[CAUSE_RUNNING] = "running",
	};

	return names[kind];
}

/* The link that ends a chain has its kind's number. */
void chains_init(struct chains *chains, struct profile *profile, const struct blockers *blockers,
		 const bool *is_deadlocked)
{
	*chains = (struct chains){ profile, blockers, is_deadlocked, .nr_named = 1,
				   .culprit_of_span = xcalloc(blockers->history->spans.count + 1,
							      sizeof(u32)) };
	array_push(&chains->culprits, (struct culprit){ 0 });
	array_push(&chains->causes, (struct cause){ 0 });
	for (enum cause_kind kind = CAUSE_THREAD + 1; kind < CAUSE_KINDS; kind++) {
		char *label = xasprintf("[%s]", cause_kind_name(kind));

		array_push(&chains->causes,
			   (struct cause){
				   .end = kind,
				   .site = symbols_mark(&profile->symbols, SYMBOL_WAIT, label) });
		free(label);
	}
}

void chains_free(struct chains *chains)
{
	array_for_each(culprit, &chains->culprits)
		array_free(&culprit->path.sites);
	array_free(&chains->culprits);
	array_free(&chains->causes);
	map_free(&chains->culprit_of);
	map_free(&chains->cause_of);
	free(chains->culprit_of_span);
}

static u32 intern_culprit(struct chains *chains, const struct trace *trace, bool has_sample)
{
	const struct recording *recording = chains->profile->sources.items[trace->source].recording;
	u64 key = trace_key(trace) + has_sample;

	for (u32 found; (found = map_get(&chains->culprit_of, key)); key++) {
		const struct culprit *known = &chains->culprits.items[found];

		if (known->has_sample == has_sample && traces_are_alike(&known->trace, trace))
			return found;
	}
	map_set(&chains->culprit_of, key, chains->culprits.count);
	array_push(&chains->culprits,
		   (struct culprit){ .trace = *trace,
				     .thread = &recording->threads.items[trace->thread],
				     .has_sample = has_sample });
	return chains->culprits.count - 1;
}

u32 chains_culprit(struct chains *chains, const struct span *span)
{
	u32 *known = &chains->culprit_of_span[span - chains->blockers->history->spans.items];

	if (!*known) {
		struct trace trace = profile_trace_for(chains->profile, span->source,
						       &(struct sample){ .thread = span->thread,
									 .stack = span->stack,
									 .object = span->object,
									 .state = span->state,
									 .flags = span->flags });

		*known = intern_culprit(chains, &trace, true);
	}
	return *known;
}

static u32 intern_link(struct chains *chains, u32 culprit, u32 next)
{
	u64 key = (u64)culprit << 32 | next;
	u32 cause = map_get(&chains->cause_of, key);

	if (!cause) {
		const struct cause *rest = &chains->causes.items[next];

		cause = chains->causes.count;
		map_set(&chains->cause_of, key, cause);
		array_push(&chains->causes,
			   (struct cause){ culprit, next, rest->last_culprit ?: culprit, rest->end,
					   0 });
	}
	return cause;
}

static const struct recording_header *header_of(const struct chains *chains,
						const struct span *span)
{
	return &chains->profile->sources.items[span->source].recording->header;
}

/* A wait for an interpreter's lock mostly ends by its own time limit, but the holder's samples tell. */
static const struct span *interpreter_holder(const struct chains *chains, const struct span *wait,
					     u64 time_ns)
{
	const struct history *history = chains->blockers->history;
	const struct wait_object *object = span_object(chains->profile, wait);
	u32 actor = history_actor(history, wait->source, wait->thread);
	const struct span *holder;

	if (!object || object->kind != OBJECT_INTERPRETER_LOCK)
		return NULL;
	holder = history_at(history, &history->processes[history->actors.items[actor].process],
			    time_ns, header_of(chains, wait)->period_ns);
	return holder && history_actor(history, holder->source, holder->thread) != actor ? holder :
											   NULL;
}

/* Why a thread has no sample at a time. */
static enum cause_kind kind_of_absence(const struct chains *chains, const struct span *wait,
				       const struct actor *actor, const struct thread *thread)
{
	if (!chains->blockers->history->is_recorded[actor->process] ||
	    (!actor->count && thread->tid && *header_of(chains, wait)->thread_filter))
		return CAUSE_NOT_RECORDED;
	return actor->count && header_of(chains, wait)->mode == MODE_OFFCPU ? CAUSE_RUNNING :
									      CAUSE_UNKNOWN;
}

static u32 name_only(struct chains *chains, u32 source, u32 thread, enum cause_kind end)
{
	return intern_link(chains,
			   intern_culprit(chains,
					  &(struct trace){ .source = source, .thread = thread },
					  false),
			   end);
}

/* Returns the sample of whoever holds up the wait; or NULL, with the rest of the chain in *end. */
static const struct span *find_blocker(struct chains *chains, const struct span *wait, u64 time_ns,
				       u32 *end)
{
	const struct history *history = chains->blockers->history;
	const struct span *next = interpreter_holder(chains, wait, time_ns);
	struct blocker blocker;

	if (next)
		return next;
	blocker = blockers_at(chains->blockers, wait, time_ns);
	*end = blocker.kind;
	if (blocker.kind != CAUSE_THREAD)
		return NULL;

	const struct actor *actor =
		&history->actors.items[history_actor(history, blocker.source, blocker.thread)];
	const struct recording *recording =
		chains->profile->sources.items[blocker.source].recording;

	next = history_at(history, actor, time_ns, recording->header.period_ns);
	if (!next)
		*end = name_only(chains, blocker.source, blocker.thread,
				 kind_of_absence(chains, wait, actor,
						 &recording->threads.items[blocker.thread]));
	return next;
}

/* The wake-up that would show the holder is missing if the wait that it ended covered no instant. */
static bool is_bystander(const struct chains *chains, const struct span *wait,
			 const struct span *other)
{
	const struct wait_object *one = span_object(chains->profile, wait);
	const struct wait_object *another = span_object(chains->profile, other);

	return other != wait && one && another && one->kind == OBJECT_LOCK &&
	       one->key == another->key;
}

static const struct span *step(struct chains *chains, const struct span *wait, u64 time_ns,
			       u32 *end)
{
	for (int left = LONGEST_CHAIN; left; left--) {
		const struct span *next = find_blocker(chains, wait, time_ns, end);

		if (!next || !is_bystander(chains, wait, next))
			return next;
		wait = next;
	}
	*end = CAUSE_UNKNOWN;
	return NULL;
}

u32 chains_follow(struct chains *chains, const struct span *wait, u64 time_ns)
{
	const struct span *spans[LONGEST_CHAIN + 1] = { wait };
	const struct span *all = chains->blockers->history->spans.items;
	size_t count = 1;
	u32 cause = 0;

	while (span_is_blocked(spans[count - 1])) {
		const struct span *next = step(chains, spans[count - 1], time_ns, &cause);
		bool is_known = false;

		if (!next)
			break;
		for (size_t i = 0; i < count; i++)
			is_known |= spans[i] == next;
		if (is_known || count > LONGEST_CHAIN) {
			bool is_deadlocked =
				span_is_blocked(next) &&
				chains->is_deadlocked[last_part(chains->blockers, next) - all];

			cause = is_deadlocked ? name_only(chains, next->source, next->thread,
							  CAUSE_DEADLOCK) :
						CAUSE_UNKNOWN;
			break;
		}
		spans[count++] = next;
		cause = 0;
	}
	if (!cause && count <= LONGEST_CHAIN &&
	    (spans[count] = history_preemptor(chains->blockers->history, spans[count - 1], time_ns,
					      header_of(chains, spans[count - 1]))))
		count++;
	while (--count)
		cause = intern_link(chains, chains_culprit(chains, spans[count]), cause);
	return cause;
}

void chains_name(struct chains *chains, const struct functions *functions)
{
	struct profile *profile = chains->profile;
	struct culprit *first = chains->culprits.items + chains->nr_named;
	struct culprit *end = chains->culprits.items + chains->culprits.count;
	struct map site_of = { 0 };

	for (struct culprit *culprit = first; culprit < end; culprit++) {
		profile_name_trace(profile, functions, &culprit->trace);
		if (!map_get(&site_of, culprit->trace.thread_site)) {
			char *label = xasprintf("[blocked by %s]",
						trace_thread_name(profile, &culprit->trace));

			map_set(&site_of, culprit->trace.thread_site,
				symbols_mark(&profile->symbols, SYMBOL_MARK, label) + 1ULL);
			free(label);
		}
		culprit->site = map_get(&site_of, culprit->trace.thread_site) - 1;
	}
	for (struct culprit *culprit = first; culprit < end && profile_has_memory(profile);
	     culprit++) {
		if (!culprit->has_sample)
			continue;
		path_of_stack(profile, &culprit->trace, &culprit->path);
		profile->more_memory += culprit->path.sites.capacity * sizeof(u32);
	}
	chains->nr_named = chains->culprits.count;
	map_free(&site_of);
}

void chains_expand(const struct chains *chains, u32 cause, struct path *path)
{
	for (; cause; cause = chains->causes.items[cause].next) {
		const struct cause *link = &chains->causes.items[cause];
		const struct culprit *culprit = &chains->culprits.items[link->culprit];

		array_push(&path->sites, link->culprit ? culprit->site : link->site);
		array_for_each(site, &culprit->path.sites)
			array_push(&path->sites, *site);
	}
}
