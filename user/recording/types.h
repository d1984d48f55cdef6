/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <string.h>

#include "base/types.h"

/* What a recording holds. Enumerators' values are written to the file: add only at the end. */

enum mode {
	MODE_CPU,
	MODE_WALL,
	MODE_OFFCPU,
};

#define MAX_LABELS 32
#define HIGHEST_MAX_DEPTH 8192

struct recording_header {
	enum mode mode;
	double asked_hz;
	u64 period_ns;
	u64 start_monotonic_ns; /* the kernel's clock at time 0 of the recording */
	u64 start_realtime_ns; /* the same instant, since 1970 */
	u64 grid_seed; /* of the instants that all threads share; 0 if unknown */
	u32 nr_cpus;
	u32 max_depth; /* 0 in format 1 */
	bool jitter;
	const char *target; /* "PID 1234 (redis-server, 5 threads)" */
	const char *thread_filter; /* --thread, or "" */
	const char *unwind; /* "auto", "copy" or "check" */
	const char *capture; /* "module" or "perf" */
	const char *drain; /* "io_uring", "read" or "mmap" */
	const char *command_line, *host, *kernel, *tool_version;
	const char *labels[MAX_LABELS]; /* KEY=VALUE */
	u32 nr_labels;
};

enum dso_kind {
	DSO_FILE, /* addresses are offsets in an ELF file */
	DSO_VDSO, /* offsets in the vdso's image */
	DSO_KERNEL, /* run-time addresses in the kernel, one of its modules or a BPF program */
	DSO_JIT, /* run-time addresses in one process's generated code */
	DSO_UNKNOWN, /* in no known mapping */
	DSO_INTERPRETED, /* a source file of an interpreted language */
};

/* The source file of an interpreted language's method that is written in C. */
#define C_METHOD_SOURCE "<cfunc>"
/* And of a virtual machine's own functions and stubs. */
#define BUILT_IN_SOURCE "<built-in>"
/* The path of a virtual machine's generated code, which is a call of its own even without a name. */
#define VM_CODE_PATH "[vm]/[jit]"

#define BUILD_ID_MAX 32
#define DSO_MAX_SEGMENTS 4

struct code_segment {
	u64 offset, address, size;
};

struct dso {
	enum dso_kind kind;
	const char *path; /* as the target saw it; "[kernel]", "[vdso]", "[unknown]" */
	u8 build_id[BUILD_ID_MAX];
	u8 build_id_size;
	/* Where its code was linked: a debug file alone no longer tells. */
	u8 nr_segments;
	struct code_segment segments[DSO_MAX_SEGMENTS];
};

/* One function at an address. An address has several where calls were inlined. */
struct location {
	const char *name; /* short and demangled */
	const char *full_name; /* NULL when it is the same */
	const char *file; /* NULL when unknown */
	u32 line; /* 0 when unknown */
	u32 first_line; /* of the function; 0 when unknown */
	/*
	 * What tells it from another function of that name: the source file that defines it. "" is
	 * a program's global function, and NULL is unknown. Its lines may lie in other files.
	 */
	const char *home;
	/* Not 0 if this is all that is known of the frame: the offset at which its function begins. */
	u64 start;
};

/* A thread under one name: a thread that is renamed becomes another of these. */
struct thread {
	u32 pid, tid;
	const char *name;
	const char *title; /* of its process, where that says more than a name; or NULL */
	const char *labels; /* of tasks: lines of KEY=VALUE; or NULL */
};

enum object_kind {
	OBJECT_FILE, /* also a pipe or a socket */
	OBJECT_FUTEX, /* that may be one thread's own place to sleep */
	OBJECT_LOCK, /* that all of its waiters sleep on */
	OBJECT_INTERPRETER_LOCK, /* its name is that of its frame */
	OBJECT_KINDS,
};

/* What a thread waited on. */
struct wait_object {
	enum object_kind kind;
	u64 key; /* equal for one object, in all recordings of a run */
	const char *name;
};

/*
 * From this id on, which no kernel gives out, a thread stands for parked tasks. Its name is their
 * runtime's word for one, then any name that they have, then any creator after TASK_CREATOR.
 */
#define FIRST_TASKS_TID (1U << 30)
#define TASK_CREATOR " created by "

static inline bool thread_is_tasks(const struct thread *thread)
{
	return thread->tid >= FIRST_TASKS_TID;
}

/* The name of the thread, with ids 0, that has the lost time of unknown threads. */
#define LOST_LABEL "[lost]"

static inline bool thread_is_unknown(const struct thread *thread)
{
	return !thread->tid && !strcmp(thread->name, LOST_LABEL);
}

