// SPDX-License-Identifier: GPL-2.0-or-later
/* Waits in one way, in a function named after it, and says for how long. */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "workload.h"

#define PAUSE (20 * MS)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t held;
static int ends[2];
static int64_t deadline;

/* For how long the calling thread, always the same one, has waited for a CPU. */
static int64_t runnable_ns(void)
{
	static int fd;
	char text[96] = "";

	if (!fd)
		fd = open("/proc/thread-self/schedstat", O_RDONLY);
	CHECK(pread(fd, text, sizeof(text) - 1, 0) > 0);
	return strtoll(strchr(text, ' '), NULL, 10);
}

static int64_t blocked_ns(void)
{
	int64_t runnable, off_cpu;

	/* Once more if the thread was preempted between the clocks. */
	do {
		runnable = runnable_ns();
		off_cpu = wall_ns() - cpu_ns();
	} while (runnable != runnable_ns());
	return off_cpu - runnable;
}

static FRAME void *hold_mutex(void *unused)
{
	name_thread("holder");
	pthread_mutex_lock(&mutex);
	pthread_barrier_wait(&held);
	nap(PAUSE);
	pthread_mutex_unlock(&mutex);
	return unused;
}

static FRAME int64_t in_mutex(void)
{
	int64_t before = blocked_ns();

	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
	return blocked_ns() - before;
}

static int64_t contend(void)
{
	pthread_barrier_init(&held, NULL, 2);
	pthread_t holder = start_thread(hold_mutex, NULL);

	pthread_barrier_wait(&held);
	int64_t waited = in_mutex();

	pthread_join(holder, NULL);
	pthread_barrier_destroy(&held);
	return waited;
}

static FRAME void *send_slowly(void *unused)
{
	name_thread("sender");
	do
		nap(PAUSE);
	while (write(ends[1], "x", 1) == 1);
	return unused;
}

static void connect_over_tcp(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr *name = (struct sockaddr *)&address;
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	CHECK(bind(listener, name, size) == 0 && getsockname(listener, name, &size) == 0);
	CHECK(listen(listener, 1) == 0);
	ends[1] = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(connect(ends[1], name, size) == 0);
	ends[0] = accept(listener, NULL, NULL);
	start_thread(send_slowly, NULL);
}

static void open_pipe(void)
{
	CHECK(pipe(ends) == 0);
	start_thread(send_slowly, NULL);
}

static FRAME int64_t in_read(void)
{
	int64_t before = blocked_ns();
	char byte;

	CHECK(read(ends[0], &byte, 1) == 1);
	return blocked_ns() - before;
}

static FRAME int64_t in_poll(void)
{
	struct pollfd input = { .fd = ends[0], .events = POLLIN };
	int64_t before = blocked_ns();
	char byte;

	CHECK(poll(&input, 1, -1) == 1 && read(ends[0], &byte, 1) == 1);
	return blocked_ns() - before;
}

static void open_file(void)
{
	ends[0] = open("/mnt/journal", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	CHECK(ends[0] >= 0);
}

static FRAME int64_t in_fsync(void)
{
	int64_t before = blocked_ns();

	CHECK(write(ends[0], "entry\n", 6) == 6 && fsync(ends[0]) == 0);
	return blocked_ns() - before;
}

static FRAME int64_t in_nanosleep(void)
{
	int64_t before = blocked_ns();

	nap(PAUSE);
	return blocked_ns() - before;
}

static FRAME int64_t in_stop(void)
{
	int64_t before = blocked_ns();

	raise(SIGSTOP);
	return blocked_ns() - before;
}

/* The child goes on to wait, and the parent lets it continue a while after each stop. */
static void start_warden(void)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		return;
	while (waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status)) {
		nap(PAUSE);
		kill(child, SIGCONT);
	}
	exit(0);
}

static FRAME void *compete(void *unused)
{
	name_thread("rival");
	while (wall_ns() < deadline)
		spin(MS);
	return unused;
}

static void start_rivals(void)
{
	start_thread(compete, NULL);
	start_thread(compete, NULL);
}

static FRAME int64_t in_run_queue(void)
{
	int64_t before = runnable_ns();

	burn(PAUSE);
	return runnable_ns() - before;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*prepare)(void);
		int64_t (*wait)(void);
	} ways[] = {
		{ "mutex", NULL, contend },	   { "socket", connect_over_tcp, in_read },
		{ "pipe", open_pipe, in_read },	   { "poll", open_pipe, in_poll },
		{ "fsync", open_file, in_fsync },  { "nanosleep", NULL, in_nanosleep },
		{ "stop", start_warden, in_stop }, { "run_queue", start_rivals, in_run_queue },
	};

	need_arguments(argc, 2, "WAY SECONDS");
	deadline = wall_ns() + amount(argv[2], SECOND);
	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
		int64_t waited = 0;

		if (strcmp(argv[1], ways[i].name) != 0)
			continue;
		if (ways[i].prepare)
			ways[i].prepare();
		while (wall_ns() < deadline)
			waited += ways[i].wait();
		tell("waited_ns", waited);
		return 0;
	}
	errx(2, "no way called %s", argv[1]);
}
