// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/vm/store.h"

void store_free(struct vm_store *store)
{
	arena_free(&store->arena);
	string_table_free(&store->strings);
	map_free(&store->functions);
	map_free(&store->locations);
	map_free(&store->objects);
	map_free(&store->notes);
	free(store->known_frames);
	*store = (struct vm_store){ 0 };
}

size_t store_size(const struct vm_store *store)
{
	return store->arena.total + store->strings.arena.total +
	       sizeof(struct map_slot) * (store->strings.by_hash.capacity +
					  store->functions.capacity + store->locations.capacity +
					  store->objects.capacity + store->notes.capacity);
}

void *store_alloc(struct vm_store *store, size_t size)
{
	return memset(arena_alloc(&store->arena, max_u64(size, 1)), 0, size);
}

void *store_copy(struct vm_store *store, const void *from, size_t size)
{
	void *copy = arena_alloc(&store->arena, max_u64(size, 1));

	return size ? memcpy(copy, from, size) : copy;
}

const struct vm_function *store_function(struct vm_store *store, struct vm_function function)
{
	struct vm_function *known;
	u64 key;

	function.name = string_table_intern(&store->strings, function.name);
	function.file = string_table_intern(&store->strings, function.file);
	key = hash_u64(hash_u64((uintptr_t)function.name) + (uintptr_t)function.file) +
	      function.first_line;
	for (; (known = map_get_pointer(&store->functions, key)); key++) {
		if (known->name == function.name && known->file == function.file &&
		    known->first_line == function.first_line)
			return known;
	}
	function.serial = ++store->last_serial;
	known = store_copy(store, &function, sizeof(function));
	map_set_pointer(&store->functions, key, known);
	return known;
}

struct vm_location *store_location(struct vm_store *store, const struct vm_function *function,
				   u32 line)
{
	u64 key = note_key(function->serial, line);
	struct vm_location *location = map_get_pointer(&store->locations, key);

	if (!location) {
		location = store_copy(store, &(struct vm_location){ function, .line = line },
				      sizeof(*location));
		map_set_pointer(&store->locations, key, location);
	}
	return location;
}

struct vm_location *store_built_in(struct vm_store *store, const char *name, bool is_native)
{
	struct vm_function function = { name, BUILT_IN_SOURCE, .is_native = is_native };

	return store_location(store, store_function(store, function), 0);
}
