// SPDX-License-Identifier: GPL-2.0-only
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "arch.h"
#include "chain.h"
#include "cpus.h"
#include "interpreters.h"
#include "sample.h"

#define MOST_ANCESTORS 4
#define LARGEST_OFFSET (1 << 20)

/* Safety does not rest on this, since every read is checked. It catches a caller's slips. */
static bool offsets_are_sane(const void *layout, size_t size)
{
	for (const s32 *offset = layout; (const void *)offset < layout + size; offset++) {
		if (*offset < -LARGEST_OFFSET || *offset > LARGEST_OFFSET)
			return false;
	}
	return true;
}

static bool is_valid(const struct hrs_description *description)
{
	const struct hrs_ruby_layout *ruby = &description->ruby;

	if (description->root >= TASK_SIZE_MAX || description->symbols >= TASK_SIZE_MAX)
		return false;
	if (description->kind == HRS_CHAIN_PYTHON)
		return offsets_are_sane(&description->python,
					offsetof(struct hrs_python_layout, frame_previous));
	return description->kind == HRS_CHAIN_RUBY &&
	       offsets_are_sane(ruby, offsetof(struct hrs_ruby_layout, frame_pc)) &&
	       ruby->frame_size > 0 && ruby->line_size > 0;
}

static int check_mapping(struct mm_struct *mm, const struct hrs_description *description)
{
	struct vm_area_struct *vma;
	bool matches;

	if (mmap_read_lock_killable(mm))
		return -EINTR;
	vma = vma_lookup(mm, description->address);
	matches = vma && vma->vm_file &&
		  i_size_read(file_inode(vma->vm_file)) == description->file_size &&
		  description->address - vma->vm_start + ((u64)vma->vm_pgoff << PAGE_SHIFT) ==
			  description->offset;
	mmap_read_unlock(mm);
	return matches ? 0 : -ESTALE;
}

static int describe_in(struct hrs_recording *rec, struct mm_struct *mm,
		       const struct hrs_description *description)
{
	int err = check_mapping(mm, description);
	struct hrs_interpreter *interpreter;
	struct hrs_space *space;

	if (err)
		return err;
	space = hrs_spaces_get(&rec->spaces, mm);
	if (IS_ERR(space))
		return PTR_ERR(space);
	if (rcu_access_pointer(space->interpreter))
		return -EEXIST;
	interpreter = kmalloc(sizeof(*interpreter), GFP_KERNEL_ACCOUNT);
	if (!interpreter)
		return -ENOMEM;
	interpreter->mmap_base = mm->mmap_base;
	interpreter->description = *description;
	if (!rec->code_seed)
		WRITE_ONCE(rec->code_seed, get_random_u64() | 1);
	rcu_assign_pointer(space->interpreter, interpreter);
	return 0;
}

int hrs_interpreters_describe(struct hrs_recording *rec, const struct hrs_description *description)
{
	struct mm_struct *mm;
	int err;

	lockdep_assert_held(&rec->spaces_lock);
	if (description->format != HRS_INTERPRETER_FORMAT)
		return -EPROTO;
	if (!is_valid(description))
		return -EINVAL;
	mm = hrs_get_mm(rec, description->tid);
	if (!mm)
		return -ESRCH;
	err = describe_in(rec, mm, description);
	mmput(mm);
	return err;
}

static const struct hrs_interpreter *interpreter_of(const struct hrs_space *space)
{
	return space ? rcu_dereference(space->interpreter) : NULL;
}

/*
 * A fork has its parent's interpreter at the same addresses. An ancestor's mm may be on its way
 * out, so it is only used as a key.
 */
static const struct hrs_interpreter *inherited(struct hrs_recording *rec, struct task_struct *task)
{
	for (int i = 0; i < MOST_ANCESTORS && task->group_leader->flags & PF_FORKNOEXEC; i++) {
		const struct hrs_interpreter *interpreter;
		const struct hrs_space *space;
		u64 exec_id = task->self_exec_id;

		if (!pid_alive(task))
			break;
		task = rcu_dereference(task->real_parent);
		/* Either the parent has called exec since, or this is an orphan. */
		if (READ_ONCE(task->self_exec_id) != exec_id || !pid_alive(task))
			break;
		space = hrs_spaces_find(&rec->spaces, READ_ONCE(task->mm));
		interpreter = interpreter_of(space);
		if (interpreter)
			return interpreter->mmap_base == current->mm->mmap_base ? interpreter :
										  NULL;
	}
	return NULL;
}

