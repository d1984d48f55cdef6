/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/types.h"

/*
 * The recorder's command line, as a recording keeps it. A command's arguments may hold secrets, so
 * of a command only the program's name and its script's are kept, and "..." stands for the rest.
 * The caller frees the results.
 */

/* The words begin with "record". The command is those from first_of_command on. */
char *command_line_make(char *const *words, size_t count, size_t first_of_command, bool whole);
/* The same from a whole line, as format 1 has it. */
char *command_line_shorten(const char *line);
/*
 * By the same rule, from what /proc has for a process, with a zero after that. A title that it gave
 * itself is kept up to its first word that may be an argument. It may change the line, and return NULL.
 */
char *command_line_title(char *line, size_t size, bool whole);
