// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/module/uploads.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/binary.h"
#include "unwind/rows.h"

/* A copy costs about as much as building a table from this much of .eh_frame. */
#define BYTES_PER_COPY (32U << 10)
/* A process that has had fewer is likely to be gone before a table could repay itself. */
#define COPIES_OF_A_HOT_PROCESS 3
/* A new table costs each process a few copies, until its mapping is known again. */
#define COPIES_OF_A_REPLACEMENT 32
#define PATCHES_PER_COPY 64
#define RETRY_AFTER_NS NS_PER_SEC
/* A table that was put to use more lately than this does not make way for another. */
#define PROTECTED_NS (10 * NS_PER_SEC)

struct file_table {
	u32 id; /* 0 while the module has none */
	u32 copies_to_go;
	u64 last_copy; /* counted, so that a file counts once a sample */
	u64 size;
	u64 used_ns, retry_ns;
	struct patches patches;
	u32 needless_copies; /* that a table with all its patches would have saved */
};

static void free_file(struct file_table *file)
{
	patches_free(&file->patches);
	free(file);
}

void uploads_free(struct uploads *uploads)
{
	map_for_each(slot, &uploads->files)
		free_file(slot->pointer);
	map_free(&uploads->files);
}

static void drop_table(struct uploads *uploads, struct file_table *file)
{
	if (file->id)
		ioctl(uploads->device->fd, HRS_IOC_DROP_TABLE, (unsigned long)file->id);
	file->id = 0;
}

void uploads_forget(struct uploads *uploads, const struct binary *binary)
{
	struct file_table *file = map_get_pointer(&uploads->files, binary->index);

	if (!file)
		return;
	drop_table(uploads, file);
	map_remove(&uploads->files, binary->index);
	free_file(file);
}

/* Tables that are still in use come back, since the samples that lack them fall back. */
static bool drop_stalest(struct uploads *uploads, u64 now)
{
	struct file_table *stalest = NULL;

	map_for_each(slot, &uploads->files) {
		struct file_table *file = slot->pointer;

		if (file->id && file->used_ns + PROTECTED_NS < now &&
		    (!stalest || file->used_ns < stalest->used_ns))
			stalest = file;
	}
	if (!stalest)
		return false;
	drop_table(uploads, stalest);
	stalest->copies_to_go = stalest->size / BYTES_PER_COPY;
	return true;
}

static bool build_table(struct binary *binary, struct patches *patches, struct rows *table)
{
	if (!rows_build_patched(binary, patches, table))
		return false;
	array_for_each(row, table) {
		if (binary->has_own_unwinder &&
		    hrs_rule_unpack(row->rule).kind == HRS_RULE_ASSUMED_BP)
			row->rule = hrs_rule_pack((struct hrs_rule){ .kind = HRS_RULE_COMPLEX });
	}
	return true;
}

static void upload(struct uploads *uploads, struct file_table *file, struct binary *binary, u64 now)
{
	struct hrs_table_upload request = { .size = sizeof(request), .format = HRS_TABLE_FORMAT };
	struct rows table = { 0 };
	int id;

	file->retry_ns = UINT64_MAX;
	file->needless_copies = 0;
	if (build_table(binary, &file->patches, &table) &&
	    table.count * sizeof(*table.items) < uploads->device->features.table_bytes) {
		request.rows = (uintptr_t)table.items;
		request.nr_rows = table.count;
		do {
			id = ioctl(uploads->device->fd, HRS_IOC_ADD_TABLE, &request);
		} while (id < 0 && errno == ENOSPC && drop_stalest(uploads, now));
		file->id = id > 0 ? id : 0;
		file->retry_ns = now + PROTECTED_NS;
	}
	array_free(&table);
	binary_release_pages(binary);
}

static struct file_table *file_of(struct uploads *uploads, struct binary *binary)
{
	struct file_table *file = map_get_pointer(&uploads->files, binary->index);

	if (!file) {
		file = xcalloc(1, sizeof(*file));
		file->size = rows_source_size(binary);
		file->copies_to_go = file->size / BYTES_PER_COPY;
		file->retry_ns = file->size ? 0 : UINT64_MAX;
		map_set_pointer(&uploads->files, binary->index, file);
	}
	return file;
}

/* The next walk that stops for want of the table brings the new one. */
static void replace_table(struct uploads *uploads, struct file_table *file)
{
	drop_table(uploads, file);
	file->needless_copies = 0;
	file->retry_ns = 0;
}

void uploads_mend(struct uploads *uploads, const struct patch *patch)
{
	struct file_table *file = file_of(uploads, patch->binary);

	if (patches_add(&file->patches, patch) != PATCH_APPLIED && file->id)
		replace_table(uploads, file);
}

