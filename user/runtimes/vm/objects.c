// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/vm/objects.h"

#include "base/clock.h"

static struct vm_object *read_object(struct vm_walk *walk, const struct object_reader *reader,
				     u64 address, struct vm_object *known)
{
	struct vm *vm = walk->vm;
	u32 before = walk->epochs->latest, after;
	u64 start_ns = monotonic_ns();
	struct vm_object *object;

	if (walk->epochs->has_ended)
		return known;
	memory_refresh(vm->memory);
	object = reader->read(walk, address, known);
	after = epochs_look(walk->epochs, vm->memory);
	if (!after)
		return known;
	if (!object)
		return NULL;
	if (object != known) {
		object->serial = ++vm->store.last_serial;
		object->from_ns = vm->learnt_ns = walk->epochs->looked_ns;
		map_set_pointer(&vm->store.objects, object_key(walk, reader->number, address),
				object);
		/* A collection may have moved its parts while they were read. */
		if (after != before) {
			object->identity = 0;
			return object;
		}
	}
	object->seen_ns = max_u64(object->seen_ns, start_ns);
	object->seen_epoch = after == before ? after : 0;
	return object;
}

static struct vm_object *known_object(const struct vm_walk *walk,
				      const struct object_reader *reader, u64 address)
{
	return map_get_pointer(&walk->vm->store.objects, object_key(walk, reader->number, address));
}

void *object_at(struct vm_walk *walk, const struct object_reader *reader, u64 address)
{
	struct vm_object *object = known_object(walk, reader, address);
	const struct moment *moment = &walk->moment;

	if (likely(object && moment->epoch && object->alive_epoch == moment->epoch))
		return object;
	if (!object || object->seen_ns < moment->time_ns)
		object = read_object(walk, reader, address, object);
	if (object && moment->epoch && object_is_proven(walk, object)) {
		object->alive_epoch = moment->epoch;
		object->from_ns = min_u64(object->from_ns, moment->time_ns);
	}
	return object;
}

void *object_now_at(struct vm_walk *walk, const struct object_reader *reader, u64 address)
{
	struct vm_object *object = known_object(walk, reader, address);

	if (object && object->alive_epoch == walk->epochs->latest)
		return object;
	/* What the sample's own code refers to lives as long as that does. */
	if (walk->moment.epoch == walk->epochs->latest)
		return object_at(walk, reader, address);
	return read_object(walk, reader, address, object);
}

bool object_remains(struct vm_walk *walk, const struct object_reader *reader, u64 address,
		    struct vm_object *object)
{
	u32 epoch = epochs_look(walk->epochs, walk->vm->memory);

	if (!epoch || epoch == object->alive_epoch)
		return epoch;
	return read_object(walk, reader, address, object) == object && !walk->epochs->has_ended;
}
