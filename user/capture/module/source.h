/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/source.h"

/* Samples from the kernel module, which is loaded first if it is installed and we are root. */
struct source *module_source_open(struct error *err);