/* The section is about to be overwritten, so the reader will never see its definitions. */
static void forget_definitions(const struct hrs_chain *chain)
{
	const void *at = chain->section + 1;

	for (u32 left = hrs_chain_depth(chain); left; left--) {
		const struct hrs_chain_frame *frame = at;
		u64 *set = hrs_seen_set(chain, frame->code);

		at = frame + 1;
		if (!(frame->flags & HRS_FRAME_DEFINES))
			continue;
		set[set[0] != frame->code + chain->epoch] = 0;
		at += sizeof(struct hrs_code);
		for (int part = 0; part < HRS_CODE_PARTS; part++)
			at += sizeof(struct hrs_bytes) +
			      round_up(((const struct hrs_bytes *)at)->size, 8);
	}
}

/* Without the pages, it adds nothing and returns false if a read met a fault. */
static noinline bool follow(struct hrs_cpu *cpu, struct hrs_sample *sample,
			    struct task_struct *task, const struct hrs_description *description,
			    u8 flags, struct hrs_page_cache *pages)
{
	struct hrs_chain_section *section = hrs_sample_end(sample);
	u32 room = hrs_ring_room(&cpu->buffers->ring) - sample->record.size;
	struct hrs_chain chain = {
		.section = section,
		.next = section + 1,
		.end = (void *)section + min(room, HRS_MAX_CHAIN_BYTES),
		.max_depth = cpu->rec->config.max_depth,
		.frames_left = cpu->rec->config.max_depth,
		.limit = TASK_SIZE_MAX - sizeof(u64),
		.thread_pointer = hrs_arch_thread_pointer(task),
		.seed = cpu->rec->code_seed,
		.process = hrs_fold(hrs_fold(cpu->rec->code_seed + task->self_exec_id, task->tgid),
				    task->group_leader->start_time),
		.epoch = sample->time_ns >> HRS_CODE_EPOCH_SHIFT,
		.seen = cpu->buffers->seen_codes,
		.pages = pages,
		/* The sweep drops its sample if the thread has run meanwhile. */
		.will_commit = task == current,
	};

	*section = (struct hrs_chain_section){
		.section.type = HRS_SECTION_CHAIN,
		.cookie = { description->cookie[0], description->cookie[1] },
		.flags = flags,
	};
	if (description->kind == HRS_CHAIN_PYTHON)
		section->outcome = pages ? hrs_follow_python_paged(description, &chain) :
					   hrs_follow_python(description, &chain);
	else
		section->outcome = pages ? hrs_follow_ruby_paged(description, &chain) :
					   hrs_follow_ruby(description, &chain);
	if (unlikely(chain.faults) && !pages) {
		forget_definitions(&chain);
		return false;
	}
	section->nr_written = hrs_chain_depth(&chain);
	section->nr_frames = section->nr_frames ?: section->nr_written;
	section->section.size = chain.next - (void *)section;
	sample->record.size += section->section.size;
	sample->flags |= HRS_SAMPLE_INTERPRETED;
	return true;
}

static noinline void follow_again(struct hrs_cpu *cpu, struct hrs_sample *sample,
				  struct task_struct *task,
				  const struct hrs_description *description, u8 flags)
{
	struct hrs_page_cache pages = {};

	follow(cpu, sample, task, description, flags, &pages);
}

void hrs_add_interpreted(struct hrs_cpu *cpu, struct hrs_sample *sample, struct task_struct *task)
{
	const struct hrs_interpreter *own, *interpreter;
	u8 flags;

	if (!READ_ONCE(cpu->rec->code_seed) || sample->user_stack == HRS_USER_32_BIT)
		return;
	rcu_read_lock();
	own = interpreter_of(hrs_spaces_find(&cpu->rec->spaces, current->mm));
	interpreter = own ?: inherited(cpu->rec, task);
	flags = own ? 0 : HRS_CHAIN_INHERITED;
	if (interpreter && !follow(cpu, sample, task, &interpreter->description, flags, NULL))
		follow_again(cpu, sample, task, &interpreter->description, flags);
	rcu_read_unlock();
}
