// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/binary.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/map.h"
#include "process/elf_file.h"
#include "process/blocking_job.h"
#include "process/file_view.h"
#include "process/target_file.h"

#define OPEN_TIMEOUT_NS NS_PER_SEC
#define MAX_VDSO_SIZE (1 << 20)
/* Copies are made of small files that may be rewritten, and of files whose server may hang. */
#define MAX_LOCAL_COPY (512 << 10)
#define MAX_REMOTE_COPY (64 << 20)
#define MAX_COPIED (256 << 20)
/* A file that would not open is tried again through later mappings: at once, then slowly. */
#define QUICK_RETRIES 16
#define RETRY_NS NS_PER_SEC

struct entry {
	struct binary binary;
	struct binaries *set;
	struct mapping_report report; /* the first; it owns its path */
	u64 key;
	_Atomic u64 kept_ns;
	u32 retries;
	struct entry *same_key; /* the one before it: newest first */
	struct entry *same_watch;
	int watch;

	struct blocking_job job;
	struct file_view view;
	u8 *copy;
	struct code_segments segments;
	bool opened, is_elf, watched;

	/* Not 0 once the file was written to: the last time at which it was known not to be. */
	_Atomic u64 valid_until_ns;
};

struct binaries {
	pthread_mutex_t lock;
	ARRAY(struct entry *) entries;
	size_t next_to_try; /* where the search for an unused one goes on */
	u32 ever_added;
	struct map by_key, by_watch;
	/* Learning of writes this way makes a known file free of calls that could block. */
	int inotify;
	u64 writes_read_ns;
	atomic_size_t copied;
};

#define entry_of(pointer, member) \
	((struct entry *)((const char *)(pointer)-offsetof(struct entry, member)))

struct binaries *binaries_create(void)
{
	struct binaries *binaries = xcalloc(1, sizeof(*binaries));

	pthread_mutex_init(&binaries->lock, NULL);
	binaries->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	binaries->writes_read_ns = monotonic_ns();
	return binaries;
}

static void free_entry(struct entry *entry)
{
	file_view_unmap(&entry->view);
	array_free(&entry->segments);
	free(entry->copy);
	free((char *)entry->report.path);
	free((char *)entry->binary.dso.path);
	free(entry);
}

void binaries_destroy(struct binaries *binaries)
{
	bool in_use = false;

	if (!binaries)
		return;
	array_for_each(entry, &binaries->entries)
		blocking_job_cancel(&(*entry)->job);
	array_for_each(entry, &binaries->entries)
		in_use |= !blocking_job_cancel(&(*entry)->job);
	if (in_use)
		return;
	array_for_each(entry, &binaries->entries)
		free_entry(*entry);
	if (binaries->inotify >= 0)
		close(binaries->inotify);
	target_forget_roots();
	array_free(&binaries->entries);
	map_free(&binaries->by_key);
	map_free(&binaries->by_watch);
	pthread_mutex_destroy(&binaries->lock);
	free(binaries);
}

static void read_headers(struct entry *entry)
{
	struct binary *binary = &entry->binary;
	Elf *elf = elf_open_bytes(binary->contents, binary->size);

	entry->opened = true;
	if (!elf)
		return;
	binary->dso.build_id_size = elf_build_id(elf, binary->dso.build_id);
	binary->is_32_bit = gelf_getclass(elf) == ELFCLASS32;
	binary->follows_frame_pointers = elf_is_go(elf);
	elf_code_segments(elf, &entry->segments);
	array_for_each(segment, &entry->segments) {
		if (binary->dso.nr_segments < DSO_MAX_SEGMENTS)
			binary->dso.segments[binary->dso.nr_segments++] = *segment;
	}
	entry->is_elf = true;
	elf_end(elf);
}

static bool is_32_bit_range(const struct mapping_report *report)
{
	return report->end <= 1ULL << 32;
}

/* Every 64-bit process has the one that we have; another can only be read from its process. */
static void copy_vdso(struct blocking_job *job)
{
	struct entry *entry = entry_of(job, job);
	const struct mapping_report *report = &entry->report;
	size_t size = min_u64(report->end - report->start, MAX_VDSO_SIZE);
	u64 start = report->start;
	char path[40] = "/proc/self/mem";

	if (is_32_bit_range(report))
		snprintf(path, sizeof(path), "/proc/%u/mem", report->pid);
	else
		start = getauxval(AT_SYSINFO_EHDR);

	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	entry->copy = xmalloc(size);

	ssize_t got = pread(fd, entry->copy, size, (off_t)start);

	close(fd);
	if (got <= 0)
		return;
	entry->binary.image = entry->binary.contents = entry->copy;
	entry->binary.size = got;
	read_headers(entry);
	entry->opened = entry->is_elf;
}

static void watch_for_writes(struct entry *entry, int fd)
{
	struct binaries *set = entry->set;
	char path[40];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	int watch = inotify_add_watch(set->inotify, path, IN_MODIFY | IN_ONESHOT);

	if (watch < 0)
		return;
	pthread_mutex_lock(&set->lock);
	entry->same_watch = map_get_pointer(&set->by_watch, watch);
	map_set_pointer(&set->by_watch, watch, entry);
	entry->watch = watch;
	entry->watched = true;
	pthread_mutex_unlock(&set->lock);
}

