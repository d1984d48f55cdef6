// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps the 9p devices out of a suspend. Their driver can't resume, and a guest has all its
 * files from it. Under pm_test no device loses power, so they need not know.
 */
#include <linux/module.h>
#include <linux/pci.h>

#define DEVICE_ID_9P 0x1009

static int __init awake_init(void)
{
	struct pci_dev *device = NULL;

	while ((device = pci_get_device(PCI_VENDOR_ID_REDHAT_QUMRANET, DEVICE_ID_9P, device)))
		dev_pm_syscore_device(&device->dev, true);
	return 0;
}
module_init(awake_init);

MODULE_DESCRIPTION("Keeps a test guest's 9p devices out of a suspend");
MODULE_LICENSE("GPL");
