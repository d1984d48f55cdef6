/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

/*
 * Most traces differ from others only by the address at which their innermost function was
 * interrupted. This adds those to one of them, unless the address has other lines or inlined calls.
 * Call it before the traces are named, for a profile of running time without events.
 */
void leaves_merge(struct profile *profile);
