// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/objects.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "process/procfs.h"

#define KEPT_FOR_NS (10 * NS_PER_SEC)
#define NAME_AGAIN_AFTER_NS (200 * NS_PER_MS)
/* A program's data lies above its code, and within the reach of an instruction. */
#define FARTHEST_DATA (UINT64_C(1) << 31)
#define MUTEX_HAS_WAITERS 2

struct known_object {
	u32 number; /* plus 1 */
	u64 used_ns;
	u64 retry_ns; /* from when a better name is tried for; 0 if it has its name */
};

void objects_free(struct objects *objects)
{
	map_for_each(slot, &objects->by_key)
		free(slot->pointer);
	map_free(&objects->by_key);
	variables_free(&objects->variables);
}

static u64 key_of(u64 first, u64 second, enum object_kind kind)
{
	return hash_u64(first * OBJECT_KINDS + kind) + second;
}

static struct known_object *find(struct objects *objects, u64 key, u64 time_ns)
{
	struct known_object *known = map_get_pointer(&objects->by_key, key);

	if (unlikely(!known)) {
		known = xcalloc(1, sizeof(*known));
		map_set_pointer(&objects->by_key, key, known);
	}
	known->used_ns = time_ns;
	return known;
}

/* It frees the name. */
static u32 add(struct objects *objects, struct known_object *known, enum object_kind kind, u64 key,
	       char *name)
{
	if (known->number)
		sink_forget_object(objects->sink, known->number - 1);
	known->number =
		sink_add_object(objects->sink, &(struct wait_object){ kind, key, name }) + 1;
	free(name);
	return known->number;
}

static const struct mapping *code_below(struct address_space *space, u64 address)
{
	struct code_range *found = NULL, *next;

	for (u64 low = earlier_by(address, FARTHEST_DATA), high = address; low < high;) {
		u64 middle = low + (high - low) / 2;

		next = space_first_overlap(space, middle, address);
		if (next) {
			found = next;
			low = next->mapping.end;
		} else {
			high = middle;
		}
	}
	return found ? &found->mapping : NULL;
}

static char *name_of_futex(struct objects *objects, struct address_space *space, u64 address)
{
	const struct mapping *code = space ? code_below(space, address) : NULL;
	char *variable = NULL, *name;
	u64 linked;

	/* A mapping begins and ends at a page, which may lie outside the segment. */
	if (code && code->binary && binary_load(code->binary)) {
		u64 half = (code->end - code->start) / 2;

		if (binary_address_of(code->binary, code->offset + half, &linked) ||
		    (half = 0, binary_address_of(code->binary, code->offset, &linked)))
			variable = variables_name(&objects->variables, code->binary,
						  address - (code->start + half) + linked);
	}
	name = variable ? xasprintf("%s (0x%" PRIx64 ")", variable, address) :
			  xasprintf("0x%" PRIx64, address);
	free(variable);
	return name;
}

struct shared_search {
	u64 address, key;
	enum object_kind kind;
};

static void match_shared(void *context, const struct mapping_report *report)
{
	struct shared_search *search = context;

	if (report->is_shared && search->address >= report->start && search->address < report->end)
		search->key =
			key_of(hash_u64(report->device) + report->inode,
			       report->offset + search->address - report->start, search->kind);
}

static u32 futex_object(struct objects *objects, const struct raw_sample *raw,
			struct address_space *space)
{
	const u64 *arguments = raw->wait->call.arguments;
	u32 command = (u32)arguments[1] & FUTEX_CMD_MASK, expected = arguments[2];
	bool is_lock = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2 ||
		       expected == MUTEX_HAS_WAITERS;
	enum object_kind kind = is_lock ? OBJECT_LOCK : OBJECT_FUTEX;
	u64 key = key_of(space ? space->serial << 32 | raw->pid : raw->pid, arguments[0], kind);
	struct known_object *known = find(objects, key, raw->time_ns);
	struct shared_search search = { arguments[0], key, kind };

	if (likely(known->number))
		return known->number;
	/* A join is not private either, but expects a thread's id, and its word is never shared. */
	if (!(arguments[1] & FUTEX_PRIVATE_FLAG) && (is_lock || (s32)expected <= 3))
		procfs_read_all_mappings(raw->pid, match_shared, &search);
	return add(objects, known, kind, search.key, name_of_futex(objects, space, arguments[0]));
}

