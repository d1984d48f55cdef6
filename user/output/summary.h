/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "output/json_writer.h"
#include "output/destination.h"
#include "profile/cautions.h"

/* The parts that several formats share. Returned strings are clean, and are to be freed. */

/* "CPU time of PID 1234 (redis-server, 5 threads)" */
char *summary_title(const struct profile *profile);
/* "10.00 s from 2026-03-01T03:10:07Z on web-3" */
char *summary_occasion(const struct profile *profile);
char *summary_account(const struct profile *profile);
/* What the filters left, or NULL if that is all. */
char *summary_selection(const struct profile *profile);

/* The title, the account and the cautions. */
void print_opening(struct destination *dest, const struct profile *profile,
		   const struct cautions *cautions);
/* "  30.0%   0.9": the share, and its error. */
void print_share(struct destination *dest, const struct tally *part, const struct tally *whole);
/* At most so many of them, if that is not 0. */
void print_threads(struct destination *dest, const struct profile *profile, size_t limit);
/* Where waits of the threads that did work, or of the idle ones, stood. */
void print_waits(struct destination *dest, const struct profile *profile, bool idle, u64 whole_ns,
		 size_t limit);
/* The idle threads, and the files that lacked names. */
void print_closing(struct destination *dest, const struct profile *profile,
		   const struct cautions *cautions);
enum style style_of_kind(enum symbol_kind kind);

/* Members of the object that is open: the header, the account, and "threads". */
void json_recording(struct json *json, const struct profile *profile);
void json_threads(struct json *json, const struct profile *profile);

/* In hexadecimal; "" if it has none. */
struct build_id_text {
	char text[2 * BUILD_ID_MAX + 1];
};

struct build_id_text format_build_id(const struct dso *dso);
