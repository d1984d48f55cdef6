// SPDX-License-Identifier: GPL-2.0-only
/* Writing a time to one of its parameters makes the writer hold something that a profiler needs. */
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched.h>

static int hog_interrupts(const char *text, const struct kernel_param *param)
{
	unsigned int us;
	u64 end;

	if (kstrtouint(text, 10, &us))
		return -EINVAL;
	local_irq_disable();
	for (end = ktime_get_ns() + us * NSEC_PER_USEC; ktime_get_ns() < end;)
		asm volatile(".rept 500\n\tnop\n\t.endr");
	local_irq_enable();
	return 0;
}

static int hog_memory_map(const char *text, const struct kernel_param *param)
{
	unsigned int ms;

	if (kstrtouint(text, 10, &ms))
		return -EINVAL;
	mmap_read_lock(current->mm);
	msleep(ms);
	mmap_read_unlock(current->mm);
	return 0;
}

static const struct kernel_param_ops interrupts_ops = { .set = hog_interrupts };
static const struct kernel_param_ops memory_map_ops = { .set = hog_memory_map };

module_param_cb(interrupts_us, &interrupts_ops, NULL, 0200);
module_param_cb(memory_map_ms, &memory_map_ops, NULL, 0200);

MODULE_DESCRIPTION("Keeps interrupts off, or a memory map locked, in a test guest");
MODULE_LICENSE("GPL");
