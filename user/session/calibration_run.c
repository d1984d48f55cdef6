// SPDX-License-Identifier: GPL-2.0-or-later
#include "session/calibration_run.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

#define LOOP_DEPTH 26
#define STEPS_IN_A_ROUND 10000
#define SHORTEST_WARM_UP_NS (300 * NS_PER_MS)
#define LONGEST_WARM_UP_NS (3 * NS_PER_SEC)

/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline)) void descend(_Atomic u64 *rounds, int depth)
{
	u64 value = depth;

	if (depth)
		descend(rounds, depth - 1);
	/* Or the call above would become a jump, and leave no frame. */
	__asm__ volatile("");
	while (!depth && rounds) {
		for (int i = 0; i < STEPS_IN_A_ROUND; i++) {
			value = value * 6364136223846793005ULL + 1;
			__asm__ volatile("" : "+r"(value));
		}
		atomic_fetch_add_explicit(rounds, 1, memory_order_relaxed);
	}
}

int busy_loop_start(struct busy_loop *loop, struct error *err)
{
	pid_t parent = getpid();

	loop->rounds = mmap(NULL, sizeof(*loop->rounds), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	loop->pid = loop->rounds == MAP_FAILED ? -1 : fork();
	if (loop->pid < 0)
		return fail(err, "cannot start a process to measure with: %m; name one with -p");
	if (loop->pid)
		return 0;
	/* However calibrate ends, this must not be left running. */
	if (!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == parent)
		descend(loop->rounds, LOOP_DEPTH);
	_exit(0);
}

void busy_loop_stop(struct busy_loop *loop)
{
	kill(loop->pid, SIGKILL);
	waitpid(loop->pid, NULL, 0);
	munmap((void *)loop->rounds, sizeof(*loop->rounds));
}

double busy_loop_speed(const struct busy_loop *loop, u64 length_ns)
{
	struct timespec length = timespec_of(length_ns);
	u64 start_ns = monotonic_ns(), before = *loop->rounds;

	nanosleep(&length, NULL);
	return (double)(*loop->rounds - before) * 1e9 / (double)(monotonic_ns() - start_ns);
}

struct reading {
	struct account account;
	u64 time_ns, recorder_ns, rounds;
};

/* Only this thread's time counts: names are a cost that no rate changes. Fails if the target has gone. */
static int step_and_read(struct session *session, const struct busy_loop *loop,
			 struct reading *reading, struct error *err)
{
	int result;

	do {
		result = session_step(session, err);
	} while (result > 0 && !session_horizon_ns(session));
	if (!result)
		return fail(
			err,
			"the target exited while it was measured; name one that runs for longer");
	if (result < 0)
		return -1;
	*reading = (struct reading){ *session_account(session), monotonic_ns(),
				     clock_ns(CLOCK_THREAD_CPUTIME_ID), loop ? *loop->rounds : 0 };
	return 0;
}

static double growth(const struct reading *first, const struct reading *last, enum counter counter)
{
	return (double)last->account.count[counter] - (double)first->account.count[counter];
}

static int measure(struct session *session, const struct busy_loop *loop, u64 length_ns,
		   struct calibration_result *measured, struct error *err)
{
	struct reading first = { 0 }, last = { 0 };
	double samples, cpu_ns, elapsed_ns;
	u64 warm_ns;

	do {
		last = first;
		if (step_and_read(session, loop, &first, err))
			return -1;
		warm_ns = first.account.count[COUNT_ELAPSED_NS];
	} while (warm_ns < SHORTEST_WARM_UP_NS ||
		 (growth(&last, &first, COUNT_COPY_NO_TABLE) && warm_ns < LONGEST_WARM_UP_NS));
	do {
		if (step_and_read(session, loop, &last, err))
			return -1;
	} while (growth(&first, &last, COUNT_ELAPSED_NS) < (double)length_ns);

	samples = growth(&first, &last, COUNT_RUNNING_SAMPLES);
	cpu_ns = growth(&first, &last, COUNT_CPU_NS);
	/* The account is as of its horizon, which lags if the recorder was held up. */
	elapsed_ns = growth(&first, &last, COUNT_ELAPSED_NS);
	*measured = (struct calibration_result){
		.achieved_hz = cpu_ns > 0 ?
				       (samples + growth(&first, &last, COUNT_FILTERED_SAMPLES)) *
					       1e9 / cpu_ns :
				       0,
		.samples_per_second = samples * 1e9 / elapsed_ns,
		.cpus = cpu_ns / elapsed_ns,
		.cost = cpu_ns > 0 ? (growth(&first, &last, COUNT_COST_NS) +
				      (double)(last.recorder_ns - first.recorder_ns)) /
					     cpu_ns :
				     0,
		.speed = (double)(last.rounds - first.rounds) * 1e9 /
			 (double)(last.time_ns - first.time_ns),
		.lost = (u64)growth(&first, &last, COUNT_LOST_SAMPLES),
	};
	return 0;
}

int calibration_run(const struct session_options *options, const struct busy_loop *loop,
		    u64 length_ns, struct calibration_result *measured, struct error *err)
{
	int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC), result = -1;
	struct session *session = session_open(options, &(bool){ false }, err);

	if (session)
		result = session_start(session, nowhere, err) ?:
				 measure(session, loop, length_ns, measured, err);
	session_close(session);
	if (nowhere >= 0)
		close(nowhere);
	return result;
}
