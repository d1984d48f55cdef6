// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/debug_files.h"

#include <fcntl.h>
#include <lzma.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <libdeflate.h>

#include "base/map.h"
#include "process/elf_file.h"
#include "process/blocking_job.h"
#include "process/target_file.h"
#include "symbols/debuginfod.h"
#include "symbols/dwarf_file.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"
#define SEARCH_TIMEOUT_NS (5 * NS_PER_SEC)
#define MAX_UNPACKED_SIZE (256 << 20)

struct paths {
	char **items;
	size_t count, capacity;
};

/* It owns all that it uses, since it may be left behind. */
struct search {
	struct blocking_job job;
	u32 pid;
	struct paths given; /* by the user: ordinary paths */
	struct paths rooted; /* tried under every root that the program may have come from */
	ARRAY(struct stat) seen;
	ARRAY(struct debug_file) candidates;
	size_t nr_expected; /* the first of the candidates lay where only a match should */
};

void debug_file_close(struct debug_file *file)
{
	elf_end(file->elf);
	file_view_unmap(&file->view);
	free(file->inflated);
	free(file->path);
	*file = (struct debug_file){ 0 };
}

struct build_id_text build_id_in_hex(const u8 *id, size_t size)
{
	struct build_id_text out = { "" };

	for (size_t i = 0; i < size; i++)
		snprintf(out.text + 2 * i, 3, "%02x", id[i]);
	return out;
}

static void free_paths(struct paths *paths)
{
	array_for_each(path, paths)
		free(*path);
	array_free(paths);
}

static bool is_new(struct search *search, const struct stat *status)
{
	array_for_each(seen, &search->seen) {
		if (seen->st_dev == status->st_dev && seen->st_ino == status->st_ino)
			return false;
	}
	array_push(&search->seen, *status);
	return true;
}

static void try_paths(struct search *search, int root, const struct paths *paths)
{
	array_for_each(path, paths) {
		struct debug_file file = { 0 };
		struct stat status;
		int fd = target_open_file(root, *path, &status);

		if (fd < 0)
			continue;
		if (is_new(search, &status)) {
			file_view_map(&file.view, fd, status.st_size);
			file.path = xstrdup(*path);
			array_push(&search->candidates, file);
		}
		close(fd);
	}
}

/* Takes over the root. */
static void try_root(struct search *search, int root)
{
	struct stat status;

	if (root < 0)
		return;
	if (!fstat(root, &status) && is_new(search, &status))
		try_paths(search, root, &search->rooted);
	close(root);
}

static void open_candidates(struct blocking_job *job)
{
	struct search *search = (struct search *)job;
	int root = search->pid ? target_open_root(search->pid) : -1;

	try_paths(search, AT_FDCWD, &search->given);
	try_root(search, root);
	search->nr_expected = search->candidates.count;
	try_root(search, target_open_directory(AT_FDCWD, "/"));
	if (root >= 0)
		return;
	search->nr_expected = search->candidates.count;
	for (size_t i = 0; search->pid && i < KEPT_ROOTS; i++)
		try_root(search, target_open_kept_root(i));
}

static void add_by_build_id(struct paths *paths, const char *folder,
			    const struct debug_query *query)
{
	struct build_id_text id = build_id_in_hex(query->dso->build_id, query->dso->build_id_size);

	if (query->dso->build_id_size > 1)
		array_push(paths, xasprintf("%s/.build-id/%.2s/%s%s", folder, id.text, id.text + 2,
					    query->role == ROLE_PROGRAM ? "" : ".debug"));
}

static int folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash - path) : 0;
}

