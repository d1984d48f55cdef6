// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Threads and processes, some there before SIGUSR1 and some started after it. From that signal on
 * each works for the same time, under a name that it gives itself.
 */
#include <signal.h>
#include <sys/wait.h>

#include "workload.h"

static int64_t work_ns;
static int gate[2]; /* each waits here for its byte */

static FRAME int64_t work(void)
{
	return burn(work_ns);
}

static FRAME void *take_part(void *name)
{
	char key[32], byte;

	name_thread(name);
	snprintf(key, sizeof(key), "%s_tid", (char *)name);
	tell(key, gettid());
	CHECK(read(gate[0], &byte, 1) == 1);
	snprintf(key, sizeof(key), "%s_ns", (char *)name);
	tell(key, work());
	return NULL;
}

static FRAME void start_worker(char *name, char *child_name)
{
	pid_t worker = fork();

	CHECK(worker >= 0);
	if (worker > 0)
		return;
	if (child_name)
		start_worker(child_name, NULL);
	take_part(name);
	wait(NULL);
	_exit(0);
}

int main(int argc, char **argv)
{
	static const char a_byte_each[7];
	sigset_t go;
	int number;

	need_arguments(argc, 1, "SECONDS");
	work_ns = amount(argv[1], SECOND);
	CHECK(pipe(gate) == 0);
	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);

	start_worker("old_worker", "old_grandchild");
	pthread_t old_thread = start_thread(take_part, "old_thread");

	sigwait(&go, &number);
	start_worker("new_worker", "new_grandchild");
	pthread_t new_thread = start_thread(take_part, "new_thread");

	CHECK(write(gate[1], a_byte_each, sizeof(a_byte_each)) > 0);
	take_part("leader");
	pthread_join(old_thread, NULL);
	pthread_join(new_thread, NULL);
	while (wait(NULL) > 0)
		;
	return 0;
}
