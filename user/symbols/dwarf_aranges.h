/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "symbols/ranges.h"

/* Where units' code lies, by .debug_aranges. That spares libdw each unit's abbreviations. */
struct aranges {
	struct cursor section;
	struct map set_of; /* from a unit's offset to that of its set, plus 1 */
};

void aranges_init(struct aranges *aranges, struct cursor section);
void aranges_deinit(struct aranges *aranges);

/* Adds a unit's ranges. False if the section does not list that unit soundly. */
bool aranges_add(struct aranges *aranges, u64 unit_offset, u32 value, struct ranges *ranges);
