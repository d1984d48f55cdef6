/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/types.h"

/*
 * A function that can fail takes a struct error last, and returns -1 or NULL after filling it
 * with one line that gives the cause and the remedy. Only cmd/ prints it.
 */
struct error {
	char text[768];
};

/* Returns -1, so that "return fail(err, ...)" reads well. %m is errno's text. */
int fail(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Replaces control characters, which a target's names may hold. */
void make_printable(char *text);

/* For a command that does its work a second time. */
extern _Atomic bool notices_are_muted;

/* One line on standard error after "hrsample: ", with control characters made harmless. */
void notice(const char *format, ...) PRINTF_LIKE(1, 2);
