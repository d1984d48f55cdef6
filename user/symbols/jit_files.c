// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit_files.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/target_file.h"

#define READ_SIZE (64 << 10)
/* A sparse file could be endless. */
#define MAX_MAP_SIZE (1ULL << 30)
/* Descriptors let us read what a process writes as it ends, but many processes must fit. */
#define MAX_KEEPING 48
#define FIRST_SEARCH_GAP_NS (100 * NS_PER_MS)
#define CLOCK_SLACK_NS (50 * NS_PER_MS)

static atomic_int keeping;

void jit_files_init(struct jit_files *files, u32 pid, const char *program,
		    const struct mapping_report *jitdump)
{
	*files = (struct jit_files){ .pid = pid,
				     .inner_pid = pid,
				     .tmp = -1,
				     .dump_fd = -1,
				     .search_gap_ns = FIRST_SEARCH_GAP_NS };
	snprintf(files->program, sizeof(files->program), "%s", program);
	if (!jitdump->path)
		return;
	files->reported_dump = *jitdump;
	files->reported_dump.path = xstrdup(jitdump->path);
	/* Unlike a program, it is meant to have been written since it was mapped. */
	files->reported_dump.time_ns = 0;
}

static void close_files(struct jit_files *files)
{
	if (files->tmp >= 0) {
		close(files->tmp);
		keeping--;
	}
	if (files->dump_fd >= 0)
		close(files->dump_fd);
	files->tmp = files->dump_fd = -1;
}

void jit_files_deinit(struct jit_files *files)
{
	close_files(files);
	free((char *)files->reported_dump.path);
	jit_table_free(&files->map.table);
	jit_table_free(&files->dump.table);
}

static FILE *open_proc(const struct jit_files *files, const char *name)
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%u/%s", files->pid, name);
	return fopen(path, "re");
}

/* In ticks since boot, which tells it from a later process with its PID. 0 if it is gone. */
static u64 read_start(const struct jit_files *files)
{
	FILE *stat = open_proc(files, "stat");
	char text[1024] = "";

	if (!stat)
		return 0;
	text[fread(text, 1, sizeof(text) - 1, stat)] = '\0';
	fclose(stat);

	const char *field = strrchr(text, ')');

	for (int i = 0; field && i < 20; i++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) : 0;
}

static void read_identity(struct jit_files *files)
{
	FILE *status = open_proc(files, "status");
	char *line = NULL, path[48], program[512];
	size_t capacity = 0;

	while (status && getline(&line, &capacity, status) > 0) {
		const char *last = strrchr(line, '\t');

		if (last && !strncmp(line, "NSpid:", 6))
			files->inner_pid = strtoul(last, NULL, 10);
		else if (last && !strncmp(line, "Uid:", 4))
			files->uid = strtoul(last, NULL, 10);
	}
	if (status)
		fclose(status);
	free(line);
	snprintf(path, sizeof(path), "/proc/%u/exe", files->pid);

	ssize_t length = readlink(path, program, sizeof(program) - 1);

	if (length > 0) {
		program[length] = '\0';
		snprintf(files->program, sizeof(files->program), "%s", basename(program));
	}
}

/* Of a process that was gone before we saw it, only our own /tmp is left to look in. */
static void open_tmp(struct jit_files *files, bool is_alive)
{
	int root = is_alive ? target_open_root(files->pid) : -1;

	if (root >= 0) {
		files->tmp = target_open_directory(root, "/tmp");
		close(root);
	} else if (files->inner_pid == files->pid) {
		files->tmp = target_open_directory(AT_FDCWD, "/tmp");
	}
	keeping += files->tmp >= 0;
}

static int open_mapped_dump(const struct jit_files *files)
{
	FILE *maps = open_proc(files, "maps");
	char *line = NULL, *at;
	size_t capacity = 0;
	struct stat status;
	int fd = -1;

	while (maps && fd < 0 && getline(&line, &capacity, maps) > 0) {
		struct mapping_report report = { .pid = files->pid, .path = strchr(line, '/') };

		line[strcspn(line, "\n")] = '\0';
		if (!report.path || !path_is_jitdump(report.path))
			continue;
		report.start = strtoull(line, &at, 16);
		report.end = strtoull(at + 1, &at, 16);
		report.offset = strtoull(at + sizeof(" r-xp") - 1, &at, 16);

		u32 major = strtoul(at, &at, 16), minor = strtoul(at + 1, &at, 16);

		report.device = makedev(major, minor);
		report.inode = strtoull(at, NULL, 10);
		fd = target_open_mapped(&report, &status);
	}
	if (maps)
		fclose(maps);
	free(line);
	return fd;
}

/* Anyone can write to /tmp, and an earlier process with this PID may have. */
static const char *why_not_its_own(const struct jit_files *files, const struct stat *status)
{
	u64 written = (u64)status->st_mtim.tv_sec * NS_PER_SEC + status->st_mtim.tv_nsec;
	u64 age =
		clock_ns(CLOCK_BOOTTIME) - files->start_ticks * (NS_PER_SEC / sysconf(_SC_CLK_TCK));

	if (files->start_ticks && status->st_uid && status->st_uid != files->uid)
		return "belongs to another user";
	/* One that ended before we looked cannot have been idle for long. */
	if (written + CLOCK_SLACK_NS + (files->start_ticks ? age : 10 * NS_PER_SEC) <
	    clock_ns(CLOCK_REALTIME))
		return "is older than the process";
	return NULL;
}

