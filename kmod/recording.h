/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_RECORDING_H
#define HRS_RECORDING_H

#include "reader.h"
#include "targets.h"

/* One open of the device. It owns the layers' parts and wires them together. */
struct hrs_recording {
	struct hrs_context ctx;
	struct hrs_address_spaces spaces;
	struct hrs_targets targets;
	struct hrs_reader reader;
	struct mutex lock; /* guards the phase, and orders the ioctls that go by it */

	struct delayed_work tick;
	u64 next_sweep_ns, samples_at_tick, cpu_ns_at_tick, lost_at_sweep;
	unsigned int quiet_ticks;
};

struct hrs_recording *hrs_recording_create(bool kernel_stacks);
void hrs_recording_destroy(struct hrs_recording *rec);

int hrs_recording_configure(struct hrs_recording *rec, const struct hrs_config *config);
int hrs_recording_start(struct hrs_recording *rec);
int hrs_recording_stop(struct hrs_recording *rec);

#endif
