/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

/* Fills profile->tasks from the traces, and finds the idle ones. */
void tasks_build(struct profile *profile);
