// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/background.h"

#include <sched.h>
#include <signal.h>

/* Whatever ulimit -s says: parsers of untrusted files recurse. */
#define STACK_SIZE (8 << 20)

bool background_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
	sigset_t blocked, before;
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	sigfillset(&blocked);
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);

	bool started = !pthread_create(thread, &attributes, run, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	if (started)
		pthread_setname_np(*thread, name);
	return started;
}

void background_set_idle(pthread_t thread, bool idle)
{
	pthread_setschedparam(thread, idle ? SCHED_IDLE : SCHED_OTHER, &(struct sched_param){ 0 });
}

void background_set_realtime(bool realtime)
{
	sched_setscheduler(0, (realtime ? SCHED_FIFO : SCHED_OTHER) | SCHED_RESET_ON_FORK,
			   &(struct sched_param){ realtime });
}
