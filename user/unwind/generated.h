/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "unwind/step.h"

/* Steps out of generated code, which has no rules, and may or may not keep a frame pointer. */
enum step step_in_generated(struct unwinding *unwinding, struct frame *frame,
			    struct unwind_state *state);
