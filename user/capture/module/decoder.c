// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/module/decoder.h"

/* Events are laid out like the device's records where they can be, which makes decoding a copy. */
#define SAME(a, b) _Static_assert((long)(a) == (long)(b), #a " is " #b)
#define SAME_PLACE(field)                        \
	SAME(offsetof(struct raw_sample, field), \
	     offsetof(struct hrs_sample, field) - sizeof(struct hrs_record))
SAME_PLACE(time_ns);
SAME_PLACE(weight_ns);
SAME_PLACE(pid);
SAME_PLACE(tid);
SAME_PLACE(comm);
SAME_PLACE(cpu);
SAME_PLACE(nr_kernel);
SAME_PLACE(nr_user);
SAME_PLACE(user_stack);
SAME_PLACE(flags);
SAME(RAW_USER_NONE, HRS_USER_NONE);
SAME(RAW_USER_EXEC_OR_EXIT, HRS_USER_EXEC_OR_EXIT);
SAME(RAW_USER_GONE, HRS_USER_GONE);
SAME(RAW_USER_WHOLE, HRS_USER_WHOLE);
SAME(RAW_USER_TOO_DEEP, HRS_USER_TOO_DEEP);
SAME(RAW_USER_NO_TABLE, HRS_USER_NO_TABLE);
SAME(RAW_USER_NO_RULE, HRS_USER_NO_RULE);
SAME(RAW_USER_COMPLEX_RULE, HRS_USER_COMPLEX_RULE);
SAME(RAW_USER_BAD_STACK, HRS_USER_BAD_STACK);
SAME(RAW_USER_32_BIT, HRS_USER_32_BIT);
SAME(WAIT_BLOCKED, HRS_WAIT_BLOCKED);
SAME(WAIT_UNINTERRUPTIBLE, HRS_WAIT_UNINTERRUPTIBLE);
SAME(WAIT_IO, HRS_WAIT_IO);
SAME(WAIT_STOPPED, HRS_WAIT_STOPPED);
SAME(WAIT_IDLE, HRS_WAIT_IDLE);
SAME(WAIT_RT_LOCK, HRS_WAIT_RT_LOCK);
SAME(WAIT_OPEN, HRS_WAIT_OPEN);
SAME(WAIT_WOKEN_BY_THREAD, HRS_WAIT_WOKEN_BY_THREAD);
SAME(WAIT_WOKEN_BY_INTERRUPT, HRS_WAIT_WOKEN_BY_INTERRUPT);
SAME(WAIT_WOKEN_BY_TIMER, HRS_WAIT_WOKEN_BY_TIMER);
SAME(WAIT_WOKEN_BY_NETWORK, HRS_WAIT_WOKEN_BY_NETWORK);
SAME(WAIT_WOKEN_BY_DISK, HRS_WAIT_WOKEN_BY_DISK);
SAME(WAIT_SIGNALLED, HRS_WAIT_SIGNALLED);
SAME(WAIT_KILLED, HRS_WAIT_KILLED);
SAME(WAIT_UNFINISHED, HRS_WAIT_UNFINISHED);
SAME(MAX_FILE_NAME, HRS_MAX_FILE_NAME);
SAME(offsetof(struct open_file, name),
     sizeof(struct hrs_file_section) - sizeof(struct hrs_section));
SAME(RAW_KERNEL_CUT, HRS_SAMPLE_KERNEL_CUT);
SAME(RAW_KERNEL_DIFFERS, HRS_SAMPLE_KERNEL_DIFFERS);
SAME(MAX_KERNEL_DEPTH, HRS_MAX_KERNEL_DEPTH);
SAME(HIGHEST_MAX_DEPTH, HRS_MAX_USER_DEPTH);
SAME(NR_REGISTERS, HRS_NR_REGISTERS);

static void decode_file(const struct hrs_file_section *from, struct open_file *file)
{
	if (from->name_size > min_u64(MAX_FILE_NAME, from->section.size - sizeof(*from)))
		return;
	memcpy(file, &from->inode, offsetof(struct open_file, name));
	if (from->name_size)
		memcpy(file->name, from->name, from->name_size);
}

static void decode_section(struct record_decoder *decoder, const struct hrs_section *section,
			   struct raw_sample *sample)
{
	struct stack_copy *copy = &decoder->copy;
	const struct hrs_stack_bytes *run = (const void *)section;
	const struct hrs_goroutine_section *go = (const void *)section;

	if (section->type == HRS_SECTION_FILE && section->size >= sizeof(struct hrs_file_section)) {
		decode_file((const void *)section, &decoder->wait.file);
	} else if (section->type == HRS_SECTION_CHAIN &&
		   section->size >= sizeof(*sample->interpreted)) {
		sample->interpreted = (const void *)section;
		if (unlikely(sample->interpreted->flags & HRS_INTERP_INHERITED))
			sample->flags |= RAW_WANTS_FEEDBACK;
	} else if (section->type == HRS_SECTION_REGISTERS &&
		   section->size >= sizeof(struct hrs_registers)) {
		copy->registers = (const u64 *)((const struct hrs_registers *)section)->values;
		copy->is_32_bit = sample->user_stack == RAW_USER_32_BIT;
		copy->nr_runs = 0;
		copy->code = (struct stack_run){ 0 };
		copy->goroutine = (struct hrs_goroutine){ 0 };
		sample->copy = copy;
	} else if (section->type == HRS_SECTION_STACK && sample->copy &&
		   copy->nr_runs < MAX_STACK_RUNS && section->size >= sizeof(*run) + sizeof(u64)) {
		copy->runs[copy->nr_runs++] =
			(struct stack_run){ run->address, section->size - sizeof(*run),
					    run->bytes };
	} else if (section->type == HRS_SECTION_CODE && section->size >= sizeof(*run)) {
		copy->code = (struct stack_run){ run->address, section->size - sizeof(*run),
						 run->bytes };
	} else if (section->type == HRS_SECTION_GOROUTINE && section->size >= sizeof(*go)) {
		copy->goroutine = (struct hrs_goroutine){ go->sp, go->pc, true };
	}
}

