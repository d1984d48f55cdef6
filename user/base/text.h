/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/types.h"

/*
 * Returns a copy, to be freed, that is valid UTF-8 and that no terminal or parser takes for
 * anything but text: other bytes, and characters that control, are spelt out as \n or \x1b.
 */
char *text_clean(const char *text);

/* These take clean text, and count a terminal's columns. */
size_t text_width(const char *text);
/* Returns a copy, to be freed, with ".." in place of its middle if it is too wide. */
char *text_fit(const char *text, size_t width);

/* What follows the last slash. */
const char *text_basename(const char *path);