static char *name_of_inet(const struct open_file *socket)
{
	const char *protocol = socket->protocol == IPPROTO_TCP ? "TCP" :
			       socket->protocol == IPPROTO_UDP ? "UDP" :
								 "IP";
	struct in6_addr address = { 0 };
	char text[INET6_ADDRSTRLEN] = "";
	bool is_v4 = socket->family == AF_INET;

	if (!socket->peer_port)
		return xasprintf("%s port %u", protocol, socket->own_port);
	memcpy(&address, socket->name, min_u64(socket->name_size, sizeof(address)));
	if (is_v4 || IN6_IS_ADDR_V4MAPPED(&address)) {
		inet_ntop(AF_INET, &address.s6_addr32[is_v4 ? 0 : 3], text, sizeof(text));
		return xasprintf("%s %s:%u", protocol, text, socket->peer_port);
	}
	inet_ntop(AF_INET6, &address, text, sizeof(text));
	return xasprintf("%s [%s]:%u", protocol, text, socket->peer_port);
}

/* NULL while its family is unknown. */
static char *name_of_socket(struct objects *objects, u32 tid, struct open_file socket)
{
	if (!socket.family)
		sockets_look_up(objects->sockets, tid, &socket);
	if (socket.family == AF_INET || socket.family == AF_INET6)
		return name_of_inet(&socket);
	if (socket.family != AF_UNIX || !socket.name_size)
		return socket.family ? xasprintf("socket:[%" PRIu64 "]", socket.inode) : NULL;
	/* An abstract address begins with a zero, which is commonly written so. */
	if (!*socket.name)
		*socket.name = '@';
	return xasprintf("Unix %.*s", socket.name_size, socket.name);
}

/* NULL if the descriptor has been closed, and only a part of the name is known. */
static char *name_of_file(struct objects *objects, u32 tid, const struct open_file *file)
{
	if (file->mode == S_IFSOCK)
		return name_of_socket(objects, tid, *file);
	if (file->mode == S_IFIFO && !file->name_size)
		return xasprintf("pipe:[%" PRIu64 "]", file->inode);
	/* The kernel's own, such as [eventfd], have no kind. */
	if (!file->mode || memchr(file->name, '/', file->name_size))
		return xasprintf("%.*s", file->name_size, file->name);
	return blocked_file_path(tid, file);
}

static __attribute__((noinline)) u32 name_file(struct objects *objects,
					       const struct raw_sample *raw,
					       struct known_object *known, enum object_kind kind,
					       u64 key)
{
	const struct open_file *file = &raw->wait->file;
	char *name = name_of_file(objects, raw->tid, file);

	known->retry_ns = name ? 0 : raw->time_ns + NAME_AGAIN_AFTER_NS;
	if (!name && known->number)
		return known->number;
	if (!name)
		name = file->mode == S_IFSOCK ? xasprintf("socket:[%" PRIu64 "]", file->inode) :
						xasprintf(".../%.*s", file->name_size, file->name);
	return add(objects, known, kind, key, name);
}

static u32 file_object(struct objects *objects, const struct raw_sample *raw, s32 syscall)
{
	const struct open_file *file = &raw->wait->file;
	/* fcntl() locks ranges, whose waiters need not have met. */
	enum object_kind kind = syscall == SYS_flock ? OBJECT_LOCK : OBJECT_FILE;
	u64 key = key_of((u64)file->device << 16 | file->peer_port, file->inode, kind);
	struct known_object *known;

	/* A deleted file's inode is soon used again, and the kernel's own files all have one. */
	if (file->mode != S_IFSOCK && file->name_size)
		key += hash_bytes(file->name, file->name_size) + (file->mode ? 0 : raw->pid);
	known = find(objects, key, raw->time_ns);
	if (likely(known->number && (!known->retry_ns || raw->time_ns < known->retry_ns)))
		return known->number;
	return name_file(objects, raw, known, kind, key);
}

u32 objects_of_wait(struct objects *objects, const struct raw_sample *raw, s32 syscall,
		    struct address_space *space)
{
	if (raw->wait->file.inode)
		return file_object(objects, raw, syscall);
	return syscall == SYS_futex && raw->wait->call.arguments[0] ?
		       futex_object(objects, raw, space) :
		       0;
}

u32 objects_interpreter_lock(struct objects *objects, const struct raw_sample *raw,
			     const char *name)
{
	u64 key = key_of(raw->pid, (uintptr_t)name, OBJECT_INTERPRETER_LOCK);
	struct known_object *known = find(objects, key, raw->time_ns);

	return known->number ?: add(objects, known, OBJECT_INTERPRETER_LOCK, key, xstrdup(name));
}

struct collection {
	struct sink *sink;
	const struct map *kept;
	u64 horizon_ns;
};

static bool free_if_unused(void *context, const struct map_slot *slot)
{
	const struct collection *collection = context;
	struct known_object *known = slot->pointer;

	if (known->used_ns + KEPT_FOR_NS > collection->horizon_ns ||
	    map_get(collection->kept, known->number))
		return false;
	sink_forget_object(collection->sink, known->number - 1);
	free(known);
	return true;
}

void objects_collect(struct objects *objects, u64 horizon_ns, const struct map *kept)
{
	map_remove_if(&objects->by_key, free_if_unused,
		      &(struct collection){ objects->sink, kept, horizon_ns });
}
