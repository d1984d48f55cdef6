/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "process/mapping.h"
#include "runtimes/runtime.h"

/* The interpreters among the files that processes map. Any thread may use the set. */
struct runtimes;

struct runtimes *runtimes_create(void);
void runtimes_destroy(struct runtimes *runtimes);

/* Whether a mapping's file is named like an interpreter, and so is worth opening before it runs. */
bool runtimes_suspect(const struct mapping *mapping);
/* False unless the mapping holds the loop of an interpreter whose frames can be read. */
bool runtimes_examine(struct runtimes *runtimes, const struct mapping *mapping,
		      struct runtime_instance *instance);

/* What a walk of the instance's interpreter stacks needs to know. */
struct hrs_description runtime_describe(const struct runtime_instance *instance, u32 tid);
/* Finds the instance whose description a walk has used. Its runtime lasts as long as the set. */
bool runtimes_find(struct runtimes *runtimes, const struct hrs_interp_stack *stack,
		   struct runtime_instance *instance);

/* Leaves a warning that a runtime shows native frames only. */
void runtimes_warn(struct runtimes *runtimes, const struct runtime *runtime, const char *why);
/* The next warning, for the caller to free; or NULL. */
char *runtimes_take_warning(struct runtimes *runtimes);

/* How to get names for the code that a program generates, if a language knows; or NULL. */
const char *runtimes_jit_hint(const char *program);
