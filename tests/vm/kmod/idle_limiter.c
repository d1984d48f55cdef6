// SPDX-License-Identifier: GPL-2.0-only
/*
 * Under icount an idle guest's clock leaps to its next timer, and a guest that waits for a file
 * of the host is idle. One read could so cost it seconds, by the host's load. This keeps a short
 * timer going while a 9p request is open, which holds the clock to about the host's speed.
 */
#include <linux/module.h>
#include <linux/tracepoint.h>

#include "compat.h"

#define STEP_NS (50 * NSEC_PER_USEC)
/* A request that a signal interrupts is never answered. */
#define MAX_STEPS 20000
#define TIMER_MODE HRTIMER_MODE_REL_HARD

static struct hrtimer timer;
static atomic_t open_requests, steps_left;

static enum hrtimer_restart step(struct hrtimer *self)
{
	if (atomic_dec_return(&steps_left) <= 0)
		atomic_set(&open_requests, 0);
	else if (atomic_read(&open_requests))
		hrtimer_start(self, STEP_NS, TIMER_MODE);
	return HRTIMER_NORESTART;
}

static void on_request(void *unused)
{
	atomic_set(&steps_left, MAX_STEPS);
	atomic_inc(&open_requests);
	if (!hrtimer_is_queued(&timer))
		hrtimer_start(&timer, STEP_NS, TIMER_MODE);
}

static void on_reply(void *unused)
{
	atomic_dec_if_positive(&open_requests);
}

static void attach(struct tracepoint *tracepoint, void *count)
{
	if (!strcmp(tracepoint->name, "9p_client_req"))
		*(int *)count += !tracepoint_probe_register(tracepoint, on_request, NULL);
	if (!strcmp(tracepoint->name, "9p_client_res"))
		*(int *)count += !tracepoint_probe_register(tracepoint, on_reply, NULL);
}

static int attached;

static int attach_in_module(struct notifier_block *self, unsigned long event, void *data)
{
	struct module *module = ((struct tp_module *)data)->mod;

	for (int i = 0; event == MODULE_STATE_COMING && i < module->num_tracepoints; i++)
		attach(tracepoint_ptr_deref(&module->tracepoints_ptrs[i]), &attached);
	return NOTIFY_OK;
}

/* It has no exit, so it stays for as long as the guest does. */
static int __init idle_limiter_init(void)
{
	struct notifier_block notifier = { .notifier_call = attach_in_module };

	hrs_hrtimer_setup(&timer, step, CLOCK_MONOTONIC, TIMER_MODE);
	for_each_kernel_tracepoint(attach, &attached);
	/* Registering tells it of the modules that are loaded. */
	register_tracepoint_module_notifier(&notifier);
	unregister_tracepoint_module_notifier(&notifier);
	WARN(attached != 2, "9p's tracepoints are missing");
	return 0;
}

module_init(idle_limiter_init);
MODULE_DESCRIPTION("Keeps an icount guest's clock from leaping while it waits for the host");
MODULE_LICENSE("GPL");
