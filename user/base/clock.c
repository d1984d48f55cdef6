// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/clock.h"

_Atomic u64 monotonic_shift_ns;
