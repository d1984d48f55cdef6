// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/holders.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "process/procfs.h"
#include "process/target_memory.h"
#include "process/thread_stat.h"

#define MAX_THREAD_ID (4 << 20)
/* glibc's marks: a mutex that has waiters, all of its kinds and flags, and a writer's phase and lock. */
#define CONTENDED 2
#define MUTEX_KIND_BITS 0x3ffU
#define WRITE_LOCKED 3
/* glibc begins the block of a thread with its own address, and keeps its id further on. */
#define JOINED_ID_OFFSET 0x2d0

void holders_free(struct holders *holders)
{
	sockets_free(&holders->sockets);
	file_users_free(&holders->users);
	free(holders->locks);
}

static struct holder thread_holder(u32 tid)
{
	struct task_status status;
	struct holder holder = { 0 };

	if (tid && procfs_status(tid, &status)) {
		holder = (struct holder){ .pid = status.pid, .tid = tid };
		memcpy(holder.comm, status.name, strnlen(status.name, sizeof(holder.comm) - 1));
	}
	return holder;
}

static struct holder process_holder(u32 pid)
{
	struct holder holder = thread_holder(pid);
	struct task_status status;

	if (holder.pid && (!procfs_status(pid, &status) || status.threads > 1))
		holder.tid = 0;
	return holder;
}

/* The id that a mutex holds for its owner, or 0. The rest of it must look like a mutex too. */
static u32 mutex_owner(struct task_ids task, u64 address)
{
	pthread_mutex_t mutex;

	if (!target_read_memory(task, address, &mutex, sizeof(mutex)) ||
	    mutex.__data.__lock != CONTENDED || !mutex.__data.__nusers ||
	    mutex.__data.__nusers > MAX_THREAD_ID || mutex.__data.__kind & ~MUTEX_KIND_BITS ||
	    mutex.__data.__list.__prev || mutex.__data.__list.__next)
		return 0;
	return mutex.__data.__owner;
}

/* Readers and writers sleep on different words of the lock. Only a writer leaves its id. */
static u32 rwlock_writer(struct task_ids task, u64 address)
{
	static const size_t words[] = { offsetof(pthread_rwlock_t, __data.__wrphase_futex),
					offsetof(pthread_rwlock_t, __data.__writers_futex) };
	pthread_rwlock_t lock;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if ((address - words[i]) % 8 == 0 &&
		    target_read_memory(task, address - words[i], &lock, sizeof(lock)) &&
		    (lock.__data.__readers & WRITE_LOCKED) == WRITE_LOCKED &&
		    (lock.__data.__wrphase_futex | 2) == 3 &&
		    (lock.__data.__writers_futex | 2) == 3 && !lock.__data.__pad3 &&
		    !lock.__data.__pad4)
			return lock.__data.__cur_writer;
	}
	return 0;
}

/* A join sleeps on the word that holds the thread's id, until the kernel clears that. */
static bool is_join(struct task_ids task, u64 address)
{
	u64 self;

	return target_read_memory(task, address - JOINED_ID_OFFSET, &self, sizeof(self)) &&
	       self == address - JOINED_ID_OFFSET;
}

/* By its id in the target's own PID namespace. */
static u32 futex_owner(struct task_ids task, const struct system_call *call)
{
	u64 address = call->arguments[0];
	u32 command = (u32)call->arguments[1] & FUTEX_CMD_MASK, expected = call->arguments[2], word;
	pthread_mutex_t robust;

	if (!target_read_memory(task, address, &word, sizeof(word)))
		return 0;
	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2)
		return word & FUTEX_TID_MASK;
	if (word != expected)
		return 0;
	if (word == CONTENDED)
		return mutex_owner(task, address);
	if (word == WRITE_LOCKED)
		return rwlock_writer(task, address);
	if (!(word & FUTEX_WAITERS))
		return is_join(task, address) ? word : 0;
	return target_read_memory(task, address, &robust, sizeof(robust)) &&
			       (u32)robust.__data.__owner == (word & FUTEX_TID_MASK) ?
		       word & FUTEX_TID_MASK :
		       0;
}

/* The one among them that has this id in its own PID namespace, or 0. It frees the list. */
static u32 take_by_inner_id(struct pid_list *ids, u32 inner)
{
	u32 found = 0;

	for (size_t i = 0; i < ids->count && !found; i++)
		found = thread_inner_id(ids->items[i]) == inner ? ids->items[i] : 0;
	array_free(ids);
	return found;
}

static struct holder futex_holder(u32 pid, u32 tid, const struct system_call *call)
{
	bool is_private = call->arguments[1] & FUTEX_PRIVATE_FLAG;
	u32 owner = futex_owner((struct task_ids){ pid, tid }, call);
	struct pid_list threads = { 0 };
	struct holder holder;