static bool decode_sample(struct record_decoder *decoder, const struct hrs_record *record,
			  size_t fixed_size, struct raw_sample *sample)
{
	struct cursor rest = cursor_over(record, record->size);

	if (record->size < fixed_size || record->fixed_size < fixed_size ||
	    !cursor_take(&rest, decode_common((const void *)record, sample)) ||
	    sample->nr_kernel > MAX_KERNEL_DEPTH || sample->nr_user > HIGHEST_MAX_DEPTH)
		return false;
	sample->flags &= RAW_KERNEL_CUT | RAW_KERNEL_DIFFERS;
	if (sample->user_stack > RAW_USER_TOO_DEEP)
		sample->flags |= RAW_WANTS_FEEDBACK;
	while (cursor_left(&rest) >= sizeof(struct hrs_section)) {
		const struct hrs_section *section = (const void *)rest.at;

		if (section->size < sizeof(*section) || section->size % 8 ||
		    !cursor_take(&rest, section->size))
			break;
		decode_section(decoder, section, sample);
	}
	return true;
}

static void decode_wait(const struct hrs_wait *from, struct raw_wait *wait)
{
	wait->start_ns = from->start_ns;
	wait->woken_ns = from->woken_ns;
	wait->blocked_weight_ns = from->blocked_weight_ns;
	wait->runnable_weight_ns = from->runnable_weight_ns;
	wait->throttled_ns = from->throttled_ns;
	wait->throttled_weight_ns = from->throttled_weight_ns;
	wait->call.number = from->syscall;
	wait->flags = from->flags;
	wait->waker_pid = from->waker_pid;
	wait->waker_tid = from->waker_tid;
	memcpy(mempcpy(wait->call.arguments, from->arguments, sizeof(from->arguments)),
	       from->more_arguments, sizeof(from->more_arguments));
	memcpy(wait->waker_comm, from->waker_comm, COMM_SIZE);
}

static void decode_loss(const struct hrs_lost *from, struct raw_loss *loss)
{
	*loss = (struct raw_loss){
		.start_ns = from->start_ns,
		.end_ns = from->end_ns,
		.running_ns = from->running_ns,
		.runnable_ns = from->runnable_ns,
		.blocked_ns = from->blocked_ns,
		.pid = from->pid,
		.tid = from->tid,
		.cpu = from->cpu,
	};
	memcpy(loss->comm, from->comm, COMM_SIZE);
}

struct source_stats decode_stats(const struct hrs_stats *stats)
{
	return (struct source_stats){
		.start_ns = stats->start_ns,
		.end_ns = stats->end_ns,
		.cpu_ns = stats->cpu_ns,
		.cost_ns = stats->cost_ns,
		.longest_ns = stats->longest_ns,
		.switch_cost_ns = stats->switch_cost_ns,
		.samples = stats->samples,
		.lost = stats->lost,
		.missed = stats->missed,
		.stretched = stats->stretched,
		.hidden = stats->hidden,
		.hidden_ns = stats->hidden_ns,
		.threads_left_out = stats->threads_left_out,
		.left_out_ns = stats->left_out_ns,
		.table_bytes = stats->table_bytes,
		.grid_seed = stats->grid_seed,
	};
}

static enum event_kind decode(struct record_decoder *decoder, const struct hrs_record *record,
			      union raw_event *event)
{
	const struct hrs_drained *drained = (const void *)record;

	switch (record->type) {
	case HRS_RECORD_SAMPLE:
		if (!decode_sample(decoder, record, sizeof(struct hrs_sample), &event->sample))
			return EVENT_NONE;
		if (record->fixed_size >= sizeof(struct hrs_late_sample))
			event->sample.missed_ns =
				((const struct hrs_late_sample *)record)->missed_ns;
		return EVENT_SAMPLE;
	case HRS_RECORD_WAIT:
		decoder->wait.file.inode = 0;
		if (!decode_sample(decoder, record, sizeof(struct hrs_wait), &event->sample))
			return EVENT_NONE;
		decode_wait((const void *)record, &decoder->wait);
		event->sample.wait = &decoder->wait;
		return EVENT_SAMPLE;
	case HRS_RECORD_LOST:
		if (record->size < sizeof(struct hrs_lost))
			return EVENT_NONE;
		decode_loss((const void *)record, &event->loss);
		return EVENT_LOSS;
	case HRS_RECORD_DRAINED:
		if (record->size < record->fixed_size + sizeof(struct hrs_stats))
			return EVENT_NONE;
		decoder->live_threads = drained->threads;
		event->horizon.time_ns = drained->time_ns;
		event->horizon.stats =
			decode_stats((const void *)((const u8 *)record + record->fixed_size));
		return EVENT_HORIZON;
	default:
		return EVENT_NONE;
	}
}

enum event_kind decoder_next(struct record_decoder *decoder, union raw_event *event)
{
	struct cursor *records = &decoder->records;

	while (cursor_left(records) >= sizeof(struct hrs_record)) {
		const struct hrs_record *record = (const void *)records->at;
		enum event_kind kind;

		if (record->size < sizeof(*record) || !cursor_take(records, record->size))
			break;
		kind = decode(decoder, record, event);
		if (kind != EVENT_NONE)
			return kind;
	}
	records->at = records->end;
	return EVENT_NONE;
}
