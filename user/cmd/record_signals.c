// SPDX-License-Identifier: GPL-2.0-or-later
#include "cmd/record_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/clock.h"

/* Other threads block these signals, so a handler only ever interrupts the one that sets these. */
static const struct child *volatile watched_child;
static struct session *volatile running_session;
static volatile sig_atomic_t must_stop, cut_short, interrupted;
static atomic_bool output_asked;

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	(void)context;
	if (number == SIGUSR2) {
		output_asked = true;
		if (running_session)
			session_hurry(running_session);
	} else if (number == SIGCHLD) {
		must_stop |= child_has_ended(watched_child);
	} else {
		must_stop = cut_short = true;
		interrupted |= number != SIGALRM;
		/* The terminal sends its own to the command as well. */
		if (number != SIGALRM && watched_child->pid && info->si_code != SI_KERNEL)
			kill(watched_child->pid, number);
	}
	if (must_stop && running_session)
		session_stop(running_session);
	errno = saved_errno;
}

void endings_catch(const struct child *child)
{
	static const int endings[] = {
		SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM, SIGCHLD, SIGUSR2
	};
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP },
			 old;
	sigset_t caught;

	watched_child = child;
	sigemptyset(&caught);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		sigaddset(&caught, endings[i]);
	action.sa_mask = caught;
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		/* nohup's wish is kept. */
		sigaction(endings[i], NULL, &old);
		if (endings[i] != SIGHUP || old.sa_handler != SIG_IGN)
			sigaction(endings[i], &action, NULL);
	}
	sigprocmask(SIG_UNBLOCK, &caught, NULL);
	/* These become errors of the write that meets them. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

void endings_stop_session(struct session *session, u64 duration_ns)
{
	u64 us = (duration_ns + NS_PER_US - 1) / NS_PER_US;
	struct itimerval timer = { .it_value = { .tv_sec = (time_t)(us / 1000000),
						 .tv_usec = (suseconds_t)(us % 1000000) } };

	running_session = session;
	setitimer(ITIMER_REAL, &timer, NULL);
	if (session && (must_stop || child_has_ended(watched_child)))
		session_stop(session);
}

void endings_hold(bool hold)
{
	sigset_t held;

	sigemptyset(&held);
	sigaddset(&held, SIGINT);
	sigaddset(&held, SIGTERM);
	sigprocmask(hold ? SIG_BLOCK : SIG_UNBLOCK, &held, NULL);
}

bool signals_take_output_request(void)
{
	return atomic_exchange(&output_asked, false);
}

bool endings_cut_short(void)
{
	return cut_short;
}

bool endings_interrupted(void)
{
	return interrupted;
}

void reserve_standard_descriptors(void)
{
	int fd;

	/* They close at exec, so a command finds its streams as we did. */
	do {
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	} while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}
