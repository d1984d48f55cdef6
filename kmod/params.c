// SPDX-License-Identifier: GPL-2.0-only
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/log2.h>
#include <linux/module.h>

#include "params.h"
#include "ring.h"

#define DEFAULT_FREQ 4000
#define HIGHEST_FREQ 1000000

/* 0 until it is given, or until the module starts. */
unsigned int hrs_freq;
unsigned int hrs_max_freq = 100000;
unsigned int hrs_ring_kb = 4096;
unsigned int hrs_spare_rings = 4;
unsigned int hrs_max_threads = 32768;
unsigned int hrs_table_mb = 64;

/* Parameters come in any order, so freq meets max_freq only once all are in. */
static bool all_given;

static bool is_within(const char *name, unsigned int value, unsigned int low, unsigned int high)
{
	if (value >= low && value <= high)
		return true;
	pr_err("%s=%u is out of range: give %u to %u\n", name, value, low, high);
	return false;
}

static bool freq_is_valid(unsigned int freq, unsigned int highest)
{
	if (freq && freq <= highest)
		return true;
	pr_err("freq=%u is out of range: give 1 to max_freq, which is %u\n", freq, hrs_max_freq);
	return false;
}

static int set_freq(const char *text, const struct kernel_param *param)
{
	unsigned int freq;

	if (kstrtouint(text, 10, &freq)) {
		pr_err("freq is not a number: give whole Hz, as in freq=%u\n", DEFAULT_FREQ);
		return -EINVAL;
	}
	if (!freq_is_valid(freq, all_given ? hrs_max_freq : UINT_MAX))
		return -EINVAL;
	WRITE_ONCE(hrs_freq, freq);
	return 0;
}

static const struct kernel_param_ops freq_ops = { .set = set_freq, .get = param_get_uint };

module_param_cb(freq, &freq_ops, &hrs_freq, 0644);
MODULE_PARM_DESC(freq, "Default sampling rate in Hz (4000)");
module_param_named(max_freq, hrs_max_freq, uint, 0444);
MODULE_PARM_DESC(max_freq, "Highest rate that a recording may ask for, in Hz (100000)");
module_param_named(ring_kb, hrs_ring_kb, uint, 0444);
MODULE_PARM_DESC(ring_kb, "Size of a ring in KiB, rounded up to a power of two (4096)");
module_param_named(spare_rings, hrs_spare_rings, uint, 0444);
MODULE_PARM_DESC(spare_rings, "Rings beyond two for each thread, up to one for each CPU (4)");
module_param_named(max_threads, hrs_max_threads, uint, 0444);
MODULE_PARM_DESC(max_threads, "Threads that one recording can follow at a time (32768)");
module_param_named(table_mb, hrs_table_mb, uint, 0444);
MODULE_PARM_DESC(table_mb, "Cap on one recording's unwind tables, in MiB (64)");

bool __init hrs_params_check(void)
{
	bool valid;

	kernel_param_lock(THIS_MODULE);
	if (!hrs_freq)
		hrs_freq = min_t(unsigned int, DEFAULT_FREQ, hrs_max_freq);
	valid = is_within("max_freq", hrs_max_freq, 1, HIGHEST_FREQ) &&
		freq_is_valid(hrs_freq, hrs_max_freq) &&
		is_within("ring_kb", hrs_ring_kb, HRS_MIN_RING_BYTES >> 10, 1 << 18) &&
		is_within("spare_rings", hrs_spare_rings, 0, 8192) &&
		is_within("max_threads", hrs_max_threads, 1, 1 << 20) &&
		is_within("table_mb", hrs_table_mb, 0, 1024);
	if (valid)
		hrs_ring_kb = roundup_pow_of_two(hrs_ring_kb);
	all_given = true;
	kernel_param_unlock(THIS_MODULE);
	return valid;
}