	if (!owner || owner > MAX_THREAD_ID)
		return (struct holder){ 0 };
	if (thread_inner_id(tid) != tid) {
		procfs_list_threads(pid, &threads);
		return thread_holder(take_by_inner_id(&threads, owner));
	}
	holder = thread_holder(owner);
	if (!holder.pid)
		return (struct holder){ pid, owner, "exited thread", false };
	/* A child of fork() inherits its locks with their owners, who can never release its copies. */
	return is_private && holder.pid != pid ? (struct holder){ 0 } : holder;
}

/* The first thread stands for a child, since that is the one whose end is awaited. */
static struct holder child_holder(u32 tid, const struct system_call *call)
{
	s32 wanted = (s32)(call->number == SYS_wait4	    ? call->arguments[0] :
			   (u32)call->arguments[0] == P_PID ? call->arguments[1] :
							      0);
	struct pid_list children = { 0 };
	char text[4096], *at = text;
	u32 only;

	if (wanted > 0 && thread_inner_id(tid) == tid)
		return thread_holder(wanted);
	if (!thread_read_file(tid, "children", text, sizeof(text)))
		return (struct holder){ 0 };
	for (u32 child; (child = strtoul(at, &at, 10));)
		array_push(&children, child);
	if (wanted > 0)
		return thread_holder(take_by_inner_id(&children, wanted));
	only = children.count == 1 ? children.items[0] : 0;
	array_free(&children);
	return thread_holder(only);
}

static void read_locks(struct holders *holders)
{
	FILE *file = ration_begin(&holders->locks_ration) ? fopen("/proc/locks", "re") : NULL;

	if (!file)
		return;
	holders->locks_ns = monotonic_ns();
	free(holders->locks);
	holders->locks = NULL;
	if (getdelim(&holders->locks, &(size_t){ 0 }, '\0', file) < 0 && holders->locks)
		*holders->locks = '\0';
	fclose(file);
	ration_end(&holders->locks_ration);
}

/* A lock's line is "ID: CLASS MODE TYPE PID MAJOR:MINOR:INODE ...". Its waiters follow, with "->". */
static struct holder file_lock_holder(struct holders *holders, u32 pid,
				      const struct open_file *file, u64 since_ns)
{
	char *copy, *lines, *words;
	long holder = 0, found = 0;

	read_locks(holders);
	copy = xstrdup(holders->locks && holders->locks_ns >= since_ns ? holders->locks : "");
	for (char *line = strtok_r(copy, "\n", &lines); line && !found;
	     line = strtok_r(NULL, "\n", &lines)) {
		bool waits = strstr(line, "->");
		const char *word = strtok_r(line, " ", &words), *inode;

		for (int i = 0; word && i < 4 + waits; i++)
			word = strtok_r(NULL, " ", &words);
		inode = word ? strrchr(strtok_r(NULL, " ", &words) ?: "", ':') : NULL;
		if (!inode)
			continue;
		if (!waits)
			holder = strtol(word, NULL, 10);
		else if (strtol(word, NULL, 10) == pid &&
			 (file->inode <= 1 || strtoull(inode + 1, NULL, 10) == file->inode))
			found = holder;
	}
	free(copy);
	return found > 0 ? process_holder(found) : (struct holder){ 0 };
}

static struct holder peer_holder(struct holders *holders, u32 pid, u32 tid,
				 const struct system_call *call, struct open_file file)
{
	u32 access = S_IRUSR | S_IWUSR;
	struct holder holder;

	if (file.mode == S_IFSOCK)
		file.inode = sockets_look_up(&holders->sockets, tid, &file);
	else if (file.mode != S_IFIFO || file.name_size)
		file.inode = 0;
	else
		access =
			call->number == SYS_write || call->number == SYS_writev ? S_IRUSR : S_IWUSR;
	holder = process_holder(
		file.inode ? file_users_only(&holders->users, file.inode, access, pid) : 0);
	holder.is_peer = true;
	return holder;
}

struct holder holders_find(struct holders *holders, u32 pid, u32 tid,
			   const struct system_call *call, const struct open_file *file,
			   u64 since_ns, bool wants_peer)
{
	struct system_call now;
	u64 sp, pc;

	if (!blocked_read_call(tid, &now, &sp, &pc) || now.number < 0 ||
	    memcmp(now.arguments, call->arguments, 3 * sizeof(u64)) != 0)
		return (struct holder){ 0 };
	switch (now.number) {
	case SYS_futex:
		return futex_holder(pid, tid, &now);
	case SYS_wait4:
	case SYS_waitid:
		return child_holder(tid, &now);
	case SYS_flock:
	case SYS_fcntl:
		return file_lock_holder(holders, pid, file, since_ns);
	default:
		return wants_peer && file->inode ? peer_holder(holders, pid, tid, &now, *file) :
						   (struct holder){ 0 };
	}
}
