// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/piece.h"

#include <math.h>

struct piece_thread {
	u32 number;
	struct stack_trail trail;
};

struct piece {
	struct catalog *catalog;
	struct writer *writer;
	u64 period_ns, from_ns, until_ns;
	struct account before, after, counted, own;

	/* From the catalog's numbers to its own; modules and frames plus 1. */
	struct map modules, frames, threads;
	u32 unknown_frame; /* plus 1 */
	size_t notes_taken;
	u64 nr_freed;
	ARRAY(u32) stack;
};

struct piece *piece_create(int fd, struct catalog *catalog, const struct recording_header *header,
			   u64 from_ns, const struct account *before, struct error *err)
{
	struct recording_header own = *header;
	struct writer *writer;
	struct piece *piece;

	own.start_monotonic_ns += from_ns;
	own.start_realtime_ns += from_ns;
	writer = writer_create(fd, &own, err);
	if (!writer)
		return NULL;
	piece = xmalloc(sizeof(*piece));
	*piece = (struct piece){ .catalog = catalog,
				 .writer = writer,
				 .period_ns = header->period_ns,
				 .from_ns = from_ns,
				 .until_ns = UINT64_MAX,
				 .before = *before };
	return piece;
}

static void free_thread(struct piece_thread *thread)
{
	array_free(&thread->trail.frames);
	free(thread);
}

void piece_destroy(struct piece *piece)
{
	if (!piece)
		return;
	map_for_each(slot, &piece->threads)
		free_thread(slot->pointer);
	map_free(&piece->modules);
	map_free(&piece->frames);
	map_free(&piece->threads);
	array_free(&piece->stack);
	writer_destroy(piece->writer);
	free(piece);
}

void piece_end(struct piece *piece, const struct account *account)
{
	piece->until_ns = max_u64(account->count[COUNT_ELAPSED_NS], piece->from_ns);
	piece->after = *account;
}

/* With the catalog's lock. */
static u32 own_module(struct piece *piece, u32 number)
{
	const struct catalog_module *entry = map_get_pointer(&piece->catalog->modules, number);
	u64 known = map_get(&piece->modules, number);

	if (!known) {
		known = writer_add_module(piece->writer, &entry->module) + 1ULL;
		map_set(&piece->modules, number, known);
		if (entry->hint)
			writer_hint_module(piece->writer, known - 1, entry->hint);
	}
	return known - 1;
}

static u32 unknown_frame(struct piece *piece)
{
	static const struct module unknown = { .kind = MODULE_UNKNOWN, .path = "[unknown]" };

	if (!piece->unknown_frame)
		piece->unknown_frame =
			writer_add_frame(piece->writer, writer_add_module(piece->writer, &unknown),
					 0) +
			1;
	return piece->unknown_frame - 1;
}

static u32 adopt_frame(struct piece *piece, u32 number)
{
	const struct catalog_frame *frame;
	u32 own;

	pthread_mutex_lock(&piece->catalog->lock);
	frame = map_get_pointer(&piece->catalog->frames, number);
	own = frame ? writer_add_frame(piece->writer, own_module(piece, frame->module),
				       frame->address) :
		      unknown_frame(piece);
	if (frame && frame->nr_locations)
		writer_name_frame(piece->writer, own, frame->locations, frame->nr_locations);
	pthread_mutex_unlock(&piece->catalog->lock);
	map_set(&piece->frames, number, own + 1ULL);
	return own;
}

static struct piece_thread *own_thread(struct piece *piece, u32 number)
{
	struct piece_thread *thread = map_get_pointer(&piece->threads, number);
	const struct thread *entry;

	if (thread)
		return thread;
	entry = map_get_pointer(&piece->catalog->threads, number);
	thread = xcalloc(1, sizeof(*thread));
	thread->number =
		writer_add_thread(piece->writer, entry ?: &(struct thread){ .name = "[unknown]" });
	map_set_pointer(&piece->threads, number, thread);
	return thread;
}

/* How much of a wait's weight lies before a time. Pieces that meet there take the two sides of it. */
static u64 weight_before(const struct piece *piece, const struct sample *wait, u64 time_ns)
{
	double periods = (double)wait->weight_ns / (double)piece->period_ns;

	if (time_ns >= wait->time_ns + wait->duration_ns)
		return wait->weight_ns;
	periods *= (double)(time_ns - wait->time_ns) / (double)wait->duration_ns;
	return min_u64((u64)llround(periods) * piece->period_ns, wait->weight_ns);
}

/* False if no part of it is inside. */
static bool cut_to_fit(const struct piece *piece, struct sample *sample)
{
	u64 start = max_u64(sample->time_ns, piece->from_ns),
	    end = sample->time_ns + sample->duration_ns;

	if (start >= piece->until_ns)
		return false;
	if (sample->flags & SAMPLE_OPEN && piece->until_ns != UINT64_MAX) {
		sample->flags &= ~SAMPLE_OPEN;
		sample->duration_ns = piece->until_ns - start;
		sample->weight_ns =
			(piece->until_ns / piece->period_ns - start / piece->period_ns) *
			piece->period_ns;
	} else if (!(sample->flags & SAMPLE_OPEN) &&
		   (start != sample->time_ns || end > piece->until_ns)) {
		if (end <= start)
			return false;
		end = min_u64(end, piece->until_ns);
		sample->weight_ns =
			weight_before(piece, sample, end) - weight_before(piece, sample, start);
		sample->duration_ns = end - start;
	}
	sample->time_ns = start - piece->from_ns;
	return true;
}

