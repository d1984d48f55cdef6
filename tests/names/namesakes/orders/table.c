// SPDX-License-Identifier: GPL-2.0-or-later
#include "../../../workloads/workload.h"

static FRAME void look_up(void)
{
	spin(9 * MS);
}

FRAME void serve_orders(void)
{
	look_up();
}
