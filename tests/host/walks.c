// SPDX-License-Identifier: GPL-2.0-or-later
#include "walks.h"

#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/map.h"
#include "process/binary.h"
#include "process/procfs.h"
#include "runtimes/walker.h"

/* A search of all threads, and then for each frame its texts and lines, with room to spare. */
#define MAX_READS(max_depth) \
	(16 * HRS_MAX_THREADS + HRS_MAX_INTERP_BYTES / 8 + 2048 * ((max_depth) + 4))

/* So that a walk with little room may run out of work too. */
#define WORK_A_BYTE 16

#define ADDRESS_OF(language) [HRS_RUNTIME_##language] = &hrs_##language,
static const struct hrs_runtime *const walkers[] = { HRS_FOR_EACH_RUNTIME(ADDRESS_OF) };

struct memory {
	struct host_memory host;
	struct map index_of; /* from an address to its word, plus 1 */
	ARRAY(struct snapshot_word) words;
	int live_fd; /* the memory of a process, from which missing words are fetched; or -1 */
	u64 reads_left;
};

static void add_word(struct memory *memory, struct snapshot_word word)
{
	array_push(&memory->words, word);
	map_set(&memory->index_of, word.address, memory->words.count);
}

static bool read_word(struct host_memory *host, u64 address, u64 *word)
{
	struct memory *memory = (struct memory *)host;
	u64 known = map_get(&memory->index_of, address);

	if (address > (UINT64_C(1) << 47) - sizeof(*word) || !memory->reads_left--) {
		warnx("the walk reads %lx with %ld reads left", address, (long)memory->reads_left);
		abort();
	}
	if (known && memory->words.items) {
		*word = memory->words.items[known - 1].value;
		return true;
	}
	if (memory->live_fd < 0 ||
	    pread(memory->live_fd, word, sizeof(*word), (off_t)address) != sizeof(*word))
		return false;
	add_word(memory, (struct snapshot_word){ address, *word });
	return true;
}

/* Each slice ends at the first chance. What the walk could write is kept as it is abandoned. */
static struct {
	u32 left;
	u8 *section;
	struct hrs_code_cache codes;
} slices;

static void begin_slice(struct hrs_walker *walk)
{
	if (--slices.left) {
		walk->work = 1;
		return;
	}
	slices.section = xmemdup(walk->section, HRS_MAX_INTERP_BYTES);
	slices.codes = *walk->codes;
	hrs_abandon_walk(walk);
}

static const struct hrs_interp_stack *walk_memory(struct memory *memory,
						  const struct snapshot_head *head, u32 max_depth,
						  u32 room, u64 seed)
{
	static struct hrs_code_cache codes;
	static struct hrs_interp_stack *section;
	struct hrs_walker walk = { .max_depth = max_depth,
				   .work = (s32)room * WORK_A_BYTE,
				   .limit = WALK_LIMIT,
				   .thread_pointer = head->thread_pointer,
				   .seed = seed,
				   .process = seed,
				   .codes = &codes,
				   .memory = memory,
				   .will_commit = true };
	u32 kind = head->description.kind;

	if (!kind || kind >= ARRAY_SIZE(walkers) ||
	    !walkers[kind]->is_valid(head->description.layout))
		return NULL;
	/* Exactly the room, so that a sanitizer sees any write beyond it. */
	free(section);
	section = walk.section = xcalloc(1, room);
	walk.end = (u8 *)section + room;
	memory->host.read = read_word;
	memory->reads_left = MAX_READS(max_depth);
	if (slices.left) {
		walk.refill = begin_slice;
		walk.work = 0;
		walk.will_commit = false;
	}
	hrs_run_walker(&walk, walkers[kind], &head->description);
	if (walk.is_abandoned) {
		if (memcmp(section, slices.section, room) != 0 ||
		    memcmp(codes.met, slices.codes.met, sizeof(codes.met)) != 0 ||
		    memcmp(codes.pending, slices.codes.pending, sizeof(codes.pending)) != 0)
			abort();
		free(slices.section);
		return NULL;
	}
	if (section->size > room || section->size % 8 || section->nr_written > max_depth ||
	    section->nr_frames > section->nr_written)
		abort();
	return section;
}

const struct hrs_interp_stack *walks_run(const u8 *snapshot, size_t size, u32 max_depth, u32 room,
					 u64 seed)
{
	struct memory memory = { .live_fd = -1 };
	const struct hrs_interp_stack *stack;
	struct snapshot_head head;
	struct snapshot_word word;

	if (size < sizeof(head))
		return NULL;
	memcpy(&head, snapshot, sizeof(head));
	for (size_t at = sizeof(head); at + sizeof(word) <= size; at += sizeof(word)) {
		memcpy(&word, snapshot + at, sizeof(word));
		add_word(&memory, word);
	}
	stack = walk_memory(&memory, &head, max_depth, room, seed);
	map_free(&memory.index_of);
	array_free(&memory.words);
	return stack;
}

