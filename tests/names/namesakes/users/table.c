// SPDX-License-Identifier: GPL-2.0-or-later
#include "../../../workloads/workload.h"

static FRAME void look_up(void)
{
	spin(1 * MS);
}

FRAME void serve_users(void)
{
	look_up();
}