static int open_in_tmp(struct jit_files *files, const char *prefix, const char *ending)
{
	struct stat status;
	char name[48];

	snprintf(name, sizeof(name), "%s-%u.%s", prefix, files->inner_pid, ending);

	int fd = files->tmp < 0 ? -1 : target_open_file(files->tmp, name, &status);

	if (fd < 0)
		return -1;
	files->refusal = why_not_its_own(files, &status);
	if (!files->refusal)
		return fd;
	close(fd);
	return -1;
}

/* Java writes its whole map anew each time that it is asked to. */
static void notice_rewrite(struct jit_file *file, int fd, const struct stat *status)
{
	u8 tail[JIT_TAIL_SIZE];

	if (status->st_ino != file->inode ||
	    pread(fd, tail, file->tail_size, (off_t)(file->offset - file->tail_size)) !=
		    (ssize_t)file->tail_size ||
	    memcmp(tail, file->tail, file->tail_size) != 0)
		file->offset = file->tail_size = 0;
	file->inode = status->st_ino;
}

static void read_new_part(struct jit_files *files, struct jit_file *file, int fd)
{
	bool is_map = file == &files->map;
	u64 since_ns = file->was_found ? files->read_ns : 0;
	struct stat status;
	u8 bytes[READ_SIZE];

	if (fd < 0 || fstat(fd, &status))
		return;
	file->was_found = true;
	if (is_map) {
		notice_rewrite(file, fd, &status);
		file->table.sure_ns = monotonic_ns();
	}
	while (file->offset < min_u64(status.st_size, is_map ? MAX_MAP_SIZE : UINT64_MAX)) {
		ssize_t got = pread(fd, bytes, sizeof(bytes), (off_t)file->offset);

		if (got <= 0)
			break;

		u64 done = is_map ? perf_map_parse(&file->table, bytes, got, since_ns) :
				    jitdump_parse(&files->dump_state, &file->table, bytes, got,
						  since_ns);

		if (!done && is_map && got == sizeof(bytes))
			done = got; /* no line is that long */
		if (!done)
			break;
		file->offset += done;
		if (is_map) {
			file->tail_size = min_u64(done, JIT_TAIL_SIZE);
			memcpy(file->tail, bytes + done - file->tail_size, file->tail_size);
		}
	}
}

static void search_for_dump(struct jit_files *files, bool is_alive, u64 now)
{
	struct stat status;

	if (files->dump_fd >= 0 ||
	    (is_alive && !files->dump.was_found && now < files->next_search_ns))
		return;
	files->next_search_ns = now + files->search_gap_ns;
	files->search_gap_ns *= 2;
	if (is_alive)
		files->dump_fd = open_mapped_dump(files);
	if (files->dump_fd < 0 && files->reported_dump.path)
		files->dump_fd = target_open_mapped(&files->reported_dump, &status);
	if (files->dump_fd < 0)
		files->dump_fd = open_in_tmp(files, "jit", "dump");
}

void jit_files_read(struct jit_files *files)
{
	u64 now = monotonic_ns(), start = read_start(files);

	if (!files->read_ns) {
		files->start_ticks = start;
		read_identity(files);
	}

	bool is_alive = start && start == files->start_ticks;

	if (files->tmp < 0)
		open_tmp(files, is_alive);
	search_for_dump(files, is_alive, now);
	read_new_part(files, &files->dump, files->dump_fd);

	int map = open_in_tmp(files, "perf", "map");

	read_new_part(files, &files->map, map);
	if (map >= 0)
		close(map);
	files->read_ns = now;
	files->has_ended = !is_alive;
	if (files->has_ended || keeping > MAX_KEEPING)
		close_files(files);
}

char *jit_files_hint(const struct jit_files *files, const char *runtime_hint)
{
	static const struct {
		const char *program, *hint;
	} runtimes[] = {
		{ "node", "start node with --perf-basic-prof" },
		{ "java",
		  "start java with -XX:+PreserveFramePointer, and run jcmd PID Compiler.perfmap before the recording ends" },
		{ "dotnet", "start it with DOTNET_PerfMapEnabled=1" },
		{ "beam", "start erl with +JPperf true" },
	};

	if (files->refusal)
		return xasprintf("its perf map in /tmp %s, so it was not used; remove it",
				 files->refusal);
	if (files->dump.was_found)
		return xstrdup(
			"its jitdump does not cover this code yet; record until the process ends");
	if (files->map.was_found && strcmp(files->program, "java") != 0)
		return xasprintf("/tmp/perf-%u.map does not cover this code", files->inner_pid);
	if (runtime_hint)
		return xstrdup(runtime_hint);
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
		if (!strncmp(files->program, runtimes[i].program, strlen(runtimes[i].program)))
			return xstrdup(runtimes[i].hint);
	}
	return xasprintf("generated code; have its runtime write /tmp/perf-%u.map or a jitdump",
			 files->inner_pid);
}
