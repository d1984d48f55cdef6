// SPDX-License-Identifier: GPL-2.0-or-later
#include "cmd/record_child.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cmd/commands.h"
#include "base/sudo.h"

/* The socket closes at a successful exec; otherwise it carries the errno. */
static _Noreturn void run(int socket, char **command, bool as_root)
{
	int failure;
	char go;

	failure = !as_root && sudo_become_caller() ? errno : 0;
	if (read(socket, &go, 1) != 1)
		_exit(STATUS_FAILED_WITH_COMMAND);
	if (!failure) {
		execvp(command[0], command);
		failure = errno;
	}
	send(socket, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(STATUS_CANNOT_RUN);
}

int child_fork(struct child *child, char **command, bool as_root, bool diverts_output,
	       struct error *err)
{
	int sockets[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return fail(err, "cannot start %s: %m; raise the limit on open files", command[0]);
	pid = fork();
	if (!pid) {
		close(sockets[0]);
		if (diverts_output)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		run(sockets[1], command, as_root);
	}
	if (pid < 0) {
		fail(err, "cannot start %s: %m; raise the limit on processes", command[0]);
		close(sockets[0]);
	} else {
		*child = (struct child){ pid, sockets[0], command[0] };
	}
	close(sockets[1]);
	return pid < 0 ? -1 : 0;
}

/* execvp also says EACCES when a folder on the PATH is closed to the user, as root's are under sudo. */
static bool is_on_path(const char *name)
{
	char *folders = xstrdup(getenv("PATH") ?: "/bin:/usr/bin"), *rest = folders;
	bool found = strchr(name, '/');

	for (char *folder; !found && (folder = strsep(&rest, ":"));) {
		char *path = xasprintf("%s/%s", *folder ? folder : ".", name);

		found = !access(path, F_OK);
		free(path);
	}
	free(folders);
	return found;
}

int child_release(struct child *child, struct error *err)
{
	int failure;

	send(child->socket, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(recv(child->socket, &failure, sizeof(failure), MSG_WAITALL)) !=
	    sizeof(failure))
		return 0;
	if (failure == ENOENT || !is_on_path(child->name)) {
		fail(err, "%s: command not found; check its name, or give its path", child->name);
		return STATUS_NOT_FOUND;
	}
	fail(err, "cannot run %s: %s; check that it is a program which this user may execute",
	     child->name, strerror(failure));
	return STATUS_CANNOT_RUN;
}

int child_wait(const struct child *child)
{
	siginfo_t info = { 0 };

	close(child->socket);
	if (TEMP_FAILURE_RETRY(waitid(P_PID, child->pid, &info, WEXITED | WNOWAIT)))
		return STATUS_FAILED_WITH_COMMAND;
	return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

bool child_has_ended(const struct child *child)
{
	siginfo_t info = { 0 };

	return child->pid && !waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT) &&
	       info.si_pid;
}
