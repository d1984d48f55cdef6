/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

/* The module's sampling grid, compiled for the host. */
#include "base/types.h"

#include "../../kmod/grid.h"
