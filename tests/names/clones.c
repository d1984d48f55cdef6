// SPDX-License-Identifier: GPL-2.0-or-later
/* All of its time is in pieces that GCC splits off: rare.cold, guarded.part.0 and narrow.isra.0. */
#include "timed.h"

static volatile int yes = 1;

static __attribute__((cold, noipa)) void complain(void)
{
	yes = 1;
}

__attribute__((noipa)) int rare(void)
{
	if (yes) {
		complain();
		WORK()
		return yes;
	}
	return 0;
}

void guarded(int wanted)
{
	if (__builtin_expect(!wanted, 1))
		return;
	WORK()
	WORK()
	WORK()
	WORK()
	WORK()
	WORK()
	WORK()
	WORK()
}

struct pair {
	int used, unused;
};

static __attribute__((noinline)) void narrow(const struct pair *pair)
{
	yes = pair->used;
	WORK()
}

static FRAME void call_all(const struct pair *pair)
{
	guarded(yes);
	for (int i = 0; i < 8; i++) {
		rare();
		narrow(pair);
	}
}

int main(int argc, char **argv)
{
	for (int64_t end = start_clock(argc, argv); cpu_ns() < end;)
		call_all(&(struct pair){ 1, 2 });
	return 0;
}
