// SPDX-License-Identifier: GPL-2.0-only
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/tracepoint.h>
#include <trace/events/cgroup.h>
#include <trace/events/irq.h>
#include <trace/events/net.h>
#include <trace/events/sched.h>

#include "compat.h"
#include "probes.h"
#include "switches.h"
#include "wakers.h"

enum need {
	RUNNING_BY_TABLE = BIT(0),
	RUNNING_BY_SCOPE = BIT(1),
	WAITS = BIT(2),
	NAMED_TARGETS = BIT(3),
	CGROUP = BIT(4),
};

HRS_ADAPT_SWITCH_PROBE(hrs_on_switch_by_table)
HRS_ADAPT_SWITCH_PROBE(hrs_on_switch_by_scope)
HRS_ADAPT_SWITCH_PROBE(hrs_on_switch_with_waits)

/* Switches come first: no task may enter the table while its death could go unseen. */
#define FOR_EACH_PROBE(X)                                                           \
	X(sched_switch, HRS_SWITCH_PROBE(hrs_on_switch_by_table), RUNNING_BY_TABLE) \
	X(sched_switch, HRS_SWITCH_PROBE(hrs_on_switch_by_scope), RUNNING_BY_SCOPE) \
	X(sched_switch, HRS_SWITCH_PROBE(hrs_on_switch_with_waits), WAITS)          \
	X(sched_waking, hrs_on_waking, WAITS)                                       \
	X(sched_wakeup, hrs_on_queued, WAITS)                                       \
	X(sched_wakeup_new, hrs_on_queued, WAITS)                                   \
	X(netif_rx, hrs_on_netif_rx, WAITS)                                         \
	X(softirq_entry, hrs_on_softirq_entry, WAITS)                               \
	X(task_newtask, hrs_on_task_newtask, NAMED_TARGETS | WAITS | CGROUP)        \
	X(sched_process_exec, hrs_on_sched_process_exec, NAMED_TARGETS)             \
	X(cgroup_attach_task, hrs_on_cgroup_attach_task, CGROUP)                    \
	X(cgroup_mkdir, hrs_on_cgroup_mkdir, CGROUP)

#define ENTRY(event, probe, needs) { #event, probe, needs },
/* Registration is untyped. With this, a tracepoint that has changed breaks the build instead. */
#define CHECK_TYPE(event, probe, ...) check_trace_callback_type_##event(probe);

static struct probe {
	const char *name;
	void *function;
	unsigned int needs;
	struct tracepoint *tracepoint;
} probes[] = { FOR_EACH_PROBE(ENTRY) };

static void match_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	for (int i = 0; i < ARRAY_SIZE(probes); i++) {
		if (!strcmp(tracepoint->name, probes[i].name))
			probes[i].tracepoint = tracepoint;
	}
}

int hrs_probes_find(void)
{
	FOR_EACH_PROBE(CHECK_TYPE);
	for_each_kernel_tracepoint(match_tracepoint, NULL);
	for (int i = 0; i < ARRAY_SIZE(probes); i++) {
		if (!probes[i].tracepoint) {
			pr_err("this kernel lacks the tracepoint %s\n", probes[i].name);
			return -ENODEV;
		}
	}
	return 0;
}

static bool is_needed(const struct probe *probe, const struct hrs_context *ctx)
{
	bool is_named = ctx->config.scope == HRS_SCOPE_TARGETS;
	unsigned int needs = is_named ? RUNNING_BY_TABLE : RUNNING_BY_SCOPE;

	if (hrs_records_waits(ctx))
		needs = WAITS;
	return probe->needs & (needs | (is_named ? NAMED_TARGETS : 0) |
			       (ctx->config.scope == HRS_SCOPE_CGROUP ? CGROUP : 0));
}

static void unregister_first(struct hrs_targets *targets, int count)
{
	while (count--) {
		if (is_needed(&probes[count], targets->scope.ctx))
			tracepoint_probe_unregister(probes[count].tracepoint,
						    probes[count].function, targets);
	}
	tracepoint_synchronize_unregister();
}

int hrs_probes_register(struct hrs_targets *targets)
{
	for (int i = 0, err = 0; i < ARRAY_SIZE(probes); i++) {
		if (is_needed(&probes[i], targets->scope.ctx))
			err = tracepoint_probe_register(probes[i].tracepoint, probes[i].function,
							targets);
		if (err) {
			unregister_first(targets, i);
			return err;
		}
	}
	return 0;
}

void hrs_probes_unregister(struct hrs_targets *targets)
{
	unregister_first(targets, ARRAY_SIZE(probes));
}
