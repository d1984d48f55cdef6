/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <sched.h>

#include "process/procfs.h"
#include "recording/writer.h"
#include "symbols/options.h"

/* One recording, from opening the device to its last chunk. record and top both run on this. */
struct session;

enum target_kind {
	TARGET_NONE,
	TARGET_PROCESSES,
	TARGET_THREADS,
	TARGET_COMMAND, /* ids holds a child that has yet to exec */
	TARGET_SYSTEM,
	TARGET_USER_THREADS,
	TARGET_KERNEL_THREADS,
	TARGET_CGROUP,
};

enum unwind_choice {
	UNWIND_AUTO,
	UNWIND_COPY,
	UNWIND_CHECK,
};

#define MAX_CPUS 8192
#define DEFAULT_MAX_DEPTH 2048

struct session_options {
	enum target_kind target;
	struct pid_list ids;
	const char *cgroup; /* as it was typed */
	const char *command_name; /* for TARGET_COMMAND */
	bool no_inherit;
	bool has_cpus;
	u64 cpus[MAX_CPUS / 64];

	enum mode mode;
	double hz; /* 0 for the module's */
	bool no_jitter;
	double max_overhead; /* in percent; 0 for no limit */
	bool reads_often; /* for a caller that acts on the time at each step */
	u32 max_depth;
	enum unwind_choice unwind;
	const char *thread_filter;
	struct naming_options naming;
	const char *labels[MAX_LABELS]; /* KEY=VALUE */
	u32 nr_labels;
	const char *command_line; /* for the header */
};

/*
 * Checks the options against the module and takes hold of the targets; nothing is sampled yet.
 * The options must outlive the session. *is_usage_error tells a wrong rate from a failure.
 */
struct session *session_open(const struct session_options *options, bool *is_usage_error,
			     struct error *err);
void session_close(struct session *session);

/* Starts sampling, into a descriptor that stays the caller's. */
int session_start(struct session *session, int fd, struct error *err);
/* The same into a relay, which must outlive the session. */
int session_start_relayed(struct session *session, const struct relay *relay, struct error *err);

/*
 * Handles what has arrived, waiting up to 0.3 s, or a second while the targets are idle, and
 * flushes the recording when that is due. Returns 1 while there is more, and 0 once the session
 * was stopped, or its last target has gone, and every sample is handled.
 */
int session_step(struct session *session, struct error *err);
/*
 * If the latest step ended with all samples up to some time handled, and none after it: that time,
 * by monotonic_ns(). Otherwise 0. Such steps come however far behind the recorder is.
 */
u64 session_horizon_ns(const struct session *session);
/* Any thread may call these two. The second ends a step's wait. */
void session_stop(struct session *session);
void session_hurry(struct session *session);
/* The second says whether all frames from before the first have their names. */
u64 session_mark_names(struct session *session);
bool session_has_names(struct session *session, u64 mark);
/* Flushes now, for a reader that follows the recording. */
int session_flush(struct session *session, struct error *err);
/* Notes that it covered a command from its start to its exit, which diff wants to know. */
void session_mark_whole_run(struct session *session);
/* Waits for the last names, and completes the recording. */
int session_finish(struct session *session, struct error *err);

/* These are valid once it has started. The account is as of the latest flush. */
const struct recording_header *session_header(const struct session *session);
const struct account *session_account(const struct session *session);
/* The same, brought up to date. */
const struct account *session_current_account(struct session *session);
/* Its start, since 1970, by the clock as it is set now. */
u64 session_start_by_todays_clock(const struct session *session);
u64 session_bytes_written(const struct session *session);