static void add_kernel_paths(struct search *search, const struct debug_query *query)
{
	const struct naming_options *options = query->options;
	const char *name = query->dso->path;
	bool is_image = !strcmp(name, "[kernel]");
	struct utsname system;

	if (is_image && options->vmlinux)
		array_push(&search->given, xstrdup(options->vmlinux));
	for (size_t i = 0; i < options->nr_debug_dirs; i++)
		array_push(&search->given,
			   is_image ? xasprintf("%s/vmlinux", options->debug_dirs[i]) :
				      xasprintf("%s/%.*s.ko", options->debug_dirs[i],
						(int)strcspn(name + !!*name, "]"), name + !!*name));
	if (is_image && !uname(&system)) {
		array_push(&search->rooted,
			   xasprintf(SYSTEM_DEBUG_DIR "/boot/vmlinux-%s", system.release));
		array_push(&search->rooted,
			   xasprintf(SYSTEM_DEBUG_DIR "/lib/modules/%s/vmlinux", system.release));
	}
}

static void add_debug_paths(struct search *search, const struct debug_query *query)
{
	const char *path = query->dso->path, *link = query->link;
	int length = folder_length(path);

	if (link) {
		array_push(&search->rooted, xasprintf("%.*s/%s", length, path, link));
		array_push(&search->rooted, xasprintf("%.*s/.debug/%s", length, path, link));
		array_push(&search->rooted,
			   xasprintf(SYSTEM_DEBUG_DIR "%.*s/%s", length, path, link));
	}
	for (size_t i = 0; i < query->options->nr_debug_dirs; i++) {
		const char *folder = query->options->debug_dirs[i];

		if (link) {
			array_push(&search->given, xasprintf("%s/%s", folder, link));
			array_push(&search->given,
				   xasprintf("%s%.*s/%s", folder, length, path, link));
		}
		array_push(&search->given, xasprintf("%s/%s.debug", folder, basename(path)));
		array_push(&search->given, xasprintf("%s%s.debug", folder, path));
	}
}

static void add_paths(struct search *search, const struct debug_query *query)
{
	const char *path = query->dso->path;

	add_by_build_id(&search->rooted, SYSTEM_DEBUG_DIR, query);
	for (size_t i = 0; i < query->options->nr_debug_dirs; i++)
		add_by_build_id(&search->given, query->options->debug_dirs[i], query);
	if (query->dso->kind == DSO_KERNEL)
		add_kernel_paths(search, query);
	if (query->dso->kind != DSO_FILE)
		return;
	if (query->role == ROLE_DEBUG)
		add_debug_paths(search, query);
	else if (path[0] == '/')
		array_push(&search->rooted, xstrdup(path));
	if (query->role == ROLE_SHARED && path[0] != '/')
		array_push(&search->rooted, xasprintf("%.*s/%s", folder_length(query->referrer),
						      query->referrer, path));
	for (size_t i = 0; i < query->options->nr_debug_dirs; i++) {
		const char *folder = query->options->debug_dirs[i];

		array_push(&search->given, xasprintf("%s/%s", folder, basename(path)));
		array_push(&search->given, xasprintf("%s/%s", folder, path));
		if (!strncmp(path, SYSTEM_DEBUG_DIR "/", sizeof(SYSTEM_DEBUG_DIR)))
			array_push(&search->given,
				   xasprintf("%s/%s", folder, path + sizeof(SYSTEM_DEBUG_DIR)));
	}
}

/* Why it is another program's, or NULL if it matches. */
static char *mismatch(const struct debug_query *query, struct debug_file *file)
{
	const struct dso *wanted = query->dso;
	u8 id[BUILD_ID_MAX];

	file->elf = elf_open_bytes(file->view.bytes, file->view.size);
	if (!file->elf || !elf_sections_are_sound(file->elf))
		return xstrdup("it is not an ELF file, or is damaged");

	size_t size = elf_build_id(file->elf, id);

	if (size && wanted->build_id_size) {
		if (size == wanted->build_id_size && !memcmp(id, wanted->build_id, size))
			return NULL;
		return xasprintf("its build id is %s, not %s", build_id_in_hex(id, size).text,
				 build_id_in_hex(wanted->build_id, wanted->build_id_size).text);
	}
	if (!query->link)
		return xstrdup("there is no build id to check it by");
	if (libdeflate_crc32(0, file->view.bytes, file->view.size) != query->link_crc)
		return xstrdup("its checksum is not the one in the program's debug link");
	return NULL;
}

