/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

/*
 * The Debian package that installed a file, or NULL. Reading every package's list would take long,
 * so only those with a name like the file's are asked. Release it with free().
 */
char *package_of(const char *path);