void uploads_learn(struct uploads *uploads, const struct unwound *unwound)
{
	struct file_table *behind = NULL;
	bool is_news = false;

	for (u32 i = 0; i < unwound->nr_patches; i++) {
		struct file_table *file = file_of(uploads, unwound->patches[i].binary);
		enum patch_state state = patches_add(&file->patches, &unwound->patches[i]);

		is_news |= state == PATCH_NEW;
		if (state == PATCH_WAITING && !behind)
			behind = file;
	}
	if (behind && !is_news &&
	    ++behind->needless_copies > COPIES_OF_A_REPLACEMENT + behind->size / BYTES_PER_COPY +
						behind->patches.by_offset.count / PATCHES_PER_COPY)
		replace_table(uploads, behind);
}

/* Returns the table's id, or 0 if the file is not hot yet or can have none. */
static u32 table_for(struct uploads *uploads, struct binary *binary, bool process_is_hot, u64 now)
{
	struct file_table *file = file_of(uploads, binary);

	if (file->copies_to_go && file->last_copy != uploads->nr_copies)
		file->copies_to_go--;
	file->last_copy = uploads->nr_copies;
	if (!process_is_hot)
		return 0;
	if (!file->id && !file->copies_to_go && now >= file->retry_ns)
		upload(uploads, file, binary, now);
	file->used_ns = now;
	return file->id;
}

/* A range that was offered before is offered again only if the walk stopped in it. */
static void offer(struct uploads *uploads, struct address_space *space, struct code_range *range,
		  u64 address, bool walk_stopped_here, const struct raw_sample *sample)
{
	const struct mapping *mapping = &range->mapping;
	struct range_notes *notes = space_notes(space, range);
	bool process_is_hot = space->source.copies >= COPIES_OF_A_HOT_PROCESS;
	struct hrs_map_request request = {
		.size = sizeof(request),
		.kind = HRS_MAP_GENERATED,
		.tid = sample->tid,
		.address = address,
		.offset = address - mapping->start + mapping->offset,
	};
	bool failed;

	if (mapping->until_ns != UINT64_MAX ||
	    (notes->next_offer_ns &&
	     (!walk_stopped_here || sample->time_ns < notes->next_offer_ns)))
		return;
	if (mapping->binary) {
		request.table =
			table_for(uploads, mapping->binary, process_is_hot, sample->time_ns);
		if (!request.table)
			return;
		request.kind = mapping->binary->dso.kind == DSO_VDSO ? HRS_MAP_VDSO : HRS_MAP_FILE;
		request.own_address = (uintptr_t)mapping->binary->image;
	} else if (space->unwinder) {
		/* Its runtime needs the stack's bytes. */
		return;
	} else if (!process_is_hot || space->moved.is_any) {
		/* The module would take moved code in the same mapping for generated code too. */
		return;
	}
	failed = TEMP_FAILURE_RETRY(ioctl(uploads->device->fd, HRS_IOC_MAP, &request));
	/* That thread is gone, but its process may not be. */
	if (failed && errno == ESRCH && request.tid != sample->pid) {
		request.tid = sample->pid;
		failed = TEMP_FAILURE_RETRY(ioctl(uploads->device->fd, HRS_IOC_MAP, &request));
	}
	notes->next_offer_ns = monotonic_ns() + (failed ? RETRY_AFTER_NS : 0);
}

/* A runtime's file is large, and its table would not spare a stack with the runtime's frames its copy. */
static bool may_save_copies(const struct code_range *range, const struct unwound *unwound)
{
	const struct binary *binary = range->mapping.binary;

	return !unwound->has_own_frames || !binary || !binary->has_own_unwinder;
}

void uploads_note_stack(struct uploads *uploads, const struct feedback *feedback)
{
	const struct raw_sample *sample = feedback->sample;
	const struct unwound *unwound = feedback->unwound;
	struct address_space *space = feedback->space;
	u64 last = raw_last_user_frame(sample);
	struct code_range *stop = space_find_range(space, last, sample->time_ns);

	uploads->nr_copies++;
	space->source.copies++;
	if (stop && may_save_copies(stop, unwound))
		offer(uploads, space, stop, last, true, sample);
	for (u32 i = 0; i < unwound->depth; i++) {
		struct code_range *range = unwound->ranges[i];

		if (range && (!i || range != unwound->ranges[i - 1]) &&
		    may_save_copies(range, unwound))
			offer(uploads, space, range, unwound->frames[i], false, sample);
	}
}