static bool deserves_copy(const struct entry *entry, int fd, size_t size)
{
	const char *path = entry->report.path;
	/* Package managers rename new files into place, which leaves the old ones whole. */
	bool packaged = !strncmp(path, "/usr/", 5) || !strncmp(path, "/lib", 4);

	if (size > MAX_REMOTE_COPY || entry->set->copied + size > MAX_COPIED)
		return false;
	return (!packaged && size <= MAX_LOCAL_COPY) || file_is_remote(fd);
}

static void open_file(struct blocking_job *job)
{
	struct entry *entry = entry_of(job, job);
	struct binary *binary = &entry->binary;
	struct stat status;
	int fd = target_open_mapped(&entry->report, &status);

	if (fd < 0)
		return;
	watch_for_writes(entry, fd);
	if (file_view_map(&entry->view, fd, status.st_size)) {
		binary->size = entry->view.size;
		if (deserves_copy(entry, fd, binary->size))
			entry->copy = file_copy(fd, binary->size);
		if (entry->copy)
			entry->set->copied += binary->size;
		binary->image = entry->view.bytes;
		binary->contents = entry->copy ? entry->copy : binary->image;
		read_headers(entry);
	}
	close(fd);
}

static void read_writes(struct binaries *set)
{
	struct inotify_event events[64];
	u64 now = monotonic_ns();
	ssize_t got;

	/* A watch on a file gives events without names, which are all of one size. */
	while ((got = read(set->inotify, events, sizeof(events))) > 0) {
		for (size_t i = 0; i < got / sizeof(*events); i++) {
			struct entry *entry = map_get_pointer(&set->by_watch, events[i].wd);

			for (; entry && (events[i].mask & IN_MODIFY); entry = entry->same_watch)
				entry->valid_until_ns = set->writes_read_ns;
			map_remove(&set->by_watch, events[i].wd);
		}
	}
	set->writes_read_ns = now;
}

/* Without a watch, a rewritten file shows in its build id or its first bytes. */
static bool looks_rewritten(const struct entry *entry)
{
	const struct binary *binary = &entry->binary;
	u8 id[BUILD_ID_MAX];

	if (!entry->view.bytes || !entry->is_elf)
		return false;

	Elf *elf = elf_open_bytes(binary->image, binary->size);
	bool same = elf && elf_build_id(elf, id) == binary->dso.build_id_size &&
		    !memcmp(id, binary->dso.build_id, binary->dso.build_id_size);

	elf_end(elf);
	return !same || memcmp(binary->image, binary->contents, min_u64(binary->size, 1024)) != 0;
}

static bool is_memfd(const char *path)
{
	return !strncmp(path, "/memfd:", 7);
}

static bool serves(struct entry *entry, const struct mapping_report *report)
{
	if (!blocking_job_is_done(&entry->job))
		return true;
	if (!entry->opened)
		return report->time_ns <= entry->report.time_ns + RETRY_NS &&
		       entry->retries >= QUICK_RETRIES;
	if (!entry->watched && !entry->valid_until_ns && looks_rewritten(entry))
		entry->valid_until_ns = 1;
	/* Generated code in a file is written all the time. */
	if (!entry->is_elf && is_memfd(report->path))
		return true;
	return !entry->valid_until_ns ||
	       (report->time_ns && report->time_ns < entry->valid_until_ns);
}

static struct entry *add_entry(struct binaries *set, const struct mapping_report *report, u64 key,
			       bool is_vdso)
{
	struct entry *entry = xcalloc(1, sizeof(*entry));
	char *path = xstrdup(report->path);

	path[target_path_length(path)] = '\0';
	entry->set = set;
	entry->report = *report;
	entry->report.path = xstrdup(report->path);
	entry->key = key;
	entry->binary.index = set->ever_added++;
	entry->binary.dso = (struct dso){ .kind = is_vdso ? DSO_VDSO : DSO_FILE, .path = path };
	entry->binary.is_deleted = report->path[strlen(path)];
	entry->same_key = map_get_pointer(&set->by_key, key);
	entry->job.run = is_vdso ? copy_vdso : open_file;
	entry->job.queue = report->device;
	array_push(&set->entries, entry);
	map_set_pointer(&set->by_key, key, entry);
	blocking_job_start(&entry->job);
	return entry;
}

static bool is_anonymous(const char *path)
{
	static const char *const shared[] = { "//", "/dev/zero", "/anon_hugepage", "/SYSV" };

	for (size_t i = 0; i < ARRAY_SIZE(shared); i++) {
		if (!strncmp(path, shared[i], strlen(shared[i])))
			return true;
	}
	return path[0] != '/';
}

struct binary *binaries_get(struct binaries *binaries, const struct mapping_report *report)
{
	bool is_vdso = !strcmp(report->path, "[vdso]");

