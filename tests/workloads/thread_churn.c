// SPDX-License-Identifier: GPL-2.0-or-later
/* Keeps a number of sleeping threads alive, and replaces the oldest at a steady rate. */
#include <semaphore.h>

#include "workload.h"

struct sleeper {
	pthread_t thread;
	sem_t leave;
	int64_t born_ns;
};

static FRAME void *doze(void *leave)
{
	while (sem_wait(leave) != 0)
		continue;
	return NULL;
}

static void begin(struct sleeper *sleeper)
{
	pthread_attr_t tiny_stack;

	pthread_attr_init(&tiny_stack);
	pthread_attr_setstacksize(&tiny_stack, 32 << 10);
	pthread_attr_setguardsize(&tiny_stack, 0);
	sem_init(&sleeper->leave, 0, 0);
	sleeper->born_ns = wall_ns();
	CHECK(pthread_create(&sleeper->thread, &tiny_stack, doze, &sleeper->leave) == 0);
}

/* Returns how long it lived. */
static int64_t end(struct sleeper *sleeper)
{
	sem_post(&sleeper->leave);
	pthread_join(sleeper->thread, NULL);
	return wall_ns() - sleeper->born_ns;
}

int main(int argc, char **argv)
{
	need_arguments(argc, 3, "THREADS REPLACED-A-SECOND SECONDS");

	int64_t count = amount(argv[1], 1), rate = amount(argv[2], 1), lived = 0, start;
	struct sleeper *sleepers = calloc(count, sizeof(*sleepers));

	CHECK(sleepers);
	for (int64_t i = 0; i < count; i++)
		begin(&sleepers[i]);
	tell("ready", 1);
	start = wall_ns();
	for (int64_t done = 0; done < amount(argv[3], rate); done++) {
		int64_t early = start + done * SECOND / rate - wall_ns();

		if (early > 20 * MS)
			nap(early);
		lived += end(&sleepers[done % count]);
		begin(&sleepers[done % count]);
	}
	tell("replaced", 1);
	for (int64_t i = 0; i < count; i++)
		lived += wall_ns() - sleepers[i].born_ns;
	tell("lived_ns", lived);
	_exit(0);
}
