/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_PARAMS_H
#define HRS_PARAMS_H

#include <linux/types.h>

/* Module parameters. Only hrs_freq changes after loading. */
extern unsigned int hrs_freq, hrs_max_freq, hrs_ring_kb, hrs_spare_rings, hrs_max_threads,
	hrs_table_mb;

/* Fills in the defaults. Returns false, having logged why, if one is out of range. */
bool hrs_params_check(void);

#endif
