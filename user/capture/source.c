// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/source.h"

#include "capture/module/source.h"

struct source *source_open(struct error *err)
{
	return module_source_open(err);
}
