/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

/* Valid arguments for the device, for programs that go on to spoil them. */

#include <errno.h>
#include <fcntl.h>
#include <hrsampler/device.h>
#include <hrsampler/x86/step.h>
#include <sys/ioctl.h>

#include "../workloads/workload.h"

#define SMALLEST_RING (128U << 10)

extern const char __executable_start[];

static inline struct hrs_config valid_config(void)
{
	return (struct hrs_config){ .size = sizeof(struct hrs_config),
				    .flags = HRS_CONFIG_RUNNING | HRS_CONFIG_WAITING,
				    .period_ns = MS,
				    .max_depth = 64,
				    .ring_bytes = SMALLEST_RING,
				    .flush_ms = 10 };
}

static inline struct hrs_table_upload valid_upload(const struct hrs_row *rows, __u32 count)
{
	return (struct hrs_table_upload){ .size = sizeof(struct hrs_table_upload),
					  .format = HRS_TABLE_FORMAT,
					  .rows = (uintptr_t)rows,
					  .nr_rows = count };
}

/* For this program's own code, in this process or in a fork of it. */
static inline struct hrs_map_request valid_map(pid_t tid, int table)
{
	uintptr_t code = (uintptr_t)valid_config;

	return (struct hrs_map_request){ .size = sizeof(struct hrs_map_request),
					 .kind = HRS_MAP_FILE,
					 .tid = tid,
					 .table = table,
					 .address = code,
					 .offset = code - (uintptr_t)__executable_start,
					 .own_address = code };
}
