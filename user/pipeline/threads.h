/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <string.h>

#include "base/map.h"
#include "capture/events.h"
#include "pipeline/titles.h"
#include "recording/sink.h"

/* A thread waits in few places, wherever it runs between them. */
struct latest_wait {
	struct stack_trail trail;
	ARRAY(u64) addresses; /* as in its record; none unless the trail will hold for them again */
	u32 nr_kernel;
	u64 space_version;
};

/* What was seen of a wait while it lasted. All zeroes is none. */
struct open_wait {
	u64 start_ns, looked_ns;
	u32 reason, object; /* as in struct sample */
	bool is_peer; /* as in struct holder */
};

/* What the pipeline keeps of a live thread, most of it to make its next sample cheap. */
struct live_thread {
	u32 pid, tid;
	char comm[COMM_SIZE];
	u32 index; /* in the recording, under that name */
	bool is_wanted; /* by --thread */
	bool is_target; /* and not only a waker or a holder */
	struct map index_by_name; /* plus 1 */
	u64 seen_ns, exit_ns;
	/* The latest name that the kernel gave it, which no sample may have had. */
	char last_comm[COMM_SIZE];
	u64 renamed_ns;
	char *given_name; /* by its program, in place of comm; or NULL */
	u64 given_name_key;
	u64 name_due_ns, name_pause_ns; /* when to ask its virtual machine for that name again */
	u64 title_key; /* of the title that its index has */
	struct open_wait open_wait;

	struct stack_trail trail;
	/* Its latest user stack, leaf first, if the frames in the trail will hold for it again. */
	ARRAY(u64) addresses;
	u64 space_version;
	struct latest_wait latest_wait;
};

struct threads {
	struct sink *sink;
	u64 start_ns; /* of the recording */
	const char *filter; /* a glob, or NULL */
	struct map by_tid;
	struct titles titles;
	bool whole_titles; /* for targets */
	struct live_thread *last, *last_waker;
};

void threads_free(struct threads *threads);

struct live_thread *threads_find_or_add(struct threads *threads, u32 pid, u32 tid, const char *comm,
					bool is_target);

/* It looks first at *last, which is threads->last or threads->last_waker. */
static inline struct live_thread *threads_get(struct threads *threads, struct live_thread **last,
					      u32 pid, u32 tid, const char comm[COMM_SIZE],
					      u64 time_ns)
{
	struct live_thread *thread = *last;

	if (unlikely(!thread || thread->tid != tid || thread->pid != pid ||
		     memcmp(thread->comm, comm, COMM_SIZE) != 0))
		thread = *last =
			threads_find_or_add(threads, pid, tid, comm, last == &threads->last);
	thread->seen_ns = max_u64(thread->seen_ns, time_ns);
	return thread;
}

/* Its number in the recording. A thread that --thread leaves out gets one only when it is needed. */
u32 threads_index(struct threads *threads, struct live_thread *thread);

/* Whether --thread lets that name through. */
bool threads_want(const struct threads *threads, const char *name);

/* A number for whichever thread of a process, for samples that follow at once. Its TID is 0. */
u32 threads_add_process(struct threads *threads, u32 pid, const char *name);

/* The name holds until another is given, or the kernel's name for the thread changes. */
void threads_give_name(struct threads *threads, struct live_thread *thread, const char *name);

void threads_note_exec(struct threads *threads, u32 pid);
void threads_note_exit(struct threads *threads, u32 tid, u64 time_ns);
void threads_note_name(struct threads *threads, u32 tid, const char *comm, u64 time_ns);
/* At the end: writes the names that came after a thread's last sample. */
void threads_finish(struct threads *threads);
/* Frees those that have exited and were last seen before the horizon. */
void threads_collect(struct threads *threads, u64 horizon_ns);
