/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/*
 * Where a recorded source file is now, or NULL. In a folder, which may be NULL, it tries ever
 * shorter ends of the path. To be freed.
 */
char *source_file_find(const char *source, const char *folder);
bool source_file_is_newer(FILE *file, const struct profile *profile);
/* A line as it was read, made clean, without its end and with spaces for its tabs. To be freed. */
char *source_line_clean(const char *text);