void piece_add(void *context, const struct sample *sample, const u32 *frames, u32 depth)
{
	struct piece *piece = context;
	struct sample own = *sample;
	struct piece_thread *thread;

	if (!cut_to_fit(piece, &own))
		return;
	array_reserve(&piece->stack, depth);
	for (u32 i = 0; i < depth; i++) {
		u64 known = map_get(&piece->frames, frames[i]);

		piece->stack.items[i] = known ? known - 1 : adopt_frame(piece, frames[i]);
	}
	if (own.waker >= WAKER_THREAD)
		own.waker = WAKER_THREAD + own_thread(piece, own.waker - WAKER_THREAD)->number;
	thread = own_thread(piece, own.thread);
	own.thread = thread->number;
	own.stack = writer_intern_stack(piece->writer, &thread->trail, piece->stack.items, depth);
	writer_add_sample(piece->writer, &own);
	account_count_sample(&piece->counted, &own);
}

void piece_rename(struct piece *piece, const struct catalog_changes *changes)
{
	struct catalog *catalog = piece->catalog;

	pthread_mutex_lock(&catalog->lock);
	array_for_each(change, changes) {
		u64 own = map_get(change->is_module ? &piece->modules : &piece->frames,
				  change->number);
		const void *entry = map_get_pointer(
			change->is_module ? &catalog->modules : &catalog->frames, change->number);
		const struct catalog_module *module = entry;
		const struct catalog_frame *frame = entry;

		if (own && entry && change->is_module)
			writer_hint_module(piece->writer, own - 1, module->hint);
		else if (own && entry)
			writer_name_frame(piece->writer, own - 1, frame->locations,
					  frame->nr_locations);
	}
	pthread_mutex_unlock(&catalog->lock);
}

void piece_add_note(struct piece *piece, const char *note)
{
	writer_add_note(piece->writer, note);
}

static bool is_absent_from(void *map, const struct map_slot *slot)
{
	return !map_get(map, slot->key);
}

static bool drop_thread_if_absent(void *map, const struct map_slot *slot)
{
	bool absent = is_absent_from(map, slot);

	if (absent)
		free_thread(slot->pointer);
	return absent;
}

/* A piece can last for days, so it too lets go of what the catalog has freed. */
static void catch_up_with_catalog(struct piece *piece)
{
	struct catalog *catalog = piece->catalog;

	pthread_mutex_lock(&catalog->lock);
	while (piece->notes_taken < catalog->notes.count)
		writer_add_note(piece->writer, catalog->notes.items[piece->notes_taken++]);
	if (piece->nr_freed != catalog->nr_freed) {
		map_remove_if(&piece->modules, is_absent_from, &catalog->modules);
		map_remove_if(&piece->frames, is_absent_from, &catalog->frames);
		map_remove_if(&piece->threads, drop_thread_if_absent, &catalog->threads);
		piece->nr_freed = catalog->nr_freed;
	}
	pthread_mutex_unlock(&catalog->lock);
}

static const struct account *settle_account(struct piece *piece, const struct account *now)
{
	for (enum counter i = 0; i < COUNTER_COUNT; i++) {
		u64 before = piece->before.count[i];

		switch (i) {
		case COUNT_ELAPSED_NS:
			piece->own.count[i] =
				max_u64(now->count[i], piece->from_ns) - piece->from_ns;
			break;
		case COUNT_RUNNING_SAMPLES ... COUNT_WAIT_NS:
		case COUNT_LOST_NS:
		case COUNT_MISSED_NS:
		case COUNT_COMPLETE ... COUNT_EXEC_OR_EXIT:
			piece->own.count[i] = piece->counted.count[i];
			break;
		/* These are levels, not sums. */
		case COUNT_LONGEST_SAMPLE_NS:
		case COUNT_TABLE_BYTES:
		case COUNT_THREADS_LEFT_OUT:
			piece->own.count[i] = now->count[i];
			break;
		case COUNT_WHOLE_RUN:
			piece->own.count[i] = piece->from_ns ? 0 : now->count[i];
			break;
		default:
			piece->own.count[i] = max_u64(now->count[i], before) - before;
		}
	}
	catch_up_with_catalog(piece);
	return &piece->own;
}

bool piece_is_full(const struct piece *piece)
{
	return writer_is_full(piece->writer);
}

int piece_flush(struct piece *piece, const struct account *account, struct error *err)
{
	return writer_flush(
		piece->writer,
		settle_account(piece, piece->until_ns == UINT64_MAX ? account : &piece->after),
		err);
}

int piece_finish(struct piece *piece, struct error *err)
{
	return writer_finish(piece->writer, settle_account(piece, &piece->after), err);
}

u64 piece_bytes_written(const struct piece *piece)
{
	return writer_bytes_written(piece->writer);
}

const struct account *piece_account(const struct piece *piece)
{
	return &piece->own;
}
