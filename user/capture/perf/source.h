/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/source.h"

/* The source that needs no module. See docs/perf-events.md. */
struct source *perf_source_open(struct error *err);
