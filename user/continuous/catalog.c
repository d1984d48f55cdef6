// SPDX-License-Identifier: GPL-2.0-or-later
#include "continuous/catalog.h"

#include <string.h>

#define MAX_NOTES 100

static void free_dso(struct catalog *catalog, struct catalog_dso *entry)
{
	array_for_each(number, &entry->frames) {
		struct catalog_frame *frame = map_get_pointer(&catalog->frames, *number);

		map_remove(&catalog->frames, *number);
		free(frame->locations);
		free(frame);
	}
	array_free(&entry->frames);
	free((char *)entry->dso.path);
	free(entry->hint);
	free(entry);
}

static void free_thread(struct thread *thread)
{
	free((char *)thread->labels);
	free((char *)thread->name);
	free((char *)thread->title);
	free(thread);
}

static void free_object(struct wait_object *object)
{
	free((char *)object->name);
	free(object);
}

void catalog_deinit(struct catalog *catalog)
{
	map_for_each(slot, &catalog->dsos)
		free_dso(catalog, slot->pointer);
	map_for_each(slot, &catalog->threads)
		free_thread(slot->pointer);
	map_for_each(slot, &catalog->objects)
		free_object(slot->pointer);
	array_for_each(note, &catalog->notes)
		free(*note);
	map_free(&catalog->dsos);
	map_free(&catalog->frames);
	map_free(&catalog->threads);
	map_free(&catalog->objects);
	array_free(&catalog->notes);
	array_free(&catalog->changes);
	array_free(&catalog->forgotten);
	pthread_mutex_destroy(&catalog->lock);
}

static u32 add_dso(struct sink *sink, const struct dso *dso)
{
	struct catalog *catalog = (struct catalog *)sink;
	u32 number = catalog->nr_dsos++;
	struct catalog_dso *entry = xcalloc(1, sizeof(*entry));

	entry->dso = *dso;
	entry->dso.path = xstrdup(dso->path ?: "");
	pthread_mutex_lock(&catalog->lock);
	map_set_pointer(&catalog->dsos, number, entry);
	pthread_mutex_unlock(&catalog->lock);
	return number;
}

static u32 add_frame(struct sink *sink, u32 dso, u64 address)
{
	struct catalog *catalog = (struct catalog *)sink;
	u32 number = catalog->nr_frames++;
	struct catalog_frame frame = { .address = address, .dso = dso };
	struct catalog_dso *owner;

	pthread_mutex_lock(&catalog->lock);
	owner = map_get_pointer(&catalog->dsos, dso);
	if (owner) {
		array_push(&owner->frames, number);
		map_set_pointer(&catalog->frames, number, xmemdup(&frame, sizeof(frame)));
	}
	pthread_mutex_unlock(&catalog->lock);
	return number;
}

static u32 add_thread(struct sink *sink, const struct thread *thread)
{
	struct catalog *catalog = (struct catalog *)sink;
	u32 number = catalog->nr_threads++;
	struct thread *copy = xmemdup(thread, sizeof(*thread));

	copy->labels = thread->labels ? xstrdup(thread->labels) : NULL;
	copy->name = xstrdup(thread->name);
	copy->title = thread->title ? xstrdup(thread->title) : NULL;
	map_set_pointer(&catalog->threads, number, copy);
	return number;
}

static u32 add_object(struct sink *sink, const struct wait_object *object)
{
	struct catalog *catalog = (struct catalog *)sink;
	struct wait_object *copy = xmemdup(object, sizeof(*object));

	copy->name = xstrdup(object->name);
	map_set_pointer(&catalog->objects, catalog->nr_objects, copy);
	return catalog->nr_objects++;
}

static size_t size_of(const char *text)
{
	return text ? strlen(text) + 1 : 0;
}

static const char *move_text(char **to, const char *text)
{
	const char *copy = text ? *to : NULL;

	if (text)
		*to = stpcpy(*to, text) + 1;
	return copy;
}

static struct location *copy_locations(const struct location *locations, u32 count)
{
	size_t size = count * sizeof(*locations);
	struct location *copy;
	char *texts;

	for (u32 i = 0; i < count; i++)
		size += size_of(locations[i].name) + size_of(locations[i].full_name) +
			size_of(locations[i].file) + size_of(locations[i].home);
	copy = xmalloc(size);
	texts = (char *)(copy + count);
	for (u32 i = 0; i < count; i++) {
		copy[i] = locations[i];
		copy[i].name = move_text(&texts, locations[i].name);
		copy[i].full_name = move_text(&texts, locations[i].full_name);
		copy[i].file = move_text(&texts, locations[i].file);
		copy[i].home = move_text(&texts, locations[i].home);
	}
	return copy;
}

