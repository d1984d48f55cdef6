// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: holdups WAY ROUNDS
 *
 * "hog" spends 20 ms at a time in hold(), and for all of that the victims wait for it in await_hog().
 * Behind a lock there are four, which pass it on among themselves at once.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

#define VICTIMS 4
#define SEATS 8

static pthread_mutex_t the_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t the_rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t the_condition = PTHREAD_COND_INITIALIZER;
static sem_t the_semaphore;
static atomic_uint tickets, seats[SEATS] = { 1 };
static __thread unsigned int ticket;
static __thread bool is_hog;
static struct shared {
	pthread_mutex_t mutex;
	atomic_bool is_done;
} * shared;
static int rounds, turns, file, ends[2];
static const char *way;

static bool is(const char *name)
{
	return !strcmp(way, name);
}

static FRAME void hold(void)
{
	burn(2 * MS);
	nap(18 * MS);
}

static void lock_range(short type)
{
	CHECK(!fcntl(file, F_SETLKW, &(struct flock){ .l_type = type, .l_len = 1 }));
}

/* A fixed limit would fall into step with the holder, and each release would meet the same part of it. */
static void lock_patiently(void)
{
	struct timespec until;

	do {
		int64_t ns = read_clock(CLOCK_REALTIME) + 2 * MS + random() % (2 * MS);

		until = (struct timespec){ ns / SECOND, ns % SECOND };
	} while (pthread_mutex_timedlock(&the_mutex, &until));
}

/* A queue in which each waiter sleeps on a word of its own. */
static void take_seat(void)
{
	atomic_uint *seat;

	ticket = atomic_fetch_add(&tickets, 1);
	for (seat = &seats[ticket % SEATS]; !atomic_exchange(seat, 0);)
		syscall(SYS_futex, seat, FUTEX_WAIT_PRIVATE, 0, NULL);
}

static void leave_seat(void)
{
	atomic_store(&seats[(ticket + 1) % SEATS], 1);
	syscall(SYS_futex, &seats[(ticket + 1) % SEATS], FUTEX_WAKE_PRIVATE, 1);
}

static FRAME void acquire(void)
{
	if (is("mutex") || is("two_hogs"))
		pthread_mutex_lock(&the_mutex);
	else if (is("timed"))
		lock_patiently();
	else if (is("shared"))
		pthread_mutex_lock(&shared->mutex);
	else if (is("readers") || is("writers"))
		(is("readers") == is_hog ? pthread_rwlock_wrlock :
					   pthread_rwlock_rdlock)(&the_rwlock);
	else if (is("semaphore"))
		sem_wait(&the_semaphore);
	else if (is("flock"))
		flock(file, LOCK_EX);
	else if (is("fcntl"))
		lock_range(F_WRLCK);
	else if (is("seats"))
		take_seat();
	else
		errx(2, "no way %s", way);
}

static FRAME void release(void)
{
	if (is("shared"))
		pthread_mutex_unlock(&shared->mutex);
	else if (is("readers") || is("writers"))
		pthread_rwlock_unlock(&the_rwlock);
	else if (is("semaphore"))
		sem_post(&the_semaphore);
	else if (is("flock"))
		flock(file, LOCK_UN);
	else if (is("fcntl"))
		lock_range(F_UNLCK);
	else if (is("seats"))
		leave_seat();
	else
		pthread_mutex_unlock(&the_mutex);
}

static bool is_between_processes(void)
{
	return is("shared") || is("flock") || is("fcntl");
}

static void *run_hog(void *name)
{
	name_thread(name);
	is_hog = true;
	for (int i = 0; i < rounds; i++) {
		acquire();
		hold();
		release();
		nap(5 * MS);
	}
	shared->is_done = true;
	return NULL;
}

static void *hold_once(void *unused)
{
	name_thread("hog");
	hold();
	return unused;
}

static FRAME void await_hog(void)
{
	char byte;

	if (is("join")) {
		pthread_join(start_thread(hold_once, NULL), NULL);
	} else if (is("child")) {
		if (!fork())
			_exit(hold_once(NULL) != NULL);
		wait(NULL);
	} else if (is("condition")) {
		pthread_mutex_lock(&the_mutex);
		for (int seen = turns; turns == seen && turns < rounds;)
			pthread_cond_wait(&the_condition, &the_mutex);
		pthread_mutex_unlock(&the_mutex);
	} else if (ends[0]) {
		CHECK(read(ends[0], &byte, 1) == 1);
	} else {
		acquire();
	}
}

static void open_file(void)
{
	file = open("the.lock", O_RDWR | O_CREAT, 0600);
	CHECK(file >= 0);
}

static void *run_victim(void *unused)
{
	name_thread("victim");
	open_file();
	while (!shared->is_done) {
		await_hog();
		release();
		nap(2 * MS);
	}
	return unused;
}

static void contend(void)
{
	pthread_t threads[VICTIMS + 1];
	int count = 0;

	for (int i = 0; i < VICTIMS; i++) {
		if (!is_between_processes())
			threads[count++] = start_thread(run_victim, NULL);
		else if (!fork())
			_exit(run_victim(NULL) != NULL);
	}
	if (is("two_hogs"))
		threads[count++] = start_thread(run_hog, "other hog");
	open_file();
	run_hog("hog");
	while (count--)
		pthread_join(threads[count], NULL);
	while (wait(NULL) > 0)
		continue;
}

static void connect_by_tcp(void)
{
	struct sockaddr_in at = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	CHECK(!bind(listener, (struct sockaddr *)&at, sizeof(at)) && !listen(listener, 1) &&
	      !getsockname(listener, (struct sockaddr *)&at, &(socklen_t){ sizeof(at) }));
	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(!connect(ends[0], (struct sockaddr *)&at, sizeof(at)));
	ends[1] = accept(listener, NULL, NULL);
	tell("port", ntohs(at.sin_port));
}

static void *announce(void *unused)
{
	name_thread("hog");
	for (int i = 0; i < rounds; i++) {
		hold();
		pthread_mutex_lock(&the_mutex);
		turns++;
		pthread_cond_signal(&the_condition);
		pthread_mutex_unlock(&the_mutex);
		CHECK(!ends[1] || write(ends[1], "", 1) == 1);
	}
	return unused;
}

static void await_events(void)
{
	if (is("pipe"))
		CHECK(!pipe(ends));
	if (is("unix"))
		CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	if (is("tcp"))
		connect_by_tcp();
	if (ends[0] && !fork())
		_exit(announce(NULL) != NULL);
	if (is("condition"))
		start_thread(announce, NULL);
	name_thread("victim");
	for (int i = 0; i < rounds; i++)
		await_hog();
	wait(NULL);
}

int main(int argc, char **argv)
{
	pthread_mutexattr_t between_processes;

	need_arguments(argc, 2, "WAY ROUNDS");
	way = argv[1];
	rounds = (int)amount(argv[2], 1);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	pthread_mutexattr_init(&between_processes);
	pthread_mutexattr_setpshared(&between_processes, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(&shared->mutex, &between_processes);
	sem_init(&the_semaphore, 0, 1);
	if (is("condition") || is("pipe") || is("unix") || is("tcp") || is("child") || is("join"))
		await_events();
	else
		contend();
	return 0;
}
