// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Threads make random calls on a few shared opens of the device, mostly valid and sometimes with
 * spoilt arguments, while children run under the false unwind tables that they upload. Whatever is
 * read must be well formed. The rest of the verdict is the kernel's log. The seed fixes each
 * thread's calls, though not how they interleave.
 */
#include <hrsampler/interpreter.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "client.h"

#define NR_DEVICES 3
#define NR_THREADS 3
#define NR_VICTIMS 2
#define FEWEST_CALLS 500
#define MAX_ROWS 256
#define MAZE_WORDS 256
#define PAGE 4096L

static int devices[NR_DEVICES], cgroup;
static pid_t victims[NR_VICTIMS];
static char *scratch; /* anonymous memory that the victims keep replacing */
static uintptr_t maze[2 * MAZE_WORDS]; /* what the victims have in place of an interpreter */
static int64_t end_ns;
static _Atomic int64_t calls, accepted, records, walked, interpreted, opens;
static __thread uint64_t state;

static uint64_t any(void)
{
	uint64_t value = state += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
	return value ^ value >> 32;
}

static uint32_t below(uint32_t limit)
{
	return (uint32_t)(any() % limit);
}

static uint64_t edgy(void)
{
	switch (below(4)) {
	case 0:
		return below(10);
	case 1:
		return (UINT64_C(1) << below(64)) + below(3) - 1;
	case 2:
		return -(uint64_t)below(5000);
	default:
		return any();
	}
}

static pid_t any_task(void)
{
	return below(4) ? victims[below(NR_VICTIMS)] : below(2) ? gettid() : (pid_t)below(300);
}

/* The stack is full of addresses in this program and on the stack, so false rules lead far. */
static FRAME void run_among_litter(void)
{
	uintptr_t litter[512];

	for (int i = 0; i < 512; i++)
		litter[i] = !below(16) ? edgy() :
			    below(4)   ? (uintptr_t)run_among_litter + below(256) :
					 (uintptr_t)&litter[below(512)];
	__asm__ volatile("" : : "r"(litter) : "memory");
	spin(300000);
}

/* Pointers into itself, the thread's own id, and words that pass for sizes, types and flags. */
static void build_maze(void)
{
	const uintptr_t words[] = { pthread_self(), pthread_self(), 0,		8,	   0x64, 5,
				    0x701a,	    0x601a,	    0x55550003, 0x11110003 };

	for (int i = 0; i < 2 * MAZE_WORDS; i++)
		maze[i] = !below(32) ? edgy() :
			  below(3)   ? (uintptr_t)&maze[below(MAZE_WORDS)] :
				       words[below(sizeof(words) / sizeof(*words))];
}