enum state {
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_IO_WAIT,
	STATE_LOCK_WAIT,
	STATE_SLEEP,
	STATE_STOPPED,
	STATE_THROTTLED, /* runnable, but its cgroup's CPU quota had run out */
	STATE_LOST_WAIT, /* blocked; on what was lost with the sample */
	STATE_WAIT, /* blocked; the source could not tell on what */
	/* Only tasks have these three. */
	STATE_CHANNEL_WAIT, /* or for a queue */
	STATE_SELECT_WAIT,
	STATE_TASK_WAIT, /* for other tasks to end */
	STATE_COUNT,
};

enum sample_flag {
	/* The stack did not reach its root; it is shown under [truncated]. */
	SAMPLE_TRUNCATED = 1 << 0,
	/* Taken inside exec or exit, where a thread has no user stack. */
	SAMPLE_EXEC_OR_EXIT = 1 << 1,
	/*
	 * A wait that had not ended when its stack was read; it has no weight or duration yet.
	 * An ordinary sample follows when it or the recording ends. So it counts only in a
	 * recording that is cut or still growing, and only if its thread has no sample that ends
	 * after its start; then it lasts from its start to the last flush.
	 */
	SAMPLE_OPEN = 1 << 2,
	SAMPLE_GARBAGE_COLLECTION = 1 << 3,
	/* Its innermost interpreted frame has called native code, and is not being interpreted. */
	SAMPLE_NATIVE_CALL = 1 << 4,
	/* It is truncated because it reached the header's max_depth. */
	SAMPLE_TOO_DEEP = 1 << 5,
	/* Running time in which the timer could not fire, under the stack at which it did. */
	SAMPLE_MISSED = 1 << 6,
	/* The time of samples that were dropped, spread over its duration. It has no stack. */
	SAMPLE_LOST = 1 << 7,
	/* Both at once: time in which the source could take no sample. It has no stack either. */
	SAMPLE_UNSEEN = SAMPLE_MISSED | SAMPLE_LOST,
	/*
	 * Of parked tasks, and no thread's time. It lasts from one scan to the next, and weighs that
	 * once for each task that it stands for.
	 */
	SAMPLE_TASK = 1 << 8,
	SAMPLE_TASK_WOKE = 1 << 9, /* the task had moved on by the next scan */
	SAMPLE_HOLDS_INTERPRETER_LOCK = 1 << 10,
	/* A wait that a time limit or a signal ended, and not what it waited for. */
	SAMPLE_CUT_SHORT = 1 << 11,
	/* The same bit in a wait for a CPU: the thread had not been blocked. */
	SAMPLE_PREEMPTED = SAMPLE_CUT_SHORT,
};

static inline bool flags_say_unseen(u32 flags)
{
	return (flags & SAMPLE_UNSEEN) == SAMPLE_UNSEEN;
}

/* Why a truncated stack ends where it does. It is kept in the top four bits of the flags. */
enum cut {
	CUT_UNKNOWN,
	CUT_NO_RULE,
	CUT_NO_FILE,
	CUT_GENERATED_CODE,
	CUT_UNKNOWN_CODE,
	CUT_BAD_CALLER,
	CUT_END_OF_COPY,
	CUT_NO_COPY,
	CUT_TOO_DEEP,
	CUT_INTERPRETER,
	CUT_KERNEL,
	CUT_COUNT,
};

#define SAMPLE_CUT_SHIFT 12

static inline enum cut cut_of_flags(u16 flags)
{
	return flags >> SAMPLE_CUT_SHIFT < CUT_COUNT ? flags >> SAMPLE_CUT_SHIFT : CUT_UNKNOWN;
}

/* Who ended a wait: one of these, or WAKER_THREAD plus a thread's index. */
enum waker {
	WAKER_NONE,
	WAKER_INTERRUPT,
	WAKER_THREAD,
};

/* What the recorder knew of a wait's cause: one of these, or REASON_HOLDER plus a thread's index. */
enum reason {
	REASON_WAKER, /* no more than who woke it */
	REASON_UNKNOWN, /* not the waker */
	REASON_TIMER,
	REASON_DISK,
	REASON_NETWORK,
	REASON_HOLDER, /* was seen to hold what it waited for */
};

struct sample {
	u64 time_ns; /* since the start; of a wait, its beginning. The file keeps microseconds. */
	u64 weight_ns; /* the time that it stands for: a whole number of periods */
	u64 duration_ns; /* of a wait, its measured length inside the recording; else 0 */
	u32 thread, stack, cpu;
	u32 waker, reason;
	u32 object; /* of a wait: its index plus 1, or 0 */
	u8 state; /* enum state */
	u16 flags; /* enum sample_flag, and enum cut */
};

