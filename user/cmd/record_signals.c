// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A thread of its own takes the signals. The main one can be held up for long, by a target's
 * memory map or a hung mount, and the recording must end on time all the same.
 */
#include "cmd/record_signals.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/background.h"
#include "base/clock.h"
#include "process/procfs.h"
#include "symbols/debuginfod.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* These are under the lock. */
static struct child watched_child;
static struct session *running_session;
static bool must_stop, is_finishing;
static u64 output_asked_ns;

static atomic_bool cut_short, interrupted;
static sigset_t caught;

static void note_ending(const siginfo_t *info)
{
	int number = info->si_signo;

	must_stop = true;
	cut_short = true;
	if (number == SIGALRM)
		return;
	interrupted = true;
	if (is_finishing)
		debuginfod_interrupt();
	/* The terminal sends its own to the command as well, and a limit's is for us alone. */
	if (watched_child.pid && info->si_code != SI_KERNEL)
		kill(watched_child.pid, number);
}

static void on_signal(const siginfo_t *info)
{
	switch (info->si_signo) {
	case SIGUSR1:
		/* Log rotation sends it. It would end a command that does not expect it. */
		if (watched_child.pid && procfs_expects_signal(watched_child.pid, SIGUSR1))
			kill(watched_child.pid, SIGUSR1);
		break;
	case SIGUSR2:
		output_asked_ns = output_asked_ns ?: monotonic_ns();
		if (running_session)
			session_hurry(running_session);
		break;
	case SIGCHLD:
		must_stop |= child_has_ended(&watched_child);
		break;
	default:
		note_ending(info);
	}
	if (must_stop && running_session)
		session_stop(running_session);
}

static void *take_signals(void *unused)
{
	for (siginfo_t info;;) {
		if (sigwaitinfo(&caught, &info) < 0)
			continue;
		pthread_mutex_lock(&lock);
		on_signal(&info);
		pthread_mutex_unlock(&lock);
	}
	return unused;
}

/* These can't be blocked, since a fault raises them too. One that was sent is an ending like any. */
static void on_fault(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (info->si_code <= 0) {
		kill(getpid(), SIGTERM);
		return;
	}
	signal(number, SIG_DFL);
	raise(number);
}

int endings_catch(const struct child *child, struct error *err)
{
	/* Those that end no program, and those that are handled otherwise below. */
	static const int others[] = { SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH,
				      SIGURG,  SIGPIPE, SIGXFSZ, SIGSEGV, SIGBUS };
	struct sigaction fault = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_RESTART },
			 hangup;
	pthread_t thread;

	watched_child = *child;
	sigfillset(&caught);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		sigdelset(&caught, others[i]);
	/* nohup's wish is kept. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler == SIG_IGN)
		sigdelset(&caught, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &caught, NULL);
	/* If it were ignored, as a parent may have left it, the command's status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	sigaction(SIGSEGV, &fault, NULL);
	sigaction(SIGBUS, &fault, NULL);
	/* These become errors of the write that meets them. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (!background_start(&thread, "hrsample-signal", take_signals, NULL))
		return fail(err, "cannot start a thread; raise the limit on processes (ulimit -u)");
	pthread_detach(thread);
	return 0;
}

void endings_stop_session(struct session *session, u64 duration_ns)
{
	u64 us = (duration_ns + NS_PER_US - 1) / NS_PER_US;
	struct itimerval timer = { .it_value = { .tv_sec = (time_t)(us / 1000000),
						 .tv_usec = (suseconds_t)(us % 1000000) } };

	pthread_mutex_lock(&lock);
	running_session = session;
	setitimer(ITIMER_REAL, &timer, NULL);
	if (session && (must_stop || child_has_ended(&watched_child)))
		session_stop(session);
	pthread_mutex_unlock(&lock);
}

void endings_begin_finishing(void)
{
	pthread_mutex_lock(&lock);
	is_finishing = true;
	pthread_mutex_unlock(&lock);
}

int endings_wait_for_child(struct child *child)
{
	int status = child_wait(child);

	/* It is reaped only once its PID is forgotten, so that no signal is passed to a stranger. */
	pthread_mutex_lock(&lock);
	watched_child.pid = 0;
	pthread_mutex_unlock(&lock);
	waitpid(child->pid, NULL, 0);
	child->pid = 0;
	return status;
}

bool signals_take_output_request(u64 horizon_ns)
{
	bool is_due;

	pthread_mutex_lock(&lock);
	is_due = output_asked_ns && output_asked_ns <= horizon_ns;
	if (is_due)
		output_asked_ns = 0;
	pthread_mutex_unlock(&lock);
	return is_due;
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
