/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The interface of /dev/hrsampler. docs/device.md gives the order of calls and the errors.
 *
 * Every argument begins with its own size, and every record and section with its size and type.
 * Structures grow only at the end. Reserved fields are zero. Times are nanoseconds on the kernel's
 * CLOCK_MONOTONIC, and ids are those of the opener's PID namespace.
 */
#ifndef HRSAMPLER_DEVICE_H
#define HRSAMPLER_DEVICE_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define HRS_DEVICE_PATH "/dev/hrsampler"
#define HRS_ABI_VERSION 1

#define HRS_IOC_MAGIC 0xb9
#define HRS_IOC_QUERY _IO(HRS_IOC_MAGIC, 0xe0) /* struct hrs_features */
#define HRS_IOC_CONFIGURE _IO(HRS_IOC_MAGIC, 0xe1) /* struct hrs_config */
#define HRS_IOC_ADD_TARGET _IO(HRS_IOC_MAGIC, 0xe2) /* struct hrs_target */
#define HRS_IOC_START _IO(HRS_IOC_MAGIC, 0xe3)
#define HRS_IOC_STOP _IO(HRS_IOC_MAGIC, 0xe4)
#define HRS_IOC_STATS _IO(HRS_IOC_MAGIC, 0xe5) /* struct hrs_stats */
#define HRS_IOC_ADD_TABLE _IO(HRS_IOC_MAGIC, 0xe6) /* struct hrs_table_upload; returns an id */
#define HRS_IOC_DROP_TABLE _IO(HRS_IOC_MAGIC, 0xe7) /* the id itself */
#define HRS_IOC_MAP _IO(HRS_IOC_MAGIC, 0xe8) /* struct hrs_map_request */
#define HRS_IOC_STRETCH _IO(HRS_IOC_MAGIC, 0xe9) /* the shortest period to use, in ns, itself */
#define HRS_IOC_DESCRIBE _IO(HRS_IOC_MAGIC, 0xea) /* struct hrs_description, in interpreter.h */
#define HRS_IOC_SYMBOL _IO(HRS_IOC_MAGIC, 0xee) /* struct hrs_symbol */
#define HRS_IOC_FLUSH _IO(HRS_IOC_MAGIC, 0xef) /* makes what is in the rings readable now */

#define HRS_MAX_PERIOD_NS 1000000000U
#define HRS_MAX_USER_DEPTH 8192
#define HRS_MAX_KERNEL_DEPTH 128
#define HRS_MAX_COPY_BYTES (256U << 10)
/* No record is larger, so a buffer of this size always makes progress. */
#define HRS_MAX_RECORD_SIZE (512U << 10)

#define HRS_FEATURE_KERNEL_STACKS (1U << 0) /* this opener may see kernel addresses */
#define HRS_FEATURE_WAITS (1U << 1)
#define HRS_FEATURE_ALL_TIME (1U << 2) /* missed and lost time come in the records too */
#define HRS_FEATURE_SYMBOLS (1U << 3) /* this opener may use HRS_IOC_SYMBOL */
#define HRS_FEATURE_SHARED_RINGS (1U << 4)

struct hrs_features {
	__u32 size;
	__u32 abi_version;
	__u32 features;
	__u32 table_format; /* HRS_TABLE_FORMAT, which may change in any release */
	__u32 default_freq;
	__u32 max_freq;
	__u32 ring_bytes;
	__u32 timer_resolution_ns;
	__u64 table_bytes; /* the cap on one recording's tables */
	__u64 now_ns; /* for a caller whose time namespace shifts its own clock */
};

struct hrs_symbol {
	__u32 size;
	__u32 reserved;
	__u64 address; /* in the kernel or a module */
	char text[1024]; /* the answer: "NAME+OFFSET/SIZE [MODULE]", or the address again */
};

enum hrs_scope {
	HRS_SCOPE_TARGETS, /* what HRS_IOC_ADD_TARGET names */
	HRS_SCOPE_ALL,
	HRS_SCOPE_USER_THREADS,
	HRS_SCOPE_KERNEL_THREADS,
	HRS_SCOPE_CGROUP,
};

#define HRS_CONFIG_RUNNING (1U << 0) /* sample threads that are on a CPU */
#define HRS_CONFIG_WAITING (1U << 1) /* sample threads that are not */
#define HRS_CONFIG_NO_JITTER (1U << 2)
#define HRS_CONFIG_ALWAYS_COPY (1U << 3) /* also after a walk that succeeded, to check it */
#define HRS_CONFIG_SHARED_RINGS (1U << 4) /* saves memory; a CPU's records come in no order */

struct hrs_config {
	__u32 size;
	__u32 flags;
	__u32 scope;
	__s32 cgroup_fd; /* a cgroup v2 directory, for HRS_SCOPE_CGROUP */
	__u32 period_ns;
	__u32 max_depth; /* of a user stack */
	__u32 ring_bytes; /* a power of two up to the module's; 0 for the module's */
	__u32 flush_ms; /* 10 to 10000: how often all becomes readable; a second while idle */
	__u64 cpu_mask; /* the address of a bit for each CPU to sample; 0 for all */
	__u32 cpu_mask_bytes;
	__u32 reserved;
};

