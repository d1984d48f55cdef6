// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/functions.h"

#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "profile/source_tree.h"

/* Bounds the work on a name that thousands of files define. */
#define MAX_CANDIDATES 256
#define MAX_TAIL 32

/* A function as one recording has it. Its strings are interned, and lists are by position plus 1. */
struct sighting {
	const char *dso, *home; /* the second may be NULL */
	u32 recording, family, identity;
	bool is_interpreted;
};

/* One function, over all recordings. */
struct identity {
	u32 first_sighting; /* with a home, if any has one */
	u32 latest_recording;
	u32 next_in_family;
	u32 tail; /* components of its path that its label shows */
	bool shows_dso;
};

/* The functions of one name and kind. Those of an interpreter also share their file's name. */
struct family {
	u32 first_identity;
	bool spans_dsos;
};

struct resolver {
	struct functions *functions;
	ARRAY(struct sighting) sightings;
	ARRAY(struct identity) identities;
	ARRAY(struct family) families;
	struct source_tree *trees;
	u32 **sighting_of; /* for each recording, as of_location will be */
	struct map family_of, identity_of; /* the second by family, DSO and home */
};

void functions_add(struct functions *functions, const struct recording *recording)
{
	array_push(&functions->recordings, (struct recording_functions){ .recording = recording });
}

void functions_free(struct functions *functions)
{
	array_for_each(known, &functions->recordings) {
		free(known->first_of_frame);
		free(known->of_location);
	}
	array_free(&functions->recordings);
	string_table_free(&functions->strings);
	free(functions->all);
}

const struct recording_functions *functions_of(const struct functions *functions,
					       const struct recording *recording)
{
	array_for_each(known, &functions->recordings) {
		if (known->recording == recording)
			return known;
	}
	return NULL;
}

static u64 mix(u64 hash, const void *pointer)
{
	return hash_u64(hash_u64(hash) ^ (uintptr_t)pointer);
}

static u64 mix_text(u64 hash, const char *text)
{
	return hash_u64(hash_u64(hash) ^ hash_bytes(text, strlen(text)));
}

static u64 key_of(const struct sighting *sighting)
{
	return mix(mix(sighting->family, sighting->dso), sighting->home);
}

static struct sighting sight(struct resolver *resolver, u32 recording, const struct dso *dso,
			     const struct location *location)
{
	struct string_table *strings = &resolver->functions->strings;
	struct sighting sighting = { .recording = recording,
				     .dso = string_table_intern(strings, text_basename(dso->path)),
				     .is_interpreted = dso->kind == DSO_INTERPRETED };
	const char *home = sighting.is_interpreted ? dso->path : location->home;
	u64 family = mix(mix_text(dso->kind == DSO_KERNEL, location->name),
			 sighting.is_interpreted ? sighting.dso : NULL);

	if (home) {
		char *normal = path_normalise(home);

		sighting.home = string_table_intern(strings, normal);
		source_tree_add_file(&resolver->trees[recording], normal);
		free(normal);
	}
	source_tree_add_name(&resolver->trees[recording], sighting.dso);
	if (!map_get(&resolver->family_of, family)) {
		array_push(&resolver->families, (struct family){ 0 });
		map_set(&resolver->family_of, family, resolver->families.count);
	}
	sighting.family = map_get(&resolver->family_of, family) - 1;
	return sighting;
}

static void gather(struct resolver *resolver, u32 index)
{
	struct recording_functions *known = &resolver->functions->recordings.items[index];
	const struct recording *recording = known->recording;
	/* The first spares most of the work on strings, which a recording seldom holds twice. */
	struct map by_pointers = { 0 }, by_key = { 0 };
	ARRAY(u32) numbers = { 0 };

	known->first_of_frame = xcalloc(recording->frames.count + 1, sizeof(u32));
	array_for_each(frame, &recording->frames) {
		for (u32 i = 0; i < frame->nr_locations; i++) {
			const struct location *location = &frame->locations[i];
			u64 key = mix(mix(frame->dso, location->name), location->home);

			if (!map_get(&by_pointers, key)) {
				struct sighting sighting =
					sight(resolver, index,
					      &recording->dsos.items[frame->dso].dso, location);

				if (!map_get(&by_key, key_of(&sighting))) {
					array_push(&resolver->sightings, sighting);
					map_set(&by_key, key_of(&sighting),
						resolver->sightings.count);
				}
				map_set(&by_pointers, key, map_get(&by_key, key_of(&sighting)));
			}
			array_push(&numbers, (u32)map_get(&by_pointers, key) - 1);
		}
		known->first_of_frame[frame - recording->frames.items + 1] = numbers.count;
	}
	resolver->sighting_of[index] = numbers.items;
	map_free(&by_pointers);
	map_free(&by_key);
}

