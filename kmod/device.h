/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_DEVICE_H
#define HRS_DEVICE_H

#include <linux/miscdevice.h>

extern struct miscdevice hrs_device;

#endif