#define HRS_TARGET_THREADS (1U << 0) /* every thread of its process, old and new */
#define HRS_TARGET_CHILDREN (1U << 1) /* and all descendants, old and new */
#define HRS_TARGET_FROM_EXEC (1U << 2) /* from its next exec on; one such target at most */

struct hrs_target {
	__u32 size;
	__u32 flags;
	__u32 id; /* of a thread or process */
	__u32 reserved;
};

struct hrs_stats {
	__u32 size;
	__u32 threads; /* targets alive now, for HRS_SCOPE_TARGETS or HRS_CONFIG_WAITING */
	__u64 start_ns; /* 0 before the start */
	__u64 end_ns; /* now, until it is stopped */
	__u64 cpu_ns; /* for which targets ran */
	__u64 cost_ns; /* in handlers and arming timers, plus estimates for interrupts and probes */
	__u64 longest_ns; /* in one handler, or with interrupts off */
	__u64 samples; /* records put in the rings */
	__u64 lost; /* records for which a ring had no room */
	__u64 lost_ns;
	__u64 missed; /* periods in which the timer could not fire */
	__u64 missed_ns;
	__u64 stretched; /* samples taken at a longer period than the one configured */
	__u64 hidden; /* samples of threads that have no id in the opener's namespace */
	__u64 threads_left_out; /* the table of threads was full */
	__u64 left_out_ns; /* from when each was left out until end_ns */
	__u64 table_bytes;
	__u64 hidden_ns; /* the running time of the hidden samples */
	__u64 switch_cost_ns; /* the part of cost_ns that follows the switches, whatever the rate */
	__u64 grid_seed; /* from which the sampling instants follow */
};

struct hrs_table_upload {
	__u32 size;
	__u32 format;
	__u64 rows; /* the address of an array of struct hrs_row */
	__u32 nr_rows;
	__u32 reserved;
};

enum hrs_map_kind {
	HRS_MAP_FILE,
	HRS_MAP_VDSO,
	HRS_MAP_GENERATED, /* anonymous memory: it has no table and follows frame pointers */
};

/* Lets the walk pass through the target's mapping that holds an address, until it is unmapped. */
struct hrs_map_request {
	__u32 size;
	__u32 kind;
	__u32 tid;
	__u32 table;
	__u64 address;
	__u64 offset; /* where in the file or the vdso that address must be */
	__u64 own_address; /* where the caller has mapped the same file */
};

enum hrs_record_type {
	HRS_RECORD_SAMPLE = 1, /* struct hrs_sample, or by its fixed_size hrs_late_sample */
	HRS_RECORD_WAIT, /* struct hrs_wait */
	HRS_RECORD_DRAINED, /* struct hrs_drained */
	HRS_RECORD_LOST, /* struct hrs_lost */
};

struct hrs_record {
	__u32 size; /* with all that follows; a multiple of 8 */
	__u16 type;
	__u16 fixed_size; /* of the structure that the type names */
};

/*
 * Ends a read, once all that was in the rings at this time has been read. It comes even to a reader
 * that never empties them. A struct hrs_stats as of that time follows the fixed part.
 */
struct hrs_drained {
	struct hrs_record record;
	__u64 time_ns;
	__u32 threads; /* as in struct hrs_stats */
	__u32 cpu_starts; /* rises whenever a CPU comes online, which ends perf's events on it */
};

/* Time whose records a full ring dropped. The ids are 0 where many threads share one of these. */
struct hrs_lost {
	struct hrs_record record;
	__u64 start_ns, end_ns;
	__u64 running_ns, runnable_ns, blocked_ns;
	__u32 pid;
	__u32 tid;
	char comm[16];
	__u32 cpu;
	__u32 reserved;
};

/* What became of the user stack. */
enum hrs_user_stack {
	HRS_USER_NONE, /* a kernel thread */
	HRS_USER_EXEC_OR_EXIT,
	HRS_USER_GONE, /* the thread had moved on from its wait */
	HRS_USER_WHOLE, /* the frames reach the root */
	HRS_USER_TOO_DEEP, /* the frames stop at max_depth */
	/* The walk stopped at the last frame given, for this reason. A copy follows. */
	HRS_USER_NO_TABLE,
	HRS_USER_NO_RULE,
	HRS_USER_COMPLEX_RULE,
	HRS_USER_BAD_STACK,
	HRS_USER_32_BIT,
};

#define HRS_SAMPLE_KERNEL_CUT (1U << 0) /* the kernel stack does not reach its root */
#define HRS_SAMPLE_NO_ROOM (1U << 1) /* the ring was too full for the copy */
#define HRS_SAMPLE_INTERPRETED (1U << 2) /* its first section is HRS_SECTION_CHAIN */
#define HRS_SAMPLE_KERNEL_DIFFERS (1U << 3) /* with ALWAYS_COPY: the quick way was wrong */

