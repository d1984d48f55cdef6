// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "device.h"
#include "params.h"
#include "probes.h"

static int __init hrsampler_init(void)
{
	int err = hrs_params_check() ? hrs_probes_find() : -EINVAL;

	err = err ?: hrs_hotplug_register();
	if (err)
		return err;
	err = misc_register(&hrs_device);
	if (err)
		hrs_hotplug_unregister();
	return err;
}

static void __exit hrsampler_exit(void)
{
	misc_deregister(&hrs_device);
	hrs_hotplug_unregister();
	hrs_address_spaces_wait_until_freed();
}

module_init(hrsampler_init);
module_exit(hrsampler_exit);
MODULE_DESCRIPTION("Samples user and kernel stacks at any rate");
MODULE_LICENSE("GPL");
