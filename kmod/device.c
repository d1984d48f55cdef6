// SPDX-License-Identifier: GPL-2.0-only
#include <linux/capability.h>
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "device.h"
#include "params.h"
#include "recording.h"

/* Samples show any process's stack, so a profiler's capability alone is not enough. */
static bool may_record(void)
{
	return capable(CAP_SYS_ADMIN) || (perfmon_capable() && capable(CAP_SYS_PTRACE));
}

static int device_open(struct inode *inode, struct file *file)
{
	struct hrs_recording *rec;

	if (!may_record())
		return -EPERM;
	rec = hrs_recording_create(capable(CAP_SYSLOG) && !security_locked_down(LOCKDOWN_PERF));
	if (!rec)
		return -ENOMEM;
	file->private_data = rec;
	file->f_mode |= FMODE_NOWAIT;
	return stream_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	hrs_recording_destroy(file->private_data);
	return 0;
}

static int get_size(const void __user *arg, u32 *size)
{
	if (get_user(*size, (const u32 __user *)arg))
		return -EFAULT;
	return *size < 2 * sizeof(u32) || *size > PAGE_SIZE ? -EINVAL : 0;
}

/* A shorter argument is filled up with zeroes; a longer one must have zeroes in the excess. */
static int get_argument(void *to, size_t own_size, const void __user *arg)
{
	u32 size;

	return get_size(arg, &size) ?: copy_struct_from_user(to, own_size, arg, size);
}

/* The size at the start of the answer tells the caller how much was filled in. */
static int put_answer(void __user *arg, void *answer, size_t own_size)
{
	u32 size;
	int err = get_size(arg, &size);

	if (err)
		return err;
	size = min_t(u32, size, own_size);
	memcpy(answer, &size, sizeof(size));
	return copy_to_user(arg, answer, size) ? -EFAULT : 0;
}

static int query(const struct hrs_recording *rec, void __user *arg)
{
	struct hrs_features features = {
		.abi_version = HRS_ABI_VERSION,
		.features =
			HRS_FEATURE_WAITS | HRS_FEATURE_ALL_TIME | HRS_FEATURE_SHARED_RINGS |
			(rec->ctx.kernel_stacks ? HRS_FEATURE_KERNEL_STACKS | HRS_FEATURE_SYMBOLS :
						  0),
		.table_format = HRS_TABLE_FORMAT,
		.default_freq = READ_ONCE(hrs_freq),
		.max_freq = hrs_max_freq,
		.ring_bytes = hrs_ring_kb << 10,
		.timer_resolution_ns = hrtimer_resolution,
		.table_bytes = (u64)hrs_table_mb << 20,
		.now_ns = hrs_now(),
	};

	return put_answer(arg, &features, sizeof(features));
}

static int answer_stats(struct hrs_recording *rec, void __user *arg)
{
	struct hrs_stats stats = {};

	hrs_reader_stats(&rec->reader, &stats);
	return put_answer(arg, &stats, sizeof(stats));
}

/* The kernel takes over 100 ms to list all of its symbols, and a profile needs few. */
static int answer_symbol(const struct hrs_recording *rec, void __user *arg)
{
	struct hrs_symbol *symbol;
	int err;

	BUILD_BUG_ON(sizeof(symbol->text) < KSYM_SYMBOL_LEN);
	if (!rec->ctx.kernel_stacks || !capable(CAP_SYSLOG))
		return -EPERM;
	symbol = kmalloc(sizeof(*symbol), GFP_KERNEL);
	if (!symbol)
		return -ENOMEM;
	err = get_argument(symbol, sizeof(*symbol), arg);
	if (!err && symbol->reserved)
		err = -EINVAL;
	if (!err) {
		/* It prints a module's name after its own lookup has ended. */
		rcu_read_lock();
		sprint_symbol(symbol->text, symbol->address);
		rcu_read_unlock();
		err = put_answer(arg, symbol, sizeof(*symbol));
	}
	kfree(symbol);
	return err;
}

