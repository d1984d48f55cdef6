/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/source.h"

/* Samples from the kernel module, which is loaded first if it is installed and we are root. */
/* *is_absent tells a module that is not there for this user from one that is of no use. */
struct source *module_source_open(bool *is_absent, struct error *err);