static void be_victim(void)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGCHLD, SIG_IGN);
	for (;;) {
		stack_t signal_stack = { .ss_sp = (void *)edgy(), .ss_size = edgy() };

		build_maze();
		run_among_litter();
		sigaltstack(&signal_stack, NULL);
		CHECK(mmap(scratch + below(8) * PAGE, PAGE, PROT_READ | PROT_EXEC,
			   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
		nap(below(50) ? below(8 * MS) : 500 * MS);
		if (!below(40) && !fork()) {
			run_among_litter();
			if (below(2))
				execl("/bin/true", "true", NULL);
			_exit(0);
		}
	}
}

/* Returns what the call does. One in five gets a spoilt argument. */
static int call(int fd, unsigned long command, const void *argument, size_t size)
{
	uint32_t words[2 * PAGE / 4];
	void *address = words;

	memset(words, 0, sizeof(words));
	memcpy(words, argument, size);
	for (int spoilt = below(5) ? 0 : 1 + (int)below(3); spoilt; spoilt--) {
		uint64_t value = edgy();

		if (below(10))
			memcpy(&words[below(size / 4 + 2)], &value, below(2) ? 4 : 8);
		else
			address = below(2) ? scratch + 8 * PAGE - below(32) : (void *)~value;
	}
	return ioctl(fd, command, address);
}

static int configure(int fd)
{
	struct hrs_config config = valid_config();
	uint64_t mask = below(8);

	config.flags = (1 + below(3)) | below(8) << 2;
	config.scope = below(2) ? HRS_SCOPE_TARGETS : below(HRS_SCOPE_CGROUP + 1);
	config.cgroup_fd = cgroup;
	config.period_ns = below(8) ? 500 * US << below(6) : 10 * US << below(17);
	config.max_depth = 1U << below(14);
	config.ring_bytes = SMALLEST_RING << below(3);
	config.cpu_mask = below(4) ? 0 : (uintptr_t)&mask;
	config.cpu_mask_bytes = sizeof(mask);
	return call(fd, HRS_IOC_CONFIGURE, &config, sizeof(config));
}

static int add_target(int fd)
{
	struct hrs_target target = { sizeof(target), below(8), any_task(), 0 };

	return call(fd, HRS_IOC_ADD_TARGET, &target, sizeof(target));
}

static int add_table(int fd)
{
	struct hrs_row rows[MAX_ROWS];
	struct hrs_table_upload upload = valid_upload(rows, 1 + below(MAX_ROWS));

	for (uint32_t i = 0, offset = 0; i < MAX_ROWS; i++, offset += 1 + below(128)) {
		uint32_t kind = below(2) ? HRS_RULE_SP : below(HRS_RULE_KINDS);

		rows[i].offset = offset;
		rows[i].rule = (below(8) ? 1 + below(8) : 1 + below(0xfffff)) << 12 |
			       below(below(2) ? 3 : 256) << 4 | kind;
	}
	if (!below(8))
		rows[below(MAX_ROWS)] = (struct hrs_row){ edgy(), edgy() };
	return call(fd, HRS_IOC_ADD_TABLE, &upload, sizeof(upload));
}

static int map(int fd)
{
	struct hrs_map_request request = valid_map(any_task(), 1 + (int)below(3));

	if (!below(4)) {
		request.kind = HRS_MAP_GENERATED;
		request.table = 0;
		request.address = (uintptr_t)scratch + below(9 * PAGE);
	} else if (!below(8)) {
		request.kind = HRS_MAP_VDSO;
		request.address = getauxval(AT_SYSINFO_EHDR);
		request.offset = 0;
	}
	return call(fd, HRS_IOC_MAP, &request, sizeof(request));
}

static int describe(int fd)
{
	struct hrs_map_request code = valid_map(any_task(), 0);
	struct hrs_description description = { .size = sizeof(description),
					       .format = HRS_INTERPRETER_FORMAT,
					       .kind = HRS_RUNTIME_python + below(2),
					       .tid = code.tid,
					       .address = code.address,
					       .offset = code.offset,
					       .root = (uintptr_t)maze,
					       .symbols = (uintptr_t)maze };
	__s32 offsets[sizeof(description.layout) / sizeof(__s32)];
	struct stat program;

	CHECK(stat("/proc/self/exe", &program) == 0);
	description.file_size = program.st_size;
	for (size_t i = 0; i < sizeof(offsets) / sizeof(*offsets); i++)
		offsets[i] = 8 * (__s32)below(below(2) ? 2 : 16);
	memcpy(description.layout, offsets, sizeof(offsets));
	return call(fd, HRS_IOC_DESCRIBE, &description, sizeof(description));
}

static void check_sample(const struct hrs_sample *sample)
{
	size_t at = sample->record.fixed_size + 8UL * (sample->nr_kernel + sample->nr_user);

	CHECK(sample->record.fixed_size >= sizeof(*sample) && at <= sample->record.size);
	CHECK(sample->nr_kernel <= HRS_MAX_KERNEL_DEPTH && sample->nr_user <= HRS_MAX_USER_DEPTH);
	while (at < sample->record.size) {
		const struct hrs_stack_bytes *run = (const void *)((const char *)sample + at);

		CHECK(run->section.size >= 8 && run->section.size % 8 == 0);
		CHECK(run->section.type != HRS_SECTION_STACK || run->address >> 56 == 0);
		at += run->section.size;
	}
	CHECK(at == sample->record.size);
	records++;
	walked += sample->nr_user > 1;
	interpreted += !!(sample->flags & HRS_SAMPLE_INTERPRETED);
}

static int read_records(int fd)
{
	static __thread uint64_t buffer[HRS_MAX_RECORD_SIZE / 8];
	struct pollfd readable = { fd, POLLIN, 0 };
	ssize_t size;

	poll(&readable, 1, (int)below(4));
	if (!below(20))
		return (int)read(fd, scratch + 8 * PAGE - below(PAGE), below(2 * PAGE));
	size = read(fd, buffer, below(4) ? sizeof(buffer) : below(2 * PAGE));
	for (ssize_t at = 0; at < size;) {
		const struct hrs_record *record = (const void *)&buffer[at / 8];

		CHECK(record->size >= record->fixed_size && record->fixed_size >= sizeof(*record));
		CHECK(record->size % 8 == 0 && record->size <= size - at);
		if (record->type == HRS_RECORD_SAMPLE || record->type == HRS_RECORD_WAIT)
			check_sample((const void *)record);
		at += record->size;
	}
	return size < 0 ? -1 : 0;
}

/* The old one is closed under the other threads' calls. */
static int reopen(int fd)
{
	int new = open(HRS_DEVICE_PATH, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	CHECK(new >= 0);
	if (configure(new) == 0 && below(4)) {
		add_target(new);
		add_table(new);
		map(new);
		describe(new);
	}
	CHECK(dup3(new, fd, O_CLOEXEC) == fd);
	opens++;
	return close(new);
}

static int start(int fd)
{
	return ioctl(fd, HRS_IOC_START, 0);
}

static int stop(int fd)
{
	return ioctl(fd, HRS_IOC_STOP, 0);
}

static int drop_table(int fd)
{
	return ioctl(fd, HRS_IOC_DROP_TABLE, below(4) ? 1 + below(3) : edgy());
}

static int stretch(int fd)
{
	return ioctl(fd, HRS_IOC_STRETCH, below(2) ? 0 : edgy());
}

static int ask(int fd)
{
	struct hrs_stats stats = { .size = sizeof(stats) };

	return call(fd, below(2) ? HRS_IOC_STATS : HRS_IOC_QUERY, &stats, sizeof(stats));
}

/* Also reaches the commands that have no function here. */
static int call_blindly(int fd)
{
	uint32_t words[64] = { 8 * (1 + below(32)) };

	for (int i = 1; i < 64; i++)
		words[i] = below(2) ? 0 : below(2) ? (uint64_t)any_task() : edgy();
	return call(fd, HRS_IOC_QUERY + below(20), words, sizeof(words));
}

static void *make_calls(void *seed)
{
	static const struct {
		int (*make)(int fd);
		int weight;
	} kinds[] = {
		{ reopen, 2 },	 { configure, 5 }, { add_target, 15 },	 { add_table, 10 },
		{ map, 30 },	 { start, 8 },	   { stop, 1 },		 { drop_table, 3 },
		{ stretch, 2 },	 { ask, 10 },	   { read_records, 30 }, { call_blindly, 4 },
		{ describe, 4 },
	};

	state = (uintptr_t)seed;
	while (wall_ns() < end_ns || calls < FEWEST_CALLS) {
		uint32_t kind = below(sizeof(kinds) / sizeof(*kinds));

		if ((int)below(30) >= kinds[kind].weight)
			continue;
		accepted += kinds[kind].make(devices[below(NR_DEVICES)]) >= 0;
		calls++;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[NR_THREADS];

	need_arguments(argc, 2, "SEED SECONDS");
	state = strtoull(argv[1], NULL, 10);
	end_ns = wall_ns() + amount(argv[2], SECOND);
	scratch = mmap(NULL, 9 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(scratch != MAP_FAILED && mprotect(scratch + 8 * PAGE, PAGE, PROT_NONE) == 0);
	CHECK((cgroup = open("/sys/fs/cgroup", O_RDONLY)) >= 0);
	for (int i = 0; i < NR_VICTIMS; i++) {
		state = any();
		CHECK((victims[i] = fork()) >= 0);
		if (!victims[i])
			be_victim();
	}
	for (int i = 0; i < NR_DEVICES; i++)
		CHECK((devices[i] = open(HRS_DEVICE_PATH, O_RDONLY | O_NONBLOCK)) >= 0);
	for (int i = 0; i < NR_THREADS; i++)
		CHECK(pthread_create(&threads[i], NULL, make_calls, (void *)any()) == 0);
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);

	tell("calls", calls);
	tell("accepted", accepted);
	tell("opens", opens);
	tell("records", records);
	tell("walked", walked);
	tell("interpreted", interpreted);
	return 0;
}