/* 0 if it can't be the same function. The more that is the same, the higher. */
static u32 likeness(const struct resolver *resolver, const struct identity *identity,
		    const struct sighting *new)
{
	const struct sighting *old = &resolver->sightings.items[identity->first_sighting];
	const struct source_tree *old_tree = &resolver->trees[old->recording];
	const struct source_tree *new_tree = &resolver->trees[new->recording];
	bool same_dso = old->dso == new->dso, has_homes = old->home &&new->home;
	u32 score = same_dso ? 2 * PATH_MAX : 1;

	/* Within one recording, only a function whose home is unknown can be another's twin. */
	if (identity->latest_recording == new->recording && (has_homes || !same_dso))
		return 0;
	if (!same_dso &&
	    (source_tree_has_name(old_tree, new->dso) || source_tree_has_name(new_tree, old->dso)))
		return 0;
	if (!has_homes)
		return score;
	if (old->home != new->home && !may_be_same_file(old_tree, old->home, new_tree, new->home))
		return 0;
	return score + min_u64(path_common_tail(old->home, new->home), PATH_MAX);
}

static void join(struct resolver *resolver, struct sighting *sighting, u32 number)
{
	struct identity *identity = &resolver->identities.items[number - 1];

	sighting->identity = number;
	identity->latest_recording = sighting->recording;
	if (sighting->home && !resolver->sightings.items[identity->first_sighting].home)
		identity->first_sighting = sighting - resolver->sightings.items;
	map_set(&resolver->identity_of, key_of(sighting), number);
}

/* The one identity that is likelier than all others, or 0. */
static u32 find_likeliest(const struct resolver *resolver, const struct sighting *sighting)
{
	u32 best = 0, best_score = 0, left = MAX_CANDIDATES;

	for (u32 at = resolver->families.items[sighting->family].first_identity; at && left--;
	     at = resolver->identities.items[at - 1].next_in_family) {
		u32 score = likeness(resolver, &resolver->identities.items[at - 1], sighting);

		if (score >= best_score)
			best = score > best_score ? at : 0;
		best_score = max_u64(best_score, score);
	}
	return best;
}

static u32 add_identity(struct resolver *resolver, const struct sighting *sighting)
{
	struct family *family = &resolver->families.items[sighting->family];

	if (family->first_identity) {
		u32 other = resolver->identities.items[family->first_identity - 1].first_sighting;

		family->spans_dsos |= resolver->sightings.items[other].dso != sighting->dso;
	}
	array_push(&resolver->identities,
		   (struct identity){ .first_sighting = sighting - resolver->sightings.items,
				      .next_in_family = family->first_identity });
	family->first_identity = resolver->identities.count;
	return family->first_identity;
}

enum pass {
	SAME_PLACE,
	SAME_FOLDER, /* and name of the file, under another root */
	WITH_HOME,
	THE_REST,
	PASSES,
};

/* The surer matches go first, so that a weaker one can't take their identity. */
static void identify(struct resolver *resolver, struct sighting *sighting, enum pass pass)
{
	u32 number;

	if (sighting->identity || (pass != SAME_PLACE && pass != THE_REST && !sighting->home))
		return;
	if (pass == SAME_PLACE)
		number = map_get(&resolver->identity_of, key_of(sighting));
	else
		number = find_likeliest(resolver, sighting);
	if (number && pass == SAME_FOLDER) {
		u32 first = resolver->identities.items[number - 1].first_sighting;
		const char *home = resolver->sightings.items[first].home;

		number = home && path_common_tail(home, sighting->home) > 1 ? number : 0;
	}
	if (number || pass >= WITH_HOME)
		join(resolver, sighting, number ?: add_identity(resolver, sighting));
}

static u64 tail_key(const struct sighting *sighting, u32 components)
{
	return mix_text(mix((u64)sighting->family << 8 | components, sighting->dso),
			components ? path_tail(sighting->home, components) : "");
}

/* Gives each function the shortest tail of its path that no namesake in its DSO has. */
static void choose_tails(struct resolver *resolver)
{
	ARRAY(const struct sighting *) open = { 0 };

	array_for_each(sighting, &resolver->sightings) {
		u32 first = resolver->families.items[sighting->family].first_identity;

		if (sighting->home && resolver->identities.items[first - 1].next_in_family)
			array_push(&open, sighting);
	}
	for (u32 components = 0; open.count && components < MAX_TAIL; components++) {
		struct map owners = { 0 };
		size_t kept = 0;

		array_for_each(sighting, &open) {
			u64 key = tail_key(*sighting, components), owner = map_get(&owners, key);

			map_set(&owners, key,
				!owner || owner == (*sighting)->identity ? (*sighting)->identity :
									   UINT64_MAX);
		}
		array_for_each(sighting, &open) {
			if (map_get(&owners, tail_key(*sighting, components)) != UINT64_MAX)
				continue;
			resolver->identities.items[(*sighting)->identity - 1].tail = components + 1;
			open.items[kept++] = *sighting;
		}
		open.count = kept;
		map_free(&owners);
	}
	array_free(&open);
}

