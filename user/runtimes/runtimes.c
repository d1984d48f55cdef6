// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/runtimes.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/map.h"
#include "base/text.h"
#include "process/binary.h"

#define MOST_RUNTIMES 1024
#define MOST_REMEMBERED_FILES 65536
#define NO_RUNTIME UINT64_MAX

struct runtimes {
	int device_fd;
	/* Only added to, so it is read without the lock. */
	struct runtime *all[MOST_RUNTIMES];
	atomic_uint count;

	pthread_mutex_t lock; /* for all that follows */
	struct map by_file; /* a runtime's number plus 1, or NO_RUNTIME */
	ARRAY(char *) warnings;
	bool module_refuses;
};

struct runtimes *runtimes_create(int device_fd)
{
	struct runtimes *runtimes = xcalloc(1, sizeof(*runtimes));

	runtimes->device_fd = device_fd;
	pthread_mutex_init(&runtimes->lock, NULL);
	return runtimes;
}

static void free_runtime(struct runtime *runtime)
{
	free(runtime->title);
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
	static const struct language *const languages[] = { &python_language, &ruby_language };
	Elf *elf = binary->is_32_bit ? NULL : binary_open_elf(binary);
	struct runtime runtime = { 0 };
	struct image image;

	if (!elf)
		return NULL;
	image_init(&image, elf);
	for (size_t i = 0; i < ARRAY_SIZE(languages) && !runtime.language; i++) {
		if (languages[i]->recognise(&image, &runtime))
			runtime.language = languages[i];
	}
	if (runtime.language && !runtime.problem)
		complete(&runtime, binary, elf);
	elf_end(elf);
	return runtime.language ? xmemdup(&runtime, sizeof(runtime)) : NULL;
}

static u64 add_file(struct runtimes *runtimes, struct binary *binary)
{
	struct runtime *runtime = runtimes->count < MOST_RUNTIMES ? recognise(binary) : NULL;

	if (!runtime)
		return NO_RUNTIME;
	if (runtime->problem)
		array_push(&runtimes->warnings,
			   xasprintf("%s (%s) shows native frames only: %s", runtime->title,
				     binary->module.path, runtime->problem));
	runtime->description.cookie[0] = runtimes->count;
	runtimes->all[runtimes->count] = runtime;
	return ++runtimes->count;
}

static const struct runtime *runtime_of(struct runtimes *runtimes, struct binary *binary)
{
	const struct module *module = &binary->module;
	u64 key, known;

	if (module->kind != MODULE_FILE || !binary_load(binary))
		return NULL;
	/* A runtime outlasts its binary, and a file that comes back is known again. */
	key = hash_u64(hash_bytes(module->build_id, module->build_id_size) + binary->size) ^
	      hash_bytes(module->path, strlen(module->path));
	pthread_mutex_lock(&runtimes->lock);
	known = map_get(&runtimes->by_file, key);
	if (!known) {
		if (runtimes->by_file.count == MOST_REMEMBERED_FILES)
			map_free(&runtimes->by_file);
		known = add_file(runtimes, binary);
		map_set(&runtimes->by_file, key, known);
	}
	pthread_mutex_unlock(&runtimes->lock);
	return known == NO_RUNTIME ? NULL : runtimes->all[known - 1];
}

static void warn_of_refusal(struct runtimes *runtimes, const struct runtime *runtime, int failure)
{
	const char *why =
		failure == ENOTTY || failure == EPROTO ?
			"the loaded module is of another release; load the one that was built with this hrsample" :
			strerror(failure);

	pthread_mutex_lock(&runtimes->lock);
	if (!runtimes->module_refuses)
		array_push(&runtimes->warnings,
			   xasprintf("%s shows native frames only: %s", runtime->title, why));
	runtimes->module_refuses = true;
	pthread_mutex_unlock(&runtimes->lock);
}

static bool describe(struct runtimes *runtimes, const struct runtime *runtime, u32 tid, u64 bias)
{
	struct hrs_description description = runtime->description;

	description.tid = tid;
	description.address += bias;
	description.root += bias;
	description.symbols += description.symbols ? bias : 0;
	description.cookie[1] = bias;
	if (!ioctl(runtimes->device_fd, HRS_IOC_DESCRIBE, &description))
		return true;
	if (errno == ESRCH)
		return false;
	if (errno != EEXIST && errno != ESTALE)
		warn_of_refusal(runtimes, runtime, errno);
	return true;
}

bool runtimes_examine(struct runtimes *runtimes, u32 tid, const struct mapping *mapping)
{
	const struct runtime *runtime =
		mapping->binary ? runtime_of(runtimes, mapping->binary) : NULL;
	u64 into;

	if (!runtime || runtime->problem)
		return runtime;
	into = runtime->description.offset - mapping->offset;
	if (into < mapping->end - mapping->start)
		describe(runtimes, runtime, tid,
			 mapping->start + into - runtime->description.address);
	return true;
}

void runtimes_note_mapping(struct runtimes *runtimes, u32 tid, const struct mapping *mapping)
{
	const char *name = mapping->binary ? text_basename(mapping->binary->module.path) : "";

	if (!strncmp(name, "lib", strlen("lib")))
		name += strlen("lib");
	if (!strncmp(name, "python", strlen("python")) || !strncmp(name, "ruby", strlen("ruby")))
		runtimes_examine(runtimes, tid, mapping);
}

const struct runtime *runtimes_find(struct runtimes *runtimes,
				    const struct hrs_chain_section *section)
{
	return section->cookie[0] < runtimes->count ? runtimes->all[section->cookie[0]] : NULL;
}

bool runtimes_adopt(struct runtimes *runtimes, u32 tid, const struct hrs_chain_section *section)
{
	const struct runtime *runtime = runtimes_find(runtimes, section);

	return runtime && describe(runtimes, runtime, tid, chain_load_bias(section));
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
