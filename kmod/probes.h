/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_PROBES_H
#define HRS_PROBES_H

struct hrs_recording;

/* Looks the tracepoints up, once; none is exported. */
int hrs_probes_find(void);

int hrs_probes_register(struct hrs_recording *rec);
/* No probe of this recording is running afterwards. */
void hrs_probes_unregister(struct hrs_recording *rec);

#endif
