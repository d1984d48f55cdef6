// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: relay tiers|pool|build ROUNDS
 *
 * tiers: "front" asks "middle" over loopback TCP, which works in render() and then asks "back", which
 *        works three times as long in scan().
 * pool:  eight workers wait in take_job() for a producer that is nearly always in produce().
 * build: a process for each CPU works in compile(), and then one alone in link_all(), as long.
 */
#include <arpa/inet.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/wait.h>

#include "workload.h"

static int rounds;

/* By the wall clock, so that it stays true on a busy machine. */
INLINE int64_t work(int64_t ns)
{
	int64_t start = wall_ns();

	while (wall_ns() < start + ns)
		spin(20 * US);
	return wall_ns() - start;
}

#define STAGE(name)                           \
	static FRAME int64_t name(int64_t ns) \
	{                                     \
		return work(ns);              \
	}
STAGE(render)
STAGE(scan)
STAGE(produce)
STAGE(do_job)
STAGE(compile)
STAGE(link_all)

static void connect_ends(int ends[2])
{
	struct sockaddr_in at = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	CHECK(!bind(listener, (struct sockaddr *)&at, sizeof(at)) && !listen(listener, 1) &&
	      !getsockname(listener, (struct sockaddr *)&at, &(socklen_t){ sizeof(at) }));
	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(!connect(ends[0], (struct sockaddr *)&at, sizeof(at)));
	ends[1] = accept(listener, NULL, NULL);
}

static FRAME void request(int server)
{
	char byte = 0;

	CHECK(write(server, &byte, 1) == 1 && read(server, &byte, 1) == 1);
}

static void serve(const char *name, int client, int server)
{
	int64_t worked_ns = 0;
	char byte;

	name_thread(name);
	for (int i = 0; i < rounds; i++) {
		CHECK(read(client, &byte, 1) == 1);
		worked_ns += server ? render(10 * MS) : scan(30 * MS);
		if (server)
			request(server);
		CHECK(write(client, &byte, 1) == 1);
	}
	tell(name, worked_ns);
	_exit(0);
}

static void run_tiers(void)
{
	int upper[2], lower[2];

	connect_ends(upper);
	connect_ends(lower);
	if (!fork())
		serve("back", lower[1], 0);
	if (!fork())
		serve("middle", upper[1], lower[0]);
	name_thread("front");
	for (int i = 0; i < rounds; i++)
		request(upper[0]);
}

static sem_t jobs;

static FRAME void take_job(void)
{
	sem_wait(&jobs);
}

static void *run_worker(void *unused)
{
	for (name_thread("worker");; do_job(MS))
		take_job();
	return unused;
}

static void run_pool(void)
{
	sem_init(&jobs, 0, 0);
	for (int i = 0; i < 8; i++)
		start_thread(run_worker, NULL);
	name_thread("producer");
	for (int i = 0; i < rounds; i++) {
		produce(4 * MS);
		sem_post(&jobs);
	}
}

static void run_build(void)
{
	int64_t start = wall_ns();
	cpu_set_t allowed, one;

	CHECK(!sched_getaffinity(0, sizeof(allowed), &allowed));
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &allowed) || fork())
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		sched_setaffinity(0, sizeof(one), &one);
		_exit(!compile(10 * MS * rounds));
	}
	while (wait(NULL) > 0)
		continue;
	tell("parallel_ns", wall_ns() - start);
	tell("serial_ns", link_all(10 * MS * rounds));
}

int main(int argc, char **argv)
{
	need_arguments(argc, 2, "tiers|pool|build ROUNDS");
	rounds = (int)amount(argv[2], 1);
	(!strcmp(argv[1], "tiers") ? run_tiers : !strcmp(argv[1], "pool") ? run_pool : run_build)();
	while (wait(NULL) > 0)
		continue;
	return 0;
}
