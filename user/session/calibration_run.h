/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "session/session.h"

/* A short recording that is thrown away, to measure what a rate gives and costs. */

/* A process of our own that computes for ever, under a stack of ordinary depth. */
struct busy_loop {
	pid_t pid;
	_Atomic u64 *rounds; /* shared with it */
};

int busy_loop_start(struct busy_loop *loop, struct error *err);
void busy_loop_stop(struct busy_loop *loop);
/* Measures its rounds a second, without sampling. */
double busy_loop_speed(const struct busy_loop *loop, u64 length_ns);

struct calibration_result {
	double achieved_hz; /* samples a second of the target's CPU time */
	double samples_per_second; /* of the time of day */
	double cpus; /* that the target kept busy */
	double cost; /* the time of the module and the recorder, over the target's */
	double speed; /* of the loop, if there is one */
	u64 lost;
};

/* Start-up is left out: it measures once tables are in place. The loop may be NULL. */
int calibration_run(const struct session_options *options, const struct busy_loop *loop,
		    u64 length_ns, struct calibration_result *measured, struct error *err);
