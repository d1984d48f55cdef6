// SPDX-License-Identifier: GPL-2.0-only
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/binfmts.h>
#include <linux/tracepoint.h>
#include <trace/events/cgroup.h>
#include <trace/events/sched.h>

#include "compat.h"
#include "cpus.h"
#include "probes.h"
#include "switches.h"

static noinline void note_target_switch(struct hrs_cpu *cpu, bool is_target)
{
	u64 now = hrs_quick_now(&cpu->clock);

	cpu->count.switches++;
	hrs_cpu_leave_task(cpu, true, now);
	if (is_target)
		cpu->switched_in_ns = now;
	hrs_cpu_set_on_target(cpu, is_target, now);
}

/* This runs at every switch on the machine, so one between other tasks reads no clock. */
static __always_inline void note_switch(struct hrs_recording *rec, bool is_target)
{
	struct hrs_cpu *cpu = this_cpu_ptr(rec->cpus);

	is_target = is_target && cpu->sampling;
	if (is_target || cpu->on_target)
		note_target_switch(cpu, is_target);
}

static noinline void note_any_switch(struct hrs_recording *rec, struct task_struct *next,
				     unsigned int prev_state)
{
	note_switch(rec, hrs_is_target(rec, next));
	if (unlikely(prev_state & TASK_DEAD))
		hrs_targets_died(rec, current);
}

/* It makes only tail calls, and so saves no registers. */
static void on_switch_by_table(void *data, bool preempt, struct task_struct *prev,
			       struct task_struct *next, unsigned int prev_state)
{
	struct hrs_recording *rec = data;
	enum hrs_glance glance = hrs_threads_glance(hrs_threads_home(&rec->threads, next), next);

	if (unlikely(glance == HRS_UNSETTLED || prev_state & TASK_DEAD))
		note_any_switch(rec, next, prev_state);
	else
		note_switch(rec, glance == HRS_AT_HOME);
}

static void on_switch_by_scope(void *data, bool preempt, struct task_struct *prev,
			       struct task_struct *next, unsigned int prev_state)
{
	note_any_switch(data, next, prev_state);
}

static void on_new_task(void *data, struct task_struct *task, HRS_CLONE_FLAGS clone_flags)
{
	hrs_targets_forked(data, task);
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	hrs_targets_execed(data);
}

static void on_cgroup_attach(void *data, struct cgroup *to, const char *path,
			     struct task_struct *task, bool whole_process)
{
	hrs_targets_moved(data, to, task);
}

static void on_cgroup_mkdir(void *data, struct cgroup *cgroup, const char *path)
{
	hrs_targets_cgroup_made(data, cgroup, path);
}

enum probe {
	SWITCH_BY_TABLE,
	SWITCH_BY_SCOPE,
	SWITCH_WITH_WAITS,
	WAKING,
	WAKEUP,
	WAKEUP_NEW,
	NEW_TASK,
	EXEC,
	CGROUP_ATTACH,
	CGROUP_MKDIR,
	NR_PROBES,
};

/* Switches come first: no task may enter the table while its death could go unseen. */
static struct {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
} probes[NR_PROBES] = {
	[SWITCH_BY_TABLE] = { "sched_switch", on_switch_by_table },
	[SWITCH_BY_SCOPE] = { "sched_switch", on_switch_by_scope },
	[SWITCH_WITH_WAITS] = { "sched_switch", hrs_switches_on_switch },
	[WAKING] = { "sched_waking", hrs_switches_on_waking },
	[WAKEUP] = { "sched_wakeup", hrs_switches_on_queued },
	[WAKEUP_NEW] = { "sched_wakeup_new", hrs_switches_on_queued },
	[NEW_TASK] = { "task_newtask", on_new_task },
	[EXEC] = { "sched_process_exec", on_exec },
	[CGROUP_ATTACH] = { "cgroup_attach_task", on_cgroup_attach },
	[CGROUP_MKDIR] = { "cgroup_mkdir", on_cgroup_mkdir },
};

static void match_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	for (int i = 0; i < NR_PROBES; i++) {
		if (!strcmp(tracepoint->name, probes[i].name))
			probes[i].tracepoint = tracepoint;
	}
}

/* Registration is untyped. With this, a tracepoint that has changed breaks the build instead. */
static void check_probe_types(void)
{
	check_trace_callback_type_sched_switch(on_switch_by_table);
	check_trace_callback_type_sched_switch(on_switch_by_scope);
	check_trace_callback_type_sched_switch(hrs_switches_on_switch);
	check_trace_callback_type_sched_waking(hrs_switches_on_waking);
	check_trace_callback_type_sched_wakeup(hrs_switches_on_queued);
	check_trace_callback_type_sched_wakeup_new(hrs_switches_on_queued);
	check_trace_callback_type_task_newtask(on_new_task);
	check_trace_callback_type_sched_process_exec(on_exec);
	check_trace_callback_type_cgroup_attach_task(on_cgroup_attach);
	check_trace_callback_type_cgroup_mkdir(on_cgroup_mkdir);
}

int hrs_probes_find(void)
{
	check_probe_types();
	for_each_kernel_tracepoint(match_tracepoint, NULL);
	for (int i = 0; i < NR_PROBES; i++) {
		if (!probes[i].tracepoint) {
			pr_err("this kernel lacks the tracepoint %s\n", probes[i].name);
			return -ENODEV;
		}
	}
	return 0;
}

static unsigned long probes_needed(const struct hrs_recording *rec)
{
	bool by_table = rec->config.scope == HRS_SCOPE_TARGETS;
	unsigned long needed = by_table ? BIT(NEW_TASK) | BIT(EXEC) : 0;

	if (rec->config.scope == HRS_SCOPE_CGROUP)
		needed |= BIT(CGROUP_ATTACH) | BIT(CGROUP_MKDIR);
	if (hrs_records_waits(rec))
		return needed | BIT(SWITCH_WITH_WAITS) | BIT(WAKING) | BIT(WAKEUP) |
		       BIT(WAKEUP_NEW) | BIT(NEW_TASK);
	return needed | BIT(by_table ? SWITCH_BY_TABLE : SWITCH_BY_SCOPE);
}

int hrs_probes_register(struct hrs_recording *rec)
{
	unsigned long needed = probes_needed(rec);
	unsigned int i;

	for_each_set_bit(i, &needed, NR_PROBES) {
		int err = tracepoint_probe_register(probes[i].tracepoint, probes[i].function, rec);

		if (err) {
			hrs_probes_unregister(rec);
			return err;
		}
		rec->probes |= BIT(i);
	}
	return 0;
}

void hrs_probes_unregister(struct hrs_recording *rec)
{
	for (int i = NR_PROBES - 1; i >= 0; i--) {
		if (rec->probes & BIT(i))
			tracepoint_probe_unregister(probes[i].tracepoint, probes[i].function, rec);
	}
	rec->probes = 0;
	tracepoint_synchronize_unregister();
}