static void name_frame(struct sink *sink, u32 number, const struct location *locations, u32 count)
{
	struct catalog *catalog = (struct catalog *)sink;
	struct catalog_frame *frame;

	pthread_mutex_lock(&catalog->lock);
	frame = map_get_pointer(&catalog->frames, number);
	if (frame) {
		free(frame->locations);
		frame->locations = copy_locations(locations, count);
		frame->nr_locations = count;
		array_push(&catalog->changes, (struct catalog_change){ number, false });
	}
	pthread_mutex_unlock(&catalog->lock);
}

static void hint_dso(struct sink *sink, u32 number, const char *hint)
{
	struct catalog *catalog = (struct catalog *)sink;
	struct catalog_dso *entry;

	pthread_mutex_lock(&catalog->lock);
	entry = map_get_pointer(&catalog->dsos, number);
	if (entry) {
		free(entry->hint);
		entry->hint = hint ? xstrdup(hint) : NULL;
		array_push(&catalog->changes, (struct catalog_change){ number, true });
	}
	pthread_mutex_unlock(&catalog->lock);
}

static void add_note(struct sink *sink, const char *note)
{
	struct catalog *catalog = (struct catalog *)sink;

	pthread_mutex_lock(&catalog->lock);
	if (catalog->notes.count < MAX_NOTES)
		array_push(&catalog->notes, xstrdup(note));
	pthread_mutex_unlock(&catalog->lock);
}

static void forget(struct catalog *catalog, u32 number, enum forgotten_kind kind)
{
	pthread_mutex_lock(&catalog->lock);
	array_push(&catalog->forgotten, (struct forgotten){ catalog->now_ns, number, kind });
	pthread_mutex_unlock(&catalog->lock);
}

static void forget_dso(struct sink *sink, u32 number)
{
	forget((struct catalog *)sink, number, FORGOTTEN_DSO);
}

static void forget_thread(struct sink *sink, u32 number)
{
	forget((struct catalog *)sink, number, FORGOTTEN_THREAD);
}

static void forget_object(struct sink *sink, u32 number)
{
	forget((struct catalog *)sink, number, FORGOTTEN_OBJECT);
}

static void add_sample(struct sink *sink, const struct sample *sample,
		       const struct stack_trail *trail)
{
	struct catalog *catalog = (struct catalog *)sink;

	catalog->handle(catalog->context, sample, trail ? trail->frames.items : NULL,
			trail ? trail->frames.count : 0);
}

void catalog_init(struct catalog *catalog, sample_handler *handle, void *context)
{
	static const struct sink_ops ops = {
		.add_dso = add_dso,
		.add_frame = add_frame,
		.add_thread = add_thread,
		.add_object = add_object,
		.name_frame = name_frame,
		.hint_dso = hint_dso,
		.add_note = add_note,
		.add_sample = add_sample,
		.forget_dso = forget_dso,
		.forget_thread = forget_thread,
		.forget_object = forget_object,
	};

	*catalog = (struct catalog){ .sink.ops = &ops, .handle = handle, .context = context };
	pthread_mutex_init(&catalog->lock, NULL);
}

void catalog_take_changes(struct catalog *catalog, struct catalog_changes *changes)
{
	struct catalog_changes emptied = { .items = changes->items, .capacity = changes->capacity };

	pthread_mutex_lock(&catalog->lock);
	*changes = catalog->changes;
	catalog->changes = emptied;
	pthread_mutex_unlock(&catalog->lock);
}

static void free_forgotten(struct catalog *catalog, const struct forgotten *forgotten)
{
	struct map *homes[] = { &catalog->dsos, &catalog->threads, &catalog->objects };
	struct map *home = homes[forgotten->kind];
	void *entry = map_get_pointer(home, forgotten->number);

	if (!entry)
		return;
	map_remove(home, forgotten->number);
	if (forgotten->kind == FORGOTTEN_DSO)
		free_dso(catalog, entry);
	else if (forgotten->kind == FORGOTTEN_THREAD)
		free_thread(entry);
	else
		free_object(entry);
	catalog->nr_freed++;
}

void catalog_collect(struct catalog *catalog, u64 now_ns, u64 oldest_ns)
{
	size_t done = 0;

	pthread_mutex_lock(&catalog->lock);
	catalog->now_ns = now_ns;
	for (;
	     done < catalog->forgotten.count && catalog->forgotten.items[done].time_ns < oldest_ns;
	     done++)
		free_forgotten(catalog, &catalog->forgotten.items[done]);
	array_drop_first(&catalog->forgotten, done);
	pthread_mutex_unlock(&catalog->lock);
}
