/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_SWEEP_H
#define HRS_SWEEP_H

#include "waits.h"

/*
 * Reads waits that are still going on: long ones once, so that they show before they end, and at
 * the end of the recording all of them, to close them. It never overfills a ring: it returns
 * false instead, and goes on from there when it is called again. While records are being lost, it
 * takes whatever room there is.
 */
bool hrs_sweep(struct hrs_waits __percpu *all, bool ended, bool is_losing);

#endif