static int control(struct hrs_recording *rec, unsigned int command, unsigned long value)
{
	void __user *arg = (void __user *)value;
	union {
		struct hrs_config config;
		struct hrs_target target;
		struct hrs_table_upload upload;
		struct hrs_map_request map;
		struct hrs_description description;
	} in;

	/* Pairs with hrs_recording_configure(), for the commands that take the other lock. */
	if ((smp_load_acquire(&rec->ctx.phase) == HRS_OPENED) != (command == HRS_IOC_CONFIGURE))
		return -EBADFD;

	switch (command) {
	case HRS_IOC_CONFIGURE:
		return get_argument(&in, sizeof(in.config), arg) ?:
			       hrs_recording_configure(rec, &in.config);
	case HRS_IOC_ADD_TARGET:
		return get_argument(&in, sizeof(in.target), arg) ?:
			       hrs_targets_add(&rec->targets, &in.target);
	case HRS_IOC_START:
		return hrs_recording_start(rec);
	case HRS_IOC_STOP:
		return hrs_recording_stop(rec);
	case HRS_IOC_STATS:
		return answer_stats(rec, arg);
	case HRS_IOC_ADD_TABLE:
		return get_argument(&in, sizeof(in.upload), arg) ?:
			       hrs_tables_add(&rec->spaces.tables, &in.upload);
	case HRS_IOC_DROP_TABLE:
		return hrs_address_spaces_drop_table(&rec->spaces, value);
	case HRS_IOC_MAP:
		return get_argument(&in, sizeof(in.map), arg) ?:
			       hrs_address_spaces_map(&rec->spaces, &rec->ctx, &in.map);
	case HRS_IOC_DESCRIBE:
		return get_argument(&in, sizeof(in.description), arg) ?:
			       hrs_describe_interpreter(&rec->spaces, &rec->ctx, &in.description);
	case HRS_IOC_STRETCH:
		if (value > HRS_MAX_PERIOD_NS)
			return -EINVAL;
		WRITE_ONCE(rec->ctx.min_period_ns, value);
		return 0;
	default:
		return -ENOTTY;
	}
}

static struct mutex *lock_for(struct hrs_recording *rec, unsigned int command)
{
	switch (command) {
	case HRS_IOC_ADD_TABLE:
	case HRS_IOC_DROP_TABLE:
	case HRS_IOC_MAP:
	case HRS_IOC_DESCRIBE:
		return &rec->spaces.lock;
	default:
		return &rec->lock;
	}
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long value)
{
	struct hrs_recording *rec = file->private_data;
	struct mutex *lock = lock_for(rec, command);
	int result;

	if (command == HRS_IOC_QUERY)
		return query(rec, (void __user *)value);
	if (command == HRS_IOC_SYMBOL)
		return answer_symbol(rec, (void __user *)value);
	if (command == HRS_IOC_FLUSH) {
		hrs_wakeup_flush(&rec->ctx.wakeup);
		return 0;
	}
	if (command < HRS_IOC_QUERY || command > HRS_IOC_FLUSH)
		return -ENOTTY;
	/* Whoever is handed the descriptor may read the recording and end it, but not shape it. */
	if (command != HRS_IOC_STATS && command != HRS_IOC_STOP && !may_record())
		return -EPERM;
	if (mutex_lock_killable(lock))
		return -EINTR;
	result = control(rec, command, value);
	mutex_unlock(lock);
	return result;
}

static ssize_t device_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct hrs_recording *rec = iocb->ki_filp->private_data;

	return hrs_reader_read(
		&rec->reader, to,
		!(iocb->ki_flags & IOCB_NOWAIT || iocb->ki_filp->f_flags & O_NONBLOCK));
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct hrs_recording *rec = file->private_data;

	poll_wait(file, &rec->ctx.wakeup.waiters, table);
	return hrs_reader_is_ready(&rec->reader) ? EPOLLIN | EPOLLRDNORM : 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.read_iter = device_read,
	.poll = device_poll,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

struct miscdevice hrs_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &device_operations,
	.mode = 0600,
};
