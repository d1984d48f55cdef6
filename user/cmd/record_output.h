/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cmd/record_options.h"
#include "cmd/record_series.h"
#include "continuous/flight.h"
#include "continuous/rotation.h"

/* Where record's samples go: into one file, a rotating series, or a flight recorder's memory. */
struct record_output {
	/* From the options. */
	const char *path, *on_output;
	bool rotates;
	struct rotation_setup rotation_setup;
	struct flight_setup flight_setup; /* with keep_ns for a flight recorder */
	u64 max_bytes;
	const char *labels[MAX_LABELS];
	u32 nr_labels;

	struct session *session;
	struct record_file file;
	struct hook hook;
	struct series series;
	struct rotation *rotation;
	struct flight *flight;
	bool reached_max;
	/* Of what was written in the end. */
	struct account account;
	u64 bytes;
};

/* This group fills a struct record_output. */
extern const struct option_spec record_output_options[];

/* Passes the labels on, and fails for options that don't go together. */
int record_output_check(struct record_output *output, struct session_options *options,
			struct error *err);

/* These follow one another. Starting the session is part of the first. */
int record_output_start(struct record_output *output, struct session *session, struct error *err);
/* Once nothing can keep the recording from beginning: only now is an earlier one moved aside. */
int record_output_publish(struct record_output *output, struct error *err);
/* After each step of the session. */
int record_output_step(struct record_output *output, bool was_signalled, struct error *err);
/* After the session has finished. */
int record_output_finish(struct record_output *output, struct error *err);
/* After it is closed, also when something failed. */
void record_output_free(struct record_output *output);

u64 record_output_bytes(const struct record_output *output);
/* "hrsample.data (612 KiB)", for the caller to free. */
char *record_output_describe(const struct record_output *output);
