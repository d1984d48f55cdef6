/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "continuous/run.h"
#include "session/options.h"

/* One recording, from opening its source to its last chunk. record, top and calibrate run on this. */
struct session;

/*
 * Checks the options against the source and takes hold of the targets; nothing is sampled yet.
 * The options must outlive the session. *is_usage_error tells a wrong rate from a failure.
 */
struct session *session_open(const struct session_options *options, bool *is_usage_error,
			     struct error *err);
void session_close(struct session *session);

/* Starts sampling, into a descriptor that stays the caller's. */
int session_start(struct session *session, int fd, struct error *err);
/* The same into a sink that is not a file, which must outlive the session. */
int session_start_into(struct session *session, struct sink *sink, struct error *err);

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
/* Flushes now, for a reader that follows the recording. */
int session_flush(struct session *session, struct error *err);
/* Notes that it covered a command from its start to its exit, which diff wants to know. */
void session_mark_whole_run(struct session *session);
/* Waits for the last names, and completes the recording. */
int session_finish(struct session *session, struct error *err);

/* What these point at is valid once it has started, and is as of the latest step. */
const struct run *session_run(const struct session *session);
const struct recording_header *session_header(const struct session *session);
const struct account *session_account(const struct session *session);
u64 session_bytes_written(const struct session *session);