const struct hrs_interp_stack *walks_run_in_slices(const u8 *snapshot, size_t size, u32 count,
						   u64 seed)
{
	const struct hrs_interp_stack *stack;

	slices.left = count + 1;
	stack = walks_run(snapshot, size, 100, HRS_MAX_INTERP_BYTES, seed);
	slices.left = 0;
	return stack;
}

/*
 * Each prints its thread's pointer, and then blocks. It gets there through the functions a to z,
 * which differ in little but their letter and their line.
 */
static const char python_program[] =
	"import sys, threading\n"
	"def outer():\n"
	"    inner()\n"
	"def inner():\n"
	"    print(threading.get_ident(), flush=True); sys.stdin.read()\n"
	"exec(''.join(f'def {c:c}(): {c + 1:c}()\\n' for c in range(97, 122)) + 'def z(): outer()')\n"
	"threading.Thread(target=a, name='parked').start()\n";
static const char ruby_program[] =
	"require 'fiddle'\n"
	"def outer\n"
	"  inner\n"
	"end\n"
	"def inner\n"
	"  puts Fiddle::Function.new(Fiddle::Handle::DEFAULT['pthread_self'], [], Fiddle::TYPE_LONG).call; $stdout.flush; $stdin.read\n"
	"end\n"
	"eval(('a'..'y').map { |c| \"def #{c}() #{c.next}() end\\n\" }.join + 'def z() outer end')\n"
	"Thread.new { Thread.current.name = 'parked'; a }.join\n";
static const char php_program[] =
	"class Parked { static function outer() { foreach (delegates() as $_); } }\n"
	"function delegates() { yield from inner(); }\n"
	"function inner() { echo 1, PHP_EOL;\n"
	"  yield fread(STDIN, 1); }\n"
	"$links = array_map(fn($c) => sprintf(\"function %c() { %c(); }\\n\", $c, $c + 1), range(97, 121));\n"
	"eval(join($links) . 'function z() { Parked::outer(); }');\n"
	"a();\n";

static bool all_threads_sleep(pid_t pid)
{
	char *pattern = xasprintf("/proc/%d/task/*/stat", pid), state = 'S';
	glob_t found = { 0 };

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && state == 'S'; i++) {
		FILE *file = fopen(found.gl_pathv[i], "r");

		if (!file || fscanf(file, "%*[^)]) %c", &state) != 1)
			errx(2, "cannot read %s", found.gl_pathv[i]);
		fclose(file);
	}
	globfree(&found);
	free(pattern);
	return state == 'S';
}

/* It lives until its standard input, which is left open, closes. */
static pid_t start_interpreter(const char *program, u64 *thread_pointer)
{
	int input[2], output[2];
	char line[32] = "";
	pid_t pid;

	if (pipe2(input, O_CLOEXEC) || pipe2(output, O_CLOEXEC) || (pid = fork()) < 0)
		err(2, "cannot start %s", program);
	if (!pid) {
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		if (strstr(program, "bin/python"))
			execl(program, program, "-c", python_program, NULL);
		else if (strstr(program, "bin/ruby"))
			execl(program, program, "-e", ruby_program, NULL);
		else
			execl(program, program, "-n", "-r", php_program, NULL);
		_exit(127);
	}
	close(output[1]);
	if (read(output[0], line, sizeof(line) - 1) <= 0)
		errx(2, "%s did not start", program);
	*thread_pointer = strtoull(line, NULL, 10);
	while (!all_threads_sleep(pid))
		usleep(1000);
	return pid;
}

struct search {
	struct binaries *binaries;
	struct runtimes *runtimes;
	struct hrs_description *description;
};

static void examine(void *context, const struct mapping_report *report)
{
	struct search *search = context;
	struct mapping mapping = { report->start, report->end, report->offset,
				   .binary = binaries_get(search->binaries, report) };
	struct runtime_instance instance;

	if (runtimes_suspect(&mapping) && runtimes_examine(search->runtimes, &mapping, &instance))
		*search->description = runtime_describe(&instance, report->pid);
}

u8 *walks_snapshot(const char *program, struct runtimes *runtimes, size_t *size)
{
	struct snapshot_head head = { 0 };
	pid_t pid = start_interpreter(program, &head.thread_pointer);
	struct search search = { binaries_create(), runtimes, &head.description };
	char *path = xasprintf("/proc/%d/mem", pid);
	struct memory memory = { .live_fd = open(path, O_RDONLY) };
	u8 *snapshot;

	procfs_read_mappings(pid, examine, &search);
	if (memory.live_fd < 0 || !walk_memory(&memory, &head, 100, HRS_MAX_INTERP_BYTES, pid) ||
	    !memory.words.items)
		errx(2, "cannot walk %s", path);
	*size = sizeof(head) + memory.words.count * sizeof(*memory.words.items);
	snapshot = xmalloc(*size);
	memcpy(mempcpy(snapshot, &head, sizeof(head)), memory.words.items, *size - sizeof(head));

	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	close(memory.live_fd);
	binaries_destroy(search.binaries);
	map_free(&memory.index_of);
	array_free(&memory.words);
	free(path);
	return snapshot;
}
