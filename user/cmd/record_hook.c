// SPDX-License-Identifier: GPL-2.0-or-later
#include "cmd/record_hook.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#include "base/alloc.h"
#include "base/sudo.h"

#define TIMEOUT_MS 10000

static int split(const char *command, wordexp_t *words, struct error *err)
{
	if (wordexp(command, words, WRDE_NOCMD))
		return fail(
			err,
			"--on-output runs no shell, so '%s' cannot work; put it in a script, which gets the file as $1",
			command);
	if (words->we_wordc)
		return 0;
	wordfree(words);
	return fail(err, "--on-output was given no command; name one that takes a file");
}

int hook_check(const char *command, struct error *err)
{
	wordexp_t words;

	if (split(command, &words, err))
		return -1;
	wordfree(&words);
	return 0;
}

static void run_once(char **arguments, const char *path)
{
	int failure, status;
	pid_t pid;

	failure = posix_spawnp(&pid, arguments[0], NULL, NULL, arguments, environ);
	if (failure)
		notice("--on-output: cannot run %s for %s: %s", arguments[0], path,
		       strerror(failure));
	else if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status)
		notice("--on-output: %s ended with status %d for %s", arguments[0],
		       WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), path);
}

static void ignore(int number)
{
	(void)number;
}

static _Noreturn void serve(int socket, const wordexp_t *words, bool as_root, bool diverts_output)
{
	char **arguments = xcalloc(words->we_wordc + 2, sizeof(*arguments));
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	char path[PATH_MAX + 1];
	ssize_t size;

	/* Away from the terminal's Ctrl-C, after which the last file is still to come. */
	setsid();
	/* pkill finds this process by the recorder's name. Unlike SIG_IGN, a handler ends at exec. */
	signal(SIGUSR1, ignore);
	signal(SIGUSR2, ignore);
	dup2(nothing, STDIN_FILENO);
	if (diverts_output)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (!as_root && sudo_become_caller()) {
		notice("--on-output: cannot become the user who called sudo: %m; try --as-root");
		_exit(1);
	}
	memcpy(arguments, words->we_wordv, words->we_wordc * sizeof(*arguments));
	arguments[words->we_wordc] = path;
	while ((size = TEMP_FAILURE_RETRY(recv(socket, path, PATH_MAX, 0))) > 0) {
		path[size] = '\0';
		run_once(arguments, path);
	}
	_exit(0);
}

int hook_start(struct hook *hook, const char *command, bool as_root, bool diverts_output,
	       struct error *err)
{
	int sockets[2];
	wordexp_t words;
	pid_t pid = -1;

	if (split(command, &words, err))
		return -1;
	if (!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets)) {
		pid = fork();
		close(sockets[pid > 0]);
		if (!pid)
			serve(sockets[1], &words, as_root, diverts_output);
	}
	if (pid < 0)
		fail(err,
		     "cannot start a process for --on-output: %m; raise the limits on files and processes");
	else
		*hook = (struct hook){ pid, sockets[0] };
	wordfree(&words);
	return pid < 0 ? -1 : 0;
}

void hook_run(const struct hook *hook, const char *path)
{
	/* A name that starts with a dash would be taken for an option. */
	char *argument = xasprintf("%s%s", *path == '-' ? "./" : "", path);

	if (hook->pid &&
	    send(hook->socket, argument, strlen(argument), MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		notice("--on-output is not run for %s: %s", path,
		       errno == EAGAIN ? "too many files are waiting for it" :
					 "its process has ended");
	free(argument);
}

void hook_finish(struct hook *hook)
{
	struct pollfd ended = { .fd = hook->socket, .events = POLLIN };

	if (!hook->pid)
		return;
	shutdown(hook->socket, SHUT_WR);
	if (TEMP_FAILURE_RETRY(poll(&ended, 1, TIMEOUT_MS)) > 0)
		waitpid(hook->pid, NULL, 0);
	else
		notice("--on-output is still busy, and goes on in process %d", hook->pid);
	close(hook->socket);
	hook->pid = 0;
}