	if (!is_vdso && is_anonymous(report->path))
		return NULL;

	/* The generation adds nothing: our own mapping keeps an inode's number from being reused. */
	u64 key = is_vdso ? is_32_bit_range(report) : hash_u64(report->device) ^ report->inode;

	pthread_mutex_lock(&binaries->lock);

	struct entry *entry = map_get_pointer(&binaries->by_key, key), *known;

	while (entry &&
	       (entry->report.device != report->device || entry->report.inode != report->inode))
		entry = entry->same_key;
	known = entry;
	if (known && !is_vdso && report->time_ns >= binaries->writes_read_ns)
		read_writes(binaries);
	if (!known || !serves(known, report)) {
		entry = add_entry(binaries, report, key, is_vdso);
		entry->retries = known && !known->opened ? known->retries + 1 : 0;
	}
	entry->kept_ns = monotonic_ns();
	pthread_mutex_unlock(&binaries->lock);
	return &entry->binary;
}

void binary_keep(struct binary *binary, u64 now_ns)
{
	entry_of(binary, binary)->kept_ns = now_ns;
}

/* Each of the two maps leads to a list, which is linked through the member at that offset. */
static void unlink_entry(struct map *map, u64 key, struct entry *entry, size_t link_offset)
{
	struct entry *first = map_get_pointer(map, key), **link = &first;

	while (*link && *link != entry)
		link = (struct entry **)((char *)*link + link_offset);
	if (*link)
		*link = *(struct entry **)((char *)entry + link_offset);
	if (first)
		map_set_pointer(map, key, first);
	else
		map_remove(map, key);
}

struct binary *binaries_take_unused(struct binaries *binaries, u64 before_ns)
{
	struct binary *taken = NULL;

	pthread_mutex_lock(&binaries->lock);
	for (size_t left = binaries->entries.count; left && !taken; left--) {
		struct entry **slot =
			&binaries->entries.items[binaries->next_to_try++ % binaries->entries.count];
		struct entry *entry = *slot;

		if (entry->kept_ns >= before_ns || !blocking_job_is_done(&entry->job))
			continue;
		binaries->next_to_try = slot - binaries->entries.items;
		*slot = binaries->entries.items[--binaries->entries.count];
		unlink_entry(&binaries->by_key, entry->key, entry,
			     offsetof(struct entry, same_key));
		taken = &entry->binary;
	}
	pthread_mutex_unlock(&binaries->lock);
	return taken;
}

void binary_destroy(struct binary *binary)
{
	struct entry *entry = entry_of(binary, binary);
	struct binaries *set = entry->set;

	pthread_mutex_lock(&set->lock);
	if (entry->watched) {
		unlink_entry(&set->by_watch, entry->watch, entry,
			     offsetof(struct entry, same_watch));
		if (!map_get(&set->by_watch, entry->watch))
			inotify_rm_watch(set->inotify, entry->watch);
	}
	pthread_mutex_unlock(&set->lock);
	if (entry->copy && entry->view.bytes)
		set->copied -= binary->size;
	free_entry(entry);
}

bool binary_load(struct binary *binary)
{
	struct entry *entry = entry_of(binary, binary);

	return blocking_job_wait(&entry->job, OPEN_TIMEOUT_NS) && entry->is_elf;
}

Elf *binary_open_elf(struct binary *binary)
{
	return binary_load(binary) ? elf_open_bytes(binary->contents, binary->size) : NULL;
}

bool binary_is_intact(struct binary *binary)
{
	struct entry *entry = entry_of(binary, binary);

	if (!blocking_job_is_done(&entry->job) || entry->copy)
		return true;
	pthread_mutex_lock(&entry->set->lock);
	read_writes(entry->set);
	pthread_mutex_unlock(&entry->set->lock);
	if (file_view_lost_bytes(&entry->view))
		return false;
	if (entry->watched && !entry->valid_until_ns)
		return true;
	return (!entry->watched || binary->dso.build_id_size) && !looks_rewritten(entry);
}

bool binary_is_generated_code(struct binary *binary)
{
	struct entry *entry = entry_of(binary, binary);

	return !binary_load(binary) && blocking_job_is_done(&entry->job) &&
	       (entry->opened || is_memfd(binary->dso.path));
}

const char *binary_problem(struct binary *binary)
{
	struct entry *entry = entry_of(binary, binary);

	if (!blocking_job_is_done(&entry->job))
		return "its file system did not answer";
	return entry->opened ? "it is not an ELF file, or is damaged" :
			       "it was gone or had changed before it could be opened";
}

const struct mapping_report *binary_first_report(const struct binary *binary)
{
	return &entry_of(binary, binary)->report;
}

void binary_release_pages(const struct binary *binary)
{
	file_view_release_pages(binary->image);
}

bool binary_address_of(const struct binary *binary, u64 offset, u64 *address)
{
	return segments_address_of(&entry_of(binary, binary)->segments, offset, address);
}

bool binary_offset_of(const struct binary *binary, u64 address, u64 *offset)
{
	return segments_offset_of(&entry_of(binary, binary)->segments, address, offset);
}
