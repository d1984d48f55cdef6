/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/source.h"
#include "symbols/options.h"

#define DEFAULT_MAX_DEPTH 2048
#define DEFAULT_TASK_HZ 100
#define HIGHEST_TASK_HZ 10000

#define MAX_WORKERS 64

struct session_options {
	enum target_kind target;
	struct pid_list ids;
	const char *cgroup; /* as it was typed */
	const char *command_name; /* for TARGET_COMMAND */
	bool no_inherit;
	bool has_cpus;
	u64 cpus[MAX_CPUS / 64];

	enum capture_choice capture;
	enum mode mode;
	double hz; /* 0 for the source's default */
	double task_hz; /* of scans for parked tasks, outside cpu mode; 0 for none */
	bool lists_tasks; /* in place of that: one scan of all, each under its own name */
	bool no_jitter;
	double max_overhead; /* in percent; 0 for no limit */
	bool reads_often; /* for a caller that acts on the time at each step */
	u32 max_depth;
	u32 workers; /* 0 for as many as the load needs */
	enum unwind_choice unwind;
	const char *thread_filter;
	struct naming_options naming;
	const char *labels[MAX_LABELS]; /* KEY=VALUE */
	u32 nr_labels;
	bool full_command;
	const char *command_line; /* for the header */
};
