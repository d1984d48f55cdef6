// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/module/device.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory_cap.h"
#include "base/units.h"
#include "capture/module/loader.h"

#define SMALLEST_RING (256U << 10)
/* With many CPUs the rings are smaller, but none under 1 MiB for that reason alone. */
#define ALL_RINGS (128UL << 20)
#define SMALLEST_SHARED_RING (1U << 20)

static int explain_open(struct error *err)
{
	if (errno == ENOENT && module_is_loaded())
		return fail(err, "the module is loaded but " HRS_DEVICE_PATH " is missing here; "
				 "record from the host, or pass the device into this container");
	if (errno == ENOENT || errno == ENODEV || errno == ENXIO)
		return fail(err,
			    "the hrsampler module is not loaded; run sudo insmod hrsampler.ko, "
			    "or sudo hrsample doctor if that fails");
	if ((errno == EACCES || errno == EPERM) && geteuid())
		return fail(err, "recording with the module needs root; run it with sudo");
	if (errno == EACCES || errno == EPERM)
		return fail(err,
			    "recording needs CAP_SYS_ADMIN on the host, which this root lacks; "
			    "run it with sudo outside the container");
	return fail(err, "cannot open " HRS_DEVICE_PATH ": %m; see dmesg");
}

int device_open(struct device *device, bool *is_absent, struct error *err)
{
	struct hrs_features *features = &device->features;
	u64 before;

	module_load();
	device->fd = open(HRS_DEVICE_PATH, O_RDONLY | O_CLOEXEC);
	*is_absent = device->fd < 0;
	if (*is_absent)
		return explain_open(err);
	*features = (struct hrs_features){ .size = sizeof(*features) };
	before = monotonic_ns();
	if (ioctl(device->fd, HRS_IOC_QUERY, features) ||
	    features->abi_version != HRS_ABI_VERSION) {
		device_close(device);
		return fail(
			err,
			"the loaded module has ABI %u and this hrsample needs ABI %u; "
			"run rmmod hrsampler, then insmod the hrsampler.ko that was built with it",
			features->abi_version, HRS_ABI_VERSION);
	}
	if (!(features->features & HRS_FEATURE_ALL_TIME)) {
		device_close(device);
		return fail(
			err,
			"the loaded module is older than this hrsample, and would drop time; "
			"run rmmod hrsampler, then insmod the hrsampler.ko that was built with it");
	}
	if (features->now_ns + NS_PER_MS < before || features->now_ns > monotonic_ns() + NS_PER_MS)
		monotonic_shift_ns += features->now_ns - before;
	return 0;
}

void device_close(struct device *device)
{
	if (device->fd >= 0)
		close(device->fd);
	device->fd = -1;
}

int device_configure(struct device *device, struct hrs_config *config, struct error *err)
{
	u64 cpus = sysconf(_SC_NPROCESSORS_ONLN), memory = memory_cap();
	u32 wanted = device->features.ring_bytes;

	while (wanted > SMALLEST_SHARED_RING && wanted * cpus > ALL_RINGS)
		wanted /= 2;
	config->size = sizeof(*config);
	if (device->features.features & HRS_FEATURE_SHARED_RINGS)
		config->flags |= HRS_CONFIG_SHARED_RINGS;
	config->ring_bytes = wanted;
	/* Rings that are made later must leave room for the recorder too. */
	while (config->ring_bytes > SMALLEST_RING && config->ring_bytes * cpus > memory / 2)
		config->ring_bytes /= 2;
	for (; ioctl(device->fd, HRS_IOC_CONFIGURE, config); config->ring_bytes /= 2) {
		if (errno == EBADF && config->scope == HRS_SCOPE_CGROUP)
			return fail(
				err,
				"that is no cgroup of version 2; name one under the cgroup2 mount");
		if (errno == ENODEV)
			return fail(err, "none of the CPUs given with -C exists; lscpu lists them");
		if (errno != ENOMEM)
			return fail(err, "the module refused the recording: %m; see dmesg");
		if (config->ring_bytes <= SMALLEST_RING)
			return fail(
				err,
				"there is no memory for the rings; free some, or choose fewer CPUs with -C");
	}
	if (config->ring_bytes != wanted)
		notice("memory is short, so each ring has %s in place of %s",
		       format_size(config->ring_bytes).text, format_size(wanted).text);
	return 0;
}

int device_add_target(struct device *device, u32 id, u32 flags, struct error *err)
{
	struct hrs_target target = { .size = sizeof(target), .flags = flags, .id = id };

	if (!ioctl(device->fd, HRS_IOC_ADD_TARGET, &target))
		return 0;
	if (errno == ESRCH)
		return fail(err, "%s %u has exited; check it with ps", flags ? "PID" : "thread",
			    id);
	return fail(err, "cannot follow %u: %m; see dmesg", id);
}

int device_start(struct device *device, struct error *err)
{
	return ioctl(device->fd, HRS_IOC_START, 0) ?
		       fail(err, "cannot start sampling: %m; see dmesg") :
		       0;
}

void device_stop(const struct device *device)
{
	ioctl(device->fd, HRS_IOC_STOP, 0);
}

void device_flush(const struct device *device)
{
	ioctl(device->fd, HRS_IOC_FLUSH, 0);
}

void device_stats(const struct device *device, struct hrs_stats *stats)
{
	*stats = (struct hrs_stats){ .size = sizeof(*stats) };
	ioctl(device->fd, HRS_IOC_STATS, stats);
}

void device_throttle(const struct device *device, u64 shortest_period_ns)
{
	ioctl(device->fd, HRS_IOC_STRETCH,
	      (unsigned long)min_u64(shortest_period_ns, HRS_MAX_PERIOD_NS));
}

static bool ask_for_symbol(int fd, u64 address, char answer[KERNEL_ANSWER_SIZE])
{
	struct hrs_symbol symbol = { .size = sizeof(symbol), .address = address };

	if (ioctl(fd, HRS_IOC_SYMBOL, &symbol))
		return false;
	*stpncpy(answer, symbol.text, min_u64(KERNEL_ANSWER_SIZE, sizeof(symbol.text)) - 1) = '\0';
	return true;
}

void device_name_kernel(const struct device *device, struct running_kernel *kernel)
{
	int fd = device->features.features & HRS_FEATURE_SYMBOLS ?
			 fcntl(device->fd, F_DUPFD_CLOEXEC, 0) :
			 -1;

	if (fd >= 0)
		running_kernel_ask_by(kernel, (struct kernel_asker){ ask_for_symbol, fd });
}
