/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/types.h"

bool is_mangled_d(const char *symbol);
/* With its parameters. NULL if it is not valid, or would take too much. Release it with free(). */
char *demangle_d(const char *symbol, size_t max_length);
/* Turns "app.Box!(int).fill(char) const" into "app.Box!(int).fill". */
void drop_d_parameters(char *name);
