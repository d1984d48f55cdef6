/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cmd/record_child.h"
#include "pipeline/session.h"

/* What ends a recording from outside: a signal, its duration, or the exit of its command. */

/* Call it after the child is forked. From now on these signals no longer end the program. */
void endings_catch(const struct child *child);
/* The session is stopped at any of these, also one that has come already. NULL takes it back. */
void endings_stop_session(struct session *session, u64 duration_ns);
/* Until it is undone, a further Ctrl-C or SIGTERM stays pending, which makes downloads give up. */
void endings_hold(bool hold);
/* Whether the duration ran out, or a signal came. */
bool endings_cut_short(void);
/* Whether a signal has asked for the end. */
bool endings_interrupted(void);

/* Whether SIGUSR2 has come since the last call. */
bool signals_take_output_request(void);

/* Keeps our own files off descriptors 0 to 2, where messages would land in them. */
void reserve_standard_descriptors(void);
