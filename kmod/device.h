/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_DEVICE_H
#define HRS_DEVICE_H

int hrs_device_register(void);
void hrs_device_unregister(void);

#endif
