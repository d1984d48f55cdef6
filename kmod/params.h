/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_PARAMS_H
#define HRS_PARAMS_H

/* Module parameters. Only hrs_freq changes after loading. */
extern unsigned int hrs_freq;
extern unsigned int hrs_max_freq;
extern unsigned int hrs_ring_kb;
extern unsigned int hrs_max_threads;
extern unsigned int hrs_table_mb;

#endif