/* Running totals since the start. */
enum counter {
	COUNT_ELAPSED_NS,
	COUNT_CPU_NS, /* for which targets ran, clocked at context switches and not from samples */
	COUNT_COST_NS, /* spent in sampling interrupts */
	COUNT_LONGEST_SAMPLE_NS,
	COUNT_RUNNING_SAMPLES, /* written, of running threads */
	COUNT_RUNNING_NS, /* their weights */
	COUNT_WAIT_SAMPLES, /* written, of waiting and runnable threads; open ones not counted */
	COUNT_WAIT_NS,
	COUNT_FILTERED_SAMPLES, /* of running threads, left out by --thread */
	COUNT_LOST_SAMPLES, /* a ring was full */
	COUNT_LOST_NS,
	COUNT_MISSED_SAMPLES, /* whole periods in which the timer could not fire */
	COUNT_MISSED_NS,
	COUNT_STRETCHED_SAMPLES, /* taken while the throttle had lowered the rate */
	COUNT_HIDDEN_SAMPLES, /* of threads outside the recorder's PID namespace */
	COUNT_THREADS_LEFT_OUT, /* the module's table of threads was full */
	COUNT_LEFT_OUT_NS, /* at most this much of their time */
	COUNT_MAPPING_EVENTS_LOST,

	/* Each written sample that is not open is in one of these three... */
	COUNT_COMPLETE,
	COUNT_TRUNCATED,
	COUNT_EXEC_OR_EXIT,

	/* ...and its user stack came by one of these paths. */
	COUNT_PATH_NONE, /* a kernel thread, or exec or exit */
	COUNT_PATH_WALK,
	COUNT_PATH_COPY,
	COUNT_PATH_DROPPED, /* the ring was too full for a copy, or the thread had moved on */

	/* Why the walk was not used. They add up to COUNT_PATH_COPY. */
	COUNT_COPY_ASKED, /* --unwind copy, or the module takes another format of table */
	COUNT_COPY_NO_TABLE, /* a new process or file, or one past the cap on tables */
	COUNT_COPY_NO_RULE, /* code without unwind information */
	COUNT_COPY_COMPLEX_RULE, /* a rule that the tables cannot express */
	COUNT_COPY_BAD_STACK, /* unreadable, or the stack pointer did not rise */
	COUNT_COPY_32_BIT,

	/* --unwind check */
	COUNT_CHECKED,
	COUNT_CHECK_MISMATCHES,

	COUNT_TABLE_BYTES, /* the most that the module held at a flush */
	COUNT_WHOLE_RUN, /* 1 if the recording holds a command from its start to its exit */

	COUNT_FILTERED_NS, /* the running time of COUNT_FILTERED_SAMPLES */
	COUNT_HIDDEN_NS, /* and of COUNT_HIDDEN_SAMPLES */
	COUNT_UNSEEN_NS,

	/* Parked tasks, which count in none of the above */
	COUNT_TASK_SAMPLES,
	COUNT_TASK_NS,
	COUNT_TASKS_TRUNCATED, /* samples */
	COUNTER_COUNT,
};

struct account {
	u64 count[COUNTER_COUNT];
};

/* What the sample itself tells. Returns whether it counts as a stack that was sampled. */
static inline bool account_count_sample(struct account *account, const struct sample *sample)
{
	bool is_running = sample->state == STATE_RUNNING;

	if (!sample->weight_ns)
		return false;
	if (unlikely(sample->flags & (SAMPLE_MISSED | SAMPLE_LOST | SAMPLE_TASK))) {
		if (sample->flags & SAMPLE_TASK) {
			account->count[COUNT_TASK_SAMPLES]++;
			account->count[COUNT_TASK_NS] += sample->weight_ns;
			account->count[COUNT_TASKS_TRUNCATED] += sample->flags & SAMPLE_TRUNCATED;
			return false;
		}
		account->count[flags_say_unseen(sample->flags) ? COUNT_UNSEEN_NS :
			       sample->flags & SAMPLE_LOST     ? COUNT_LOST_NS :
							     COUNT_MISSED_NS] += sample->weight_ns;
		return false;
	}
	account->count[is_running ? COUNT_RUNNING_SAMPLES : COUNT_WAIT_SAMPLES]++;
	account->count[is_running ? COUNT_RUNNING_NS : COUNT_WAIT_NS] += sample->weight_ns;
	if (likely(!(sample->flags & (SAMPLE_TRUNCATED | SAMPLE_EXEC_OR_EXIT))))
		account->count[COUNT_COMPLETE]++;
	else
		account->count[sample->flags & SAMPLE_EXEC_OR_EXIT ? COUNT_EXEC_OR_EXIT :
								     COUNT_TRUNCATED]++;
	return true;
}
