// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/runtimes.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "process/binary.h"

#define MAX_RUNTIMES 1024
#define MAX_REMEMBERED_FILES 65536
#define NO_RUNTIME UINT64_MAX

#define DECLARE(name) extern const struct language name##_language;
HRS_FOR_EACH_RUNTIME(DECLARE)
#define ADDRESS_OF(name) &name##_language,
static const struct language *const languages[] = { HRS_FOR_EACH_RUNTIME(ADDRESS_OF) };

struct runtimes {
	/* Only added to, so it is read without the lock. */
	struct runtime *all[MAX_RUNTIMES];
	atomic_uint count;

	pthread_mutex_t lock; /* for all that follows */
	struct map by_file; /* a runtime's number plus 1, or NO_RUNTIME */
	ARRAY(char *) warnings;
};

struct runtimes *runtimes_create(void)
{
	struct runtimes *runtimes = xcalloc(1, sizeof(*runtimes));

	pthread_mutex_init(&runtimes->lock, NULL);
	return runtimes;
}

static void free_runtime(struct runtime *runtime)
{
	free(runtime->title);
	free(runtime->details);
	array_free(&runtime->loop);
	array_free(&runtime->collector);
	array_free(&runtime->segments);
	free(runtime);
}

void runtimes_destroy(struct runtimes *runtimes)
{
	if (!runtimes)
		return;
	for (u32 i = 0; i < runtimes->count; i++)
		free_runtime(runtimes->all[i]);
	array_for_each(warning, &runtimes->warnings)
		free(*warning);
	array_free(&runtimes->warnings);
	map_free(&runtimes->by_file);
	free(runtimes);
}

static void complete(struct runtime *runtime, const struct binary *binary, Elf *elf)
{
	struct hrs_description *description = &runtime->description;
	u64 offset;

	elf_code_segments(elf, &runtime->segments);
	if (!description->root || !runtime->loop.count ||
	    !segments_offset_of(&runtime->segments, runtime->loop.items[0].start, &offset)) {
		runtime->problem = "its loop and its state were not found in this build";
		return;
	}
	description->size = sizeof(*description);
	description->format = HRS_INTERPRETER_FORMAT;
	description->address = runtime->loop.items[0].start;
	description->offset = offset;
	description->file_size = binary->size;
}

static struct runtime *recognise(struct binary *binary)
{
	Elf *elf = binary->is_32_bit ? NULL : binary_open_elf(binary);
	struct runtime runtime = { 0 };
	struct image image;

	if (!elf)
		return NULL;
	image_init(&image, elf);
	for (size_t i = 0; i < ARRAY_SIZE(languages) && !runtime.language; i++) {
		if (!languages[i]->recognise(&image, &runtime))
			continue;
		runtime.language = languages[i];
		runtime.description.kind = HRS_RUNTIME_NONE + 1 + i;
	}
	if (runtime.language && !runtime.problem)
		complete(&runtime, binary, elf);
	elf_end(elf);
	return runtime.language ? xmemdup(&runtime, sizeof(runtime)) : NULL;
}

static u64 add_file(struct runtimes *runtimes, struct binary *binary)
{
	struct runtime *runtime = runtimes->count < MAX_RUNTIMES ? recognise(binary) : NULL;

	if (!runtime)
		return NO_RUNTIME;
	if (runtime->problem)
		array_push(&runtimes->warnings,
			   xasprintf("%s (%s) shows native frames only: %s", runtime->title,
				     binary->dso.path, runtime->problem));
	runtime->description.cookie[0] = runtimes->count;
	runtimes->all[runtimes->count] = runtime;
	return ++runtimes->count;
}

static const struct runtime *runtime_of(struct runtimes *runtimes, struct binary *binary)
{
	const struct dso *dso = &binary->dso;
	u64 key, known;

	if (dso->kind != DSO_FILE || !binary_load(binary))
		return NULL;
	/* A runtime outlasts its binary, and a file that comes back is known again. */
	key = hash_u64(hash_bytes(dso->build_id, dso->build_id_size) + binary->size) ^
	      hash_bytes(dso->path, strlen(dso->path));
	pthread_mutex_lock(&runtimes->lock);
	known = map_get(&runtimes->by_file, key);
	if (!known) {
		if (runtimes->by_file.count == MAX_REMEMBERED_FILES)
			map_free(&runtimes->by_file);
		known = add_file(runtimes, binary);
		map_set(&runtimes->by_file, key, known);
	}
	pthread_mutex_unlock(&runtimes->lock);
	return known == NO_RUNTIME ? NULL : runtimes->all[known - 1];
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static const struct language *language_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(languages); i++) {
		if (starts_with(name, languages[i]->file_prefix))
			return languages[i];
	}
	return NULL;
}

bool runtimes_suspect(const struct mapping *mapping)
{
	const char *name = mapping->binary ? text_basename(mapping->binary->dso.path) : "";

	return language_named(starts_with(name, "lib") ? name + strlen("lib") : name);
}

const char *runtimes_jit_hint(const char *program)
{
	const struct language *language = language_named(program);

	return language ? language->jit_hint : NULL;
}

bool runtimes_examine(struct runtimes *runtimes, const struct mapping *mapping,
		      struct runtime_instance *instance)
{
	const struct runtime *runtime =
		mapping->binary ? runtime_of(runtimes, mapping->binary) : NULL;
	u64 into;

	if (!runtime || runtime->problem)
		return false;
	into = runtime->description.offset - mapping->offset;
	*instance = (struct runtime_instance){ runtime, mapping->start + into -
								runtime->description.address };
	return into < mapping->end - mapping->start;
}

struct hrs_description runtime_describe(const struct runtime_instance *instance, u32 tid)
{
	struct hrs_description description = instance->runtime->description;

	description.tid = tid;
	description.address += instance->load_bias;
	description.root += instance->load_bias;
	description.symbols += description.symbols ? instance->load_bias : 0;
	description.cookie[1] = instance->load_bias;
	return description;
}

bool runtimes_find(struct runtimes *runtimes, const struct hrs_interp_stack *stack,
		   struct runtime_instance *instance)
{
	if (stack->cookie[0] >= runtimes->count)
		return false;
	*instance = (struct runtime_instance){ runtimes->all[stack->cookie[0]], stack->cookie[1] };
	return true;
}

void runtimes_warn(struct runtimes *runtimes, const struct runtime *runtime, const char *why)
{
	pthread_mutex_lock(&runtimes->lock);
	array_push(&runtimes->warnings,
		   xasprintf("%s shows native frames only: %s", runtime->title, why));
	pthread_mutex_unlock(&runtimes->lock);
}

char *runtimes_take_warning(struct runtimes *runtimes)
{
	char *warning = NULL;

	pthread_mutex_lock(&runtimes->lock);
	if (runtimes->warnings.count)
		warning = runtimes->warnings.items[--runtimes->warnings.count];
	pthread_mutex_unlock(&runtimes->lock);
	return warning;
}
