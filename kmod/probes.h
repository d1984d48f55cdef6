/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_PROBES_H
#define HRS_PROBES_H

#include "targets.h"

/* Looks the tracepoints up, once; none is exported. */
int hrs_probes_find(void);
/* Registers the probes that the recording's configuration needs: all of them, or none. */
int hrs_probes_register(struct hrs_targets *targets);
/* No probe of this recording is running afterwards. */
void hrs_probes_unregister(struct hrs_targets *targets);

#endif