/*
 * Namesakes in two DSOs, such as each program's main(), keep their plain name unless one caller
 * calls both: then they would be one box of a flame graph.
 */
static void find_shared_boxes(struct resolver *resolver, u32 index)
{
	const struct recording_functions *known = &resolver->functions->recordings.items[index];
	const struct recording *recording = known->recording;
	u64 *box_of = xcalloc(recording->stacks.count, sizeof(*box_of));
	struct map callees = { 0 };

	for (size_t i = 1; i < recording->stacks.count; i++) {
		const struct stack *stack = &recording->stacks.items[i];
		u32 first = known->first_of_frame[stack->frame],
		    end = known->first_of_frame[stack->frame + 1];
		u64 box = box_of[stack->caller];

		if (first == end)
			box = hash_u64(hash_u64(~box + recording->frames.items[stack->frame].dso) +
				       recording->frames.items[stack->frame].start);
		for (u32 at = first; at < end; at++) {
			struct sighting *sighting =
				&resolver->sightings.items[resolver->sighting_of[index][at]];

			if (at == first && stack->caller &&
			    resolver->families.items[sighting->family].spans_dsos) {
				u64 key = hash_u64(box) + sighting->family;
				const struct sighting *other =
					map_get_pointer(&callees, key) ?: sighting;

				map_set_pointer(&callees, key, other);
				if (other->dso != sighting->dso &&
				    other->identity != sighting->identity) {
					resolver->identities.items[other->identity - 1].shows_dso =
						true;
					resolver->identities.items[sighting->identity - 1]
						.shows_dso = true;
				}
			}
			box = hash_u64(hash_u64(box) + sighting->identity);
		}
		box_of[i] = box;
	}
	map_free(&callees);
	free(box_of);
}

static struct function describe(const struct resolver *resolver, const struct identity *identity)
{
	const struct sighting *sighting = &resolver->sightings.items[identity->first_sighting];
	struct function function = { .number = identity - resolver->identities.items + 1 };
	u32 tail = identity->tail;

	if (sighting->is_interpreted)
		tail = max_u64(tail, strcmp(sighting->dso, "__init__.py") ? 1 : 2);
	if (tail && *sighting->home)
		function.path = path_tail(sighting->home, tail);
	if (identity->shows_dso || (tail && !function.path))
		function.dso = sighting->dso;
	return function;
}

static void publish(const struct resolver *resolver)
{
	struct functions *functions = resolver->functions;

	functions->all = xcalloc(resolver->identities.count, sizeof(*functions->all));
	for (size_t i = 0; i < resolver->identities.count; i++)
		functions->all[i] = describe(resolver, &resolver->identities.items[i]);
	array_for_each(known, &functions->recordings) {
		const u32 *numbers = resolver->sighting_of[known - functions->recordings.items];
		u32 count = known->first_of_frame[known->recording->frames.count];

		known->of_location = xcalloc(count, sizeof(*known->of_location));
		for (u32 i = 0; i < count; i++)
			known->of_location[i] =
				&functions->all[resolver->sightings.items[numbers[i]].identity - 1];
	}
}

void functions_resolve(struct functions *functions)
{
	size_t count = functions->recordings.count;
	struct resolver resolver = { .functions = functions,
				     .trees = xcalloc(count, sizeof(*resolver.trees)),
				     .sighting_of = xcalloc(count, sizeof(*resolver.sighting_of)) };

	for (size_t i = 0; i < count; i++) {
		size_t first = resolver.sightings.count;

		gather(&resolver, i);
		for (enum pass pass = 0; pass < PASSES; pass++) {
			for (size_t at = first; at < resolver.sightings.count; at++)
				identify(&resolver, &resolver.sightings.items[at], pass);
		}
	}
	choose_tails(&resolver);
	for (size_t i = 0; i < count; i++)
		find_shared_boxes(&resolver, i);
	publish(&resolver);
	for (size_t i = 0; i < count; i++) {
		source_tree_free(&resolver.trees[i]);
		free(resolver.sighting_of[i]);
	}
	free(resolver.trees);
	free(resolver.sighting_of);
	array_free(&resolver.sightings);
	array_free(&resolver.identities);
	array_free(&resolver.families);
	map_free(&resolver.family_of);
	map_free(&resolver.identity_of);
}
