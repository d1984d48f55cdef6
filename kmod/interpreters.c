// SPDX-License-Identifier: GPL-2.0-only
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "compat.h"
#include "runtimes/definitions.h"
#include "unwinder.h"

#define MAX_ANCESTORS 4

/* A sample's work, less what each one costs anyway. */
#define WORK_OF_A_SAMPLE 90000
#define WORK_OF_A_NATIVE_FRAME 18
#define WORK_OF_A_KERNEL_FRAME 300
#define WORK_OF_A_MISS 450
/* A cold cache must not take all the work: a sleeper may get no second sample. */
#define MOST_MISSES_CHARGED 32U

#define BOTH_WALKS(language) \
	[HRS_RUNTIME_##language] = { &hrs_##language, &hrs_##language##_paged },
static const struct hrs_runtime *const runtimes[][2] = { HRS_FOR_EACH_RUNTIME(BOTH_WALKS) };

static bool is_valid(const struct hrs_description *description)
{
	u32 kind = array_index_nospec(description->kind, ARRAY_SIZE(runtimes));

	/* A kind that is out of range has become 0. */
	return description->root < TASK_SIZE_MAX && description->symbols < TASK_SIZE_MAX && kind &&
	       runtimes[kind][0]->is_valid(description->layout);
}

static int check_mapping(struct mm_struct *mm, const struct hrs_description *description)
{
	struct vm_area_struct *vma;
	bool matches;

	if (mmap_read_lock_killable(mm))
		return -EINTR;
	vma = hrs_vma_lookup(mm, description->address);
	matches = vma && vma->vm_file &&
		  i_size_read(file_inode(vma->vm_file)) == description->file_size &&
		  description->address - vma->vm_start + ((u64)vma->vm_pgoff << PAGE_SHIFT) ==
			  description->offset;
	mmap_read_unlock(mm);
	return matches ? 0 : -ESTALE;
}

static int describe_in(struct hrs_address_spaces *spaces, struct mm_struct *mm,
		       const struct hrs_description *description)
{
	int err = check_mapping(mm, description);
	struct hrs_interpreter *interpreter;
	struct hrs_address_space *space;

	if (err)
		return err;
	space = hrs_address_spaces_get(spaces, mm);
	if (IS_ERR(space))
		return PTR_ERR(space);
	if (rcu_access_pointer(space->interpreter))
		return -EEXIST;
	interpreter = kmalloc(sizeof(*interpreter), GFP_KERNEL_ACCOUNT);
	if (!interpreter)
		return -ENOMEM;
	interpreter->mmap_base = mm->mmap_base;
	interpreter->description = *description;
	interpreter->jit_frame_bytes =
		runtimes[array_index_nospec(description->kind, ARRAY_SIZE(runtimes))][0]
			->jit_frame_bytes;
	if (!spaces->code_seed)
		WRITE_ONCE(spaces->code_seed, get_random_u64() | 1);
	rcu_assign_pointer(space->interpreter, interpreter);
	return 0;
}

int hrs_describe_interpreter(struct hrs_address_spaces *spaces, const struct hrs_context *ctx,
			     const struct hrs_description *description)
{
	struct mm_struct *mm;
	int err;

	lockdep_assert_held(&spaces->lock);
	if (description->format != HRS_INTERPRETER_FORMAT)
		return -EPROTO;
	if (!is_valid(description))
		return -EINVAL;
	mm = hrs_get_mm(ctx, description->tid);
	if (!mm)
		return -ESRCH;
	err = describe_in(spaces, mm, description);
	mmput(mm);
	return err;
}

static const struct hrs_interpreter *interpreter_of(const struct hrs_address_space *space)
{
	return space ? rcu_dereference(space->interpreter) : NULL;
}

/*
 * A fork has its parent's interpreter at the same addresses. An ancestor's mm may be on its way
 * out, so it is only used as a key.
 */
static const struct hrs_interpreter *inherited(struct hrs_address_spaces *spaces,
					       struct task_struct *task)
{
	for (int i = 0; i < MAX_ANCESTORS && task->group_leader->flags & PF_FORKNOEXEC; i++) {
		const struct hrs_interpreter *interpreter;
		const struct hrs_address_space *space;
		u64 exec_id = task->self_exec_id;

		if (!pid_alive(task))
			break;
		task = rcu_dereference(task->real_parent);
		/* Either the parent has called exec since, or this is an orphan. */
		if (READ_ONCE(task->self_exec_id) != exec_id || !pid_alive(task))
			break;
		space = hrs_address_spaces_find(spaces, READ_ONCE(task->mm));
		interpreter = interpreter_of(space);
		if (interpreter)
			return interpreter->mmap_base == current->mm->mmap_base ? interpreter :
										  NULL;
	}
	return NULL;
}

void hrs_forget_definitions(struct hrs_unwinder *unwinder, struct hrs_sample *sample)
{
	if (sample->flags & HRS_SAMPLE_INTERPRETED)
		hrs_forget_section(&unwinder->codes, hrs_interp_section(sample), sample->time_ns);
}

/* What the native stack leaves for the interpreter's. */
static s32 work_left(const struct hrs_unwinder *unwinder, const struct hrs_sample *sample,
		     u32 copy_bytes)
{
	return hrs_scale_to_depth(unwinder, WORK_OF_A_SAMPLE) -
	       WORK_OF_A_NATIVE_FRAME * sample->nr_user -
	       WORK_OF_A_KERNEL_FRAME * sample->nr_kernel -
	       WORK_OF_A_MISS * min(unwinder->nr_misses, MOST_MISSES_CHARGED) -
	       copy_bytes / HRS_BYTES_A_UNIT_OF_WORK;
}

/* Without the pages, it returns false if a read met a fault. */
static noinline bool follow(struct hrs_walker *walk, const struct hrs_description *description,
			    u8 flags, struct hrs_page_cache *pages)
{
	s32 work = walk->work;

	walk->memory = pages;
	*walk->section = (struct hrs_interp_stack){ .type = HRS_SECTION_CHAIN, .flags = flags };
	hrs_run_walker(walk, runtimes[description->kind][!!pages], description);
	if (likely(!walk->faults) || pages || walk->is_abandoned)
		return true;
	if (walk->will_commit)
		hrs_forget_section(walk->codes, walk->section, walk->now);
	walk->work = work;
	return false;
}

bool hrs_follow_interpreter(struct hrs_unwinder *unwinder, struct task_struct *task,
			    struct hrs_walker *walk)
{
	const struct hrs_interpreter *own, *found;
	u8 flags;

	walk->max_depth = unwinder->ctx->config.max_depth;
	walk->limit = TASK_SIZE_MAX - sizeof(u64);
	walk->thread_pointer = hrs_arch_thread_pointer(task);
	walk->loop_register = task == current ? hrs_arch_loop_register() : 0;
	walk->seed = unwinder->spaces->code_seed;
	walk->process = hrs_fold(hrs_fold(hrs_fold(walk->seed, task->self_exec_id), task->tgid),
				 task->group_leader->start_time);
	walk->codes = &unwinder->codes;

	hrs_rcu_lock_irqs_off();
	own = interpreter_of(hrs_address_spaces_find(unwinder->spaces, current->mm));
	found = own ?: inherited(unwinder->spaces, task);
	flags = own ? 0 : HRS_INTERP_INHERITED;
	if (found &&
	    !(hrs_uses(HRS_FAST_DIRECT_READS) && follow(walk, &found->description, flags, NULL)))
		follow(walk, &found->description, flags, &(struct hrs_page_cache){});
	hrs_rcu_unlock_irqs_off();
	return found;
}

void hrs_walk_interpreter(struct hrs_unwinder *unwinder, struct hrs_sample *sample,
			  struct task_struct *task, u64 sp, u32 room, u32 copy_bytes)
{
	struct hrs_walker walk = {
		.section = hrs_sample_end(sample),
		.end = hrs_sample_end(sample) + min(room, HRS_MAX_INTERP_BYTES),
		.work = work_left(unwinder, sample, copy_bytes),
		.sp = sp,
		.now = sample->time_ns,
		.will_commit = true,
	};

	if (!READ_ONCE(unwinder->spaces->code_seed) || sample->user_stack == HRS_USER_32_BIT ||
	    !hrs_follow_interpreter(unwinder, task, &walk))
		return;
	unwinder->has_more_to_define = hrs_has_more_to_define(&walk);
	unwinder->ran_short =
		walk.ran_short && (walk.left_new_codes || walk.section->outcome == HRS_INTERP_CUT);
	sample->record.size += walk.section->size;
	sample->flags |= HRS_SAMPLE_INTERPRETED;
}
