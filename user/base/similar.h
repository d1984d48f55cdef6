/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/types.h"

#define SIMILAR_MAX 5

/* The names that are nearest to one that was not found. Set typed, and leave the rest zero. */
struct similar {
	const char *typed;
	const char *names[SIMILAR_MAX]; /* nearest first */
	u32 distances[SIMILAR_MAX];
	u32 count;
	char text[400];
};

/* The name is not copied. Of equally near ones, the first offered stay. */
void similar_offer(struct similar *similar, const char *name);
/* "a, b or c", or NULL if none is near. */
const char *similar_list(struct similar *similar);
