// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The main thread sits in accept() and a pool of threads has nothing to do, while one request works
 * and waits for a slow back end by turns. The request's thread names itself only after a while.
 */
#include <sys/socket.h>

#include "workload.h"

#define POOL 20

static int back_end[2];
static int64_t length;

static FRAME void *await_job(void *unused)
{
	name_thread("pool");
	pause();
	return unused;
}

static FRAME void *answer_slowly(void *unused)
{
	name_thread("back_end");
	for (char byte; read(back_end[1], &byte, 1) == 1;) {
		nap(40 * MS);
		CHECK(write(back_end[1], &byte, 1) == 1);
	}
	return unused;
}

static FRAME int64_t query(void)
{
	int64_t start = wall_ns();
	char byte = 0;

	CHECK(write(back_end[0], &byte, 1) == 1 && read(back_end[0], &byte, 1) == 1);
	return wall_ns() - start;
}

static FRAME void *handle_request(void *unused)
{
	int64_t query_ns = 0;

	nap(100 * MS);
	name_thread("request");
	for (int64_t end = wall_ns() + length; wall_ns() < end;) {
		burn(10 * MS);
		query_ns += query();
	}
	tell("query_ns", query_ns);
	exit(0);
	return unused;
}

int main(int argc, char **argv)
{
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	sa_family_t any_name = AF_UNIX;

	need_arguments(argc, 1, "SECONDS");
	length = amount(argv[1], SECOND);
	CHECK(bind(listener, (struct sockaddr *)&any_name, sizeof(any_name)) == 0);
	CHECK(listen(listener, 1) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, back_end) == 0);
	for (int i = 0; i < POOL; i++)
		start_thread(await_job, NULL);
	start_thread(answer_slowly, NULL);
	start_thread(handle_request, NULL);
	accept(listener, NULL, NULL);
	return 1;
}