/* A stripped program matches its own build id, but is not its debug file. */
static int usefulness(const struct debug_query *query, Elf *elf)
{
	GElf_Shdr header;

	if (query->role == ROLE_PROGRAM)
		return elf_find_section(elf, ".text", &header) != NULL;
	if (query->role == ROLE_SHARED || elf_has_dwarf(elf, DWARF_FOR_NAMES))
		return 2;
	return elf_find_section(elf, ".symtab", &header) != NULL;
}

static bool choose(struct search *search, const struct debug_query *query,
		   struct debug_file *chosen, struct warnings *warnings)
{
	size_t nr_warnings = warnings->count;
	int best = 0;

	array_for_each(file, &search->candidates) {
		char *reason = best == 2 ? NULL : mismatch(query, file);
		int use = reason || best == 2 ? 0 : usefulness(query, file->elf);

		if (reason && (size_t)(file - search->candidates.items) < search->nr_expected)
			array_push(warnings, xasprintf("refused %s for %s: %s", file->path,
						       query->dso->path, reason));
		free(reason);
		if (use > best) {
			debug_file_close(chosen);
			*chosen = *file;
			best = use;
		} else {
			debug_file_close(file);
		}
	}
	/* A wrong --vmlinux is worth a word even when the right one turned up elsewhere. */
	while (best && query->dso->kind != DSO_KERNEL && warnings->count > nr_warnings)
		free(warnings->items[--warnings->count]);
	return best;
}

static bool run_search(struct search *search, const struct debug_query *query,
		       struct debug_file *file, struct warnings *warnings)
{
	bool found = false;

	search->job.run = open_candidates;
	search->job.queue = ~hash_bytes(query->dso->path, folder_length(query->dso->path));
	blocking_job_start(&search->job);
	if (!blocking_job_wait(&search->job, SEARCH_TIMEOUT_NS)) {
		array_push(
			warnings,
			xasprintf(
				"gave up looking for the debug file of %s: a file system did not answer",
				query->dso->path));
		if (!blocking_job_cancel(&search->job))
			return false;
	}
	found = choose(search, query, file, warnings);
	free_paths(&search->given);
	free_paths(&search->rooted);
	array_free(&search->seen);
	array_free(&search->candidates);
	free(search);
	return found;
}

bool debug_file_find(const struct debug_query *query, struct debug_file *file,
		     struct warnings *warnings)
{
	if (!query->dso->build_id_size && !query->link)
		return false;

	struct search *search = xcalloc(1, sizeof(*search));

	search->pid = query->pid;
	add_paths(search, query);
	return run_search(search, query, file, warnings);
}

bool debug_file_fetch(const struct debug_query *query, struct debug_file *file,
		      struct warnings *warnings)
{
	char *path = debuginfod_fetch(query->dso);

	if (!path)
		return false;

	struct search *search = xcalloc(1, sizeof(*search));

	array_push(&search->given, path);
	return run_search(search, query, file, warnings);
}

bool debug_file_unpack(Elf *program, struct debug_file *file)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	GElf_Shdr header;
	lzma_ret result = LZMA_OK;

	stream.next_in = elf_section_bytes(program, ".gnu_debugdata", &header);
	if (!stream.next_in || lzma_stream_decoder(&stream, MAX_UNPACKED_SIZE, 0) != LZMA_OK)
		return false;
	stream.avail_in = header.sh_size;
	for (size_t size = 1 << 16; result == LZMA_OK && size <= MAX_UNPACKED_SIZE; size *= 2) {
		file->inflated = xreallocarray(file->inflated, size, 1);
		stream.next_out = file->inflated + stream.total_out;
		stream.avail_out = size - stream.total_out;
		result = lzma_code(&stream, LZMA_FINISH);
	}
	if (result == LZMA_STREAM_END)
		file->elf = elf_open_bytes(file->inflated, stream.total_out);
	lzma_end(&stream);
	if (!file->elf)
		debug_file_close(file);
	return file->elf;
}
