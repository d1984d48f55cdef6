/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/types.h"

/* The bytes that this process may have: the least of the machine's, its cgroup's and ulimit -v. */
u64 memory_cap(void);
