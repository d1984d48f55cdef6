// SPDX-License-Identifier: GPL-2.0-only
/*
 * Draws out the moment at which a uretprobe's entry is freed and still heads its task's list. For
 * that time it holds what another owner of the memory might: the next entry's slot, with the wrong
 * return address.
 */
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/uprobes.h>
#include <trace/events/kmem.h>

#define REUSE_NS 50000

static void reuse_entry(void *unused, unsigned long caller, const void *freed)
{
#ifdef CONFIG_UPROBES
	struct return_instance *entry = current->utask ? current->utask->return_instances : NULL;
	u64 end;

	if (!entry || entry != freed || !entry->next)
		return;
	entry->stack = entry->next->stack;
	for (end = ktime_get_ns() + REUSE_NS; ktime_get_ns() < end;)
		asm volatile(".rept 500\n\tnop\n\t.endr");
#endif
}

static int __init start(void)
{
	return register_trace_kfree(reuse_entry, NULL);
}

static void __exit stop(void)
{
	unregister_trace_kfree(reuse_entry, NULL);
	tracepoint_synchronize_unregister();
}

module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("Fills freed uretprobe entries with other data, in a test guest");
MODULE_LICENSE("GPL");