/*
 * After the fixed part come the kernel frames and the user frames, as __u64 and each leaf first,
 * and then sections. A frame is an address inside an instruction: 1 less than a return address.
 */
struct hrs_sample {
	struct hrs_record record;
	__u64 time_ns;
	__u64 weight_ns; /* the running time that it stands for */
	__u32 pid;
	__u32 tid;
	char comm[16];
	__u16 cpu;
	__u16 nr_kernel;
	__u16 nr_user;
	__u8 user_stack;
	__u8 flags;
};

/* A sample that was taken late. Its own weight may be 0. */
struct hrs_late_sample {
	struct hrs_sample sample;
	__u64 missed_ns; /* more running time of that thread, in which the timer could not fire */
};

#define HRS_WAIT_BLOCKED (1U << 0) /* otherwise it was runnable throughout */
#define HRS_WAIT_UNINTERRUPTIBLE (1U << 1)
#define HRS_WAIT_IO (1U << 2)
#define HRS_WAIT_STOPPED (1U << 3) /* by a signal, a tracer or a freezer */
#define HRS_WAIT_IDLE (1U << 4) /* a kernel thread without work */
#define HRS_WAIT_RT_LOCK (1U << 5)
#define HRS_WAIT_OPEN (1U << 6) /* still going on: it has no weights, and will come again */
#define HRS_WAIT_WOKEN_BY_THREAD (1U << 7)
#define HRS_WAIT_WOKEN_BY_INTERRUPT (1U << 8)
/* One of these three comes with it if that was a softirq of their kind. */
#define HRS_WAIT_WOKEN_BY_TIMER (1U << 9)
#define HRS_WAIT_WOKEN_BY_NETWORK (1U << 10)
#define HRS_WAIT_WOKEN_BY_DISK (1U << 11)
#define HRS_WAIT_SIGNALLED (1U << 12) /* a signal was pending when it was woken */
#define HRS_WAIT_KILLED (1U << 13) /* a fatal one */
#define HRS_WAIT_UNFINISHED (1U << 14) /* it was still blocked when the recording ended */

/*
 * A time off the CPU, cut to the recording: blocked from start_ns, runnable from woken_ns, and
 * over at sample.time_ns. sample.weight_ns is 0.
 */
struct hrs_wait {
	struct hrs_sample sample;
	__u64 start_ns;
	__u64 woken_ns;
	__u64 blocked_weight_ns;
	__u64 runnable_weight_ns;
	__u32 flags;
	__s32 syscall; /* by its 64-bit number; -1 outside one, and in a 32-bit program */
	__u32 waker_pid;
	__u32 waker_tid;
	char waker_comm[16];
	__u64 arguments[2]; /* the system call's first two */
	/* The part of the runnable time and weight for which its cgroup's CPU quota had run out. */
	__u64 throttled_ns;
	__u64 throttled_weight_ns;
	__u64 more_arguments[3]; /* the third to the fifth */
};

enum hrs_section_type {
	HRS_SECTION_REGISTERS = 1, /* struct hrs_registers */
	HRS_SECTION_STACK, /* struct hrs_stack_bytes */
	HRS_SECTION_CHAIN, /* struct hrs_interp_stack, in interpreter.h */
	HRS_SECTION_CODE, /* struct hrs_stack_bytes, of the code around a frame that has no table */
	HRS_SECTION_GOROUTINE, /* struct hrs_goroutine_section */
	HRS_SECTION_FILE, /* struct hrs_file_section */
};

struct hrs_section {
	__u32 size; /* with this header; a multiple of 8 */
	__u32 type;
};

#define HRS_NR_REGISTERS 17

/* Indexed by x86-64's DWARF numbers, also for a 32-bit program. */
struct hrs_registers {
	struct hrs_section section;
	__u64 values[HRS_NR_REGISTERS];
};

/* One run of the user stack's bytes. Pages that were absent lie between runs. */
struct hrs_stack_bytes {
	struct hrs_section section;
	__u64 address;
	__u8 bytes[];
};

/* In a Go program: where the thread's goroutine last left its stack; zeroes if it has none. */
struct hrs_goroutine_section {
	struct hrs_section section;
	__u64 sp, pc;
};

#define HRS_MAX_FILE_NAME 112

/* What the descriptor stood for on which a wait's system call blocked. */
struct hrs_file_section {
	struct hrs_section section;
	__u64 inode;
	__u32 device;
	__s32 fd;
	__u16 mode; /* its S_IFMT part */
	__u16 name_size;
	__u16 family, protocol, own_port, peer_port; /* of a socket */
	__u32 reserved;
	/* The last part of a file's path, the address of a Unix socket, or a peer's IP address. */
	char name[];
};

#endif
