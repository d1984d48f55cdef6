/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

/* A label and a suffix as one frame of a folded stack, which has no escapes. To be freed. */
char *folded_name(const char *label, const char *suffix);
