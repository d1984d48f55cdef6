/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cmd/record_child.h"
#include "session/session.h"

/* What ends a recording from outside: a signal, its duration, or the exit of its command. */

/* Call it after the child is forked. From now on no signal that can be caught ends the program. */
int endings_catch(const struct child *child, struct error *err);
/* The session is stopped at any of these, also one that has come already. NULL takes it back. */
void endings_stop_session(struct session *session, u64 duration_ns);
/* From now on, a further Ctrl-C or the like makes downloads give up. */
void endings_begin_finishing(void);
/* Reaps it, and returns its exit status as a shell gives it. */
int endings_wait_for_child(struct child *child);
/* Whether the duration ran out, or a signal came. */
bool endings_cut_short(void);
/* Whether a signal has asked for the end. */
bool endings_interrupted(void);

/* True once for a SIGUSR2 that came before this time, so that the output covers all up to then. */
bool signals_take_output_request(u64 horizon_ns);

/* Keeps our own files off descriptors 0 to 2, where messages would land in them. */
void reserve_standard_descriptors(void);
