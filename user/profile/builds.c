// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/builds.h"

/* Format 1 has no offsets of functions, which makes its files as good as another build. */
static u64 build_key(const struct recording *recording, const struct dso *dso)
{
	return hash_u64(hash_bytes(dso->build_id, dso->build_id_size) + (recording->version == 1)) +
	       hash_bytes(dso->segments, dso->nr_segments * sizeof(*dso->segments));
}

/* From each file's name to a digest of the set of its builds. */
static struct map digest_builds(const struct profile *profile)
{
	struct map digests = { 0 }, seen = { 0 };

	array_for_each(source, &profile->sources) {
		array_for_each(recorded, &source->recording->dsos) {
			u64 name = file_name_key(recorded->dso.path);
			u64 build = hash_u64(name + build_key(source->recording, &recorded->dso));

			if (!map_get(&seen, build))
				map_set(&digests, name, (map_get(&digests, name) ^ build) | 1);
			map_set(&seen, build, true);
		}
	}
	map_free(&seen);
	return digests;
}

void builds_reconcile(struct profile *first, struct profile *second)
{
	struct map ours = digest_builds(first), theirs = digest_builds(second);

	map_for_each(slot, &ours) {
		u64 other = map_get(&theirs, slot->key);

		if (other && other != slot->value) {
			map_set(&first->symbols.undivided_files, slot->key, true);
			map_set(&second->symbols.undivided_files, slot->key, true);
		}
	}
	map_free(&ours);
	map_free(&theirs);
}
