/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

/*
 * An offset tells a function only within one build. So where two profiles that are to be compared
 * have different builds of a file, both show all of its nameless code as one frame. Call it before
 * they are finished.
 */
void builds_reconcile(struct profile *first, struct profile *second);
