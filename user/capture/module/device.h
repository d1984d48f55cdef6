/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <hrsampler/device.h>

#include "base/error.h"
#include "symbols/running_kernel.h"

/* One open of /dev/hrsampler, which is one recording. */
struct device {
	int fd;
	struct hrs_features features;
};

/* Opening also sets monotonic_ns() by the kernel's clock. */
int device_open(struct device *device, bool *is_absent, struct error *err);
void device_close(struct device *device);

/* Fills in the size, and takes smaller rings if memory is short. */
int device_configure(struct device *device, struct hrs_config *config, struct error *err);
int device_add_target(struct device *device, u32 id, u32 flags, struct error *err);
int device_start(struct device *device, struct error *err);
/* Any thread may stop the recording. The rings can then be read to their end. */
void device_stop(const struct device *device);
/* Makes what is in the rings readable now. Any thread may call it. */
void device_flush(const struct device *device);
void device_stats(const struct device *device, struct hrs_stats *stats);
void device_throttle(const struct device *device, u64 shortest_period_ns);
/* Has the kernel's addresses named through the module, which stays open until that is freed too. */
void device_name_kernel(const struct device *device, struct running_kernel *kernel);
