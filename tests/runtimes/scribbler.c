// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * As it is loaded, this damages the frames of the virtual machine that loads it, and what they point
 * to: its code, its methods and its objects. It never returns. The damage comes first, so that the
 * recorder cannot have read things while they were whole. $SEED chooses it.
 */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 100
#define WORDS_A_ROUND 100
#define STACK_WORDS 8192
#define MAX_RANGES 4096

static struct range {
	uint64_t start, end;
} ranges[MAX_RANGES];
static int nr_ranges, memory;

static void stand_still(int signal)
{
	(void)signal;
	for (;;)
		pause();
}

/* They would trip over the damage. */
static void stop_other_threads(void)
{
	DIR *threads = opendir("/proc/self/task");

	signal(SIGPWR, stand_still);
	for (struct dirent *entry; threads && (entry = readdir(threads));) {
		long tid = strtol(entry->d_name, NULL, 10);

		if (tid && tid != gettid())
			tgkill(getpid(), (pid_t)tid, SIGPWR);
	}
	if (threads)
		closedir(threads);
	usleep(100000);
}

/* Files are left alone, since this code needs some of them. */
static void find_anonymous_memory(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4096], *end;

	while (maps && nr_ranges < MAX_RANGES && fgets(line, sizeof(line), maps)) {
		if (strchr(line, '/') || strstr(line, "[v"))
			continue;
		ranges[nr_ranges].start = strtoull(line, &end, 16);
		ranges[nr_ranges++].end = strtoull(end + 1, NULL, 16);
	}
	if (maps)
		fclose(maps);
}

static inline __attribute__((always_inline)) long transfer(long call, uint64_t address,
							   uint64_t *word)
{
	register long offset __asm__("r10") = (long)address;

	__asm__ volatile("syscall"
			 : "+a"(call)
			 : "D"((long)memory), "S"(word), "d"(sizeof(*word)), "r"(offset)
			 : "rcx", "r11", "memory");
	return call;
}

static uint64_t next(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return *state >> 24;
}

static bool is_near(uint64_t address, uint64_t centre, uint64_t reach)
{
	return address - (centre - reach) < 2 * reach;
}

/* A word of the stack, or one that is up to four pointers away from it; or 0. */
static uint64_t choose(uint64_t stack, uint64_t *state)
{
	uint64_t address = stack + next(state) % STACK_WORDS * 8, word = 0;

	for (uint64_t hops = next(state) % 5; hops; hops--) {
		if (transfer(SYS_pread64, address, &word) < 0)
			return 0;
		address = (word & ~7ULL) + next(state) % 16 * 8 - (next(state) % 4 ? 0 : 256);
	}
	/* It spares its own frames, its own data, and what the kernel keeps beside the thread pointer. */
	if (is_near(address, stack - 32768, 32768) ||
	    is_near(address, (uint64_t)ranges, 2 * sizeof(ranges)) ||
	    is_near(address, (uint64_t)__builtin_thread_pointer(), 4096))
		return 0;
	for (int i = 0; i < nr_ranges; i++) {
		if (address >= ranges[i].start && address < ranges[i].end)
			return address;
	}
	return 0;
}

/* It calls nothing, as the damage may reach the C library's data. */
static __attribute__((noinline)) void scribble(uint64_t stack, uint64_t state)
{
	struct {
		uint64_t address, word;
	} saved[WORDS_A_ROUND];
	int count = 0;

	for (int tries = 0; count < WORDS_A_ROUND && tries < 20 * WORDS_A_ROUND; tries++) {
		uint64_t address = choose(stack, &state), word = 0;

		if (!address || transfer(SYS_pread64, address, &word) < 0)
			continue;
		saved[count].address = address;
		saved[count++].word = word;

		/* A return address of 0 is how a coroutine's stack ends, and no damage. */
		uint64_t bad[] = { address - stack < 16 * STACK_WORDS ? 8 : 0,
				   ~0ULL,
				   address,
				   address + 1,
				   word + 8,
				   word ^ 1ULL << next(&state) % 64 };

		transfer(SYS_pwrite64, address, &bad[next(&state) % (sizeof(bad) / sizeof(*bad))]);
	}
	for (volatile int i = 0; i < 1000000; i++)
		continue;
	while (count--)
		transfer(SYS_pwrite64, saved[count].address, &saved[count].word);
}

static __attribute__((constructor)) void run(void)
{
	const char *text = getenv("SEED");
	uint64_t seed = text ? strtoull(text, NULL, 10) : 0;

	memory = open("/proc/self/mem", O_RDWR);
	if (memory < 0)
		_exit(1);
	stop_other_threads();
	find_anonymous_memory();
	/* Each round's damage stays for ten, so that the recorder finds it still there. */
	for (int round = 0; round < ROUNDS; round++)
		scribble((uint64_t)__builtin_frame_address(0) + 16, seed * ROUNDS + round / 10);
	_exit(0);
}
