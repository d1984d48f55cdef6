// SPDX-License-Identifier: GPL-2.0-only
#define HRS_WALK_PAGED
#include "walk.c" // NOLINT(bugprone-suspicious-include)
