// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: make_stream cpu|wall|offcpu HZ CPUS <SCRIPT >STREAM
 *
 * Samples a made-up process as the module would, on the module's own grid. The script's lines are:
 *
 *   thread NAME COUNT       so many threads take the steps that follow, each on the next CPU
 *   process NAME COUNT      the same, but each is a fork of the first
 *   mappings COUNT          the first process has so many more
 *   run MS STACK            a step. A stack is functions of libreplayed.c from the root, as in run;work.
 *   sleep MS STACK
 *   lock MS STACK           a wait for one mutex, which the first thread ends
 *   repeat SECONDS          repeats the steps since the last such line, until that time
 *   signal NUMBER SECONDS   is sent to the recorder
 *   lose SECONDS SECONDS    from and until when the rings have room for one running sample in ten
 */
#include <dlfcn.h>
#include <err.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../host/grid.h"
#include "base/array.h"
#include "base/clock.h"
#include "process/procfs.h"
#include "stream.h"

#define PID 1000
#define BATCH_NS (100 * NS_PER_MS)
#define LONG_WAIT_NS (400 * NS_PER_MS)
#define MAX_DEPTH 16
#define MUTEX 0x1000
#define MAPPINGS_APART (1 << 20)

struct step {
	char verb[16];
	u64 ns; /* its length; for repeat, the time at which that ends */
	u64 frames[MAX_DEPTH]; /* leaf first */
	u32 depth;
};

struct actor {
	char name[COMM_SIZE];
	size_t step, loop_start, end; /* indices of steps */
	u64 since_ns, sampled_ns;
	bool is_process, was_open;
};

struct signal_due {
	u32 number;
	u64 time_ns;
};

static ARRAY(struct step) steps;
static ARRAY(struct actor) actors;
static ARRAY(struct signal_due) signals;
static const struct hrs_grid grid = { .seed = 1, .jitter_mask = UINT64_MAX };
static struct source_stats stats;
static u64 lose_from_ns, lose_until_ns;
static u32 period_ns, nr_cpus, nr_mappings;
static bool records_waits;

static u64 take_time(double unit_ns)
{
	return (u64)(strtod(strtok(NULL, " \n") ?: "", NULL) * unit_ns);
}

static void add_step(void *library, const char *verb)
{
	struct step step = { .ns = take_time(strcmp(verb, "repeat") ? 1e6 : 1e9) };
	char *stack = xasprintf("_start;__libc_start_main;%s", strtok(NULL, " \n") ?: "");

	snprintf(step.verb, sizeof(step.verb), "%s", verb);
	for (char *name = strtok(stack, ";"); name; name = strtok(NULL, ";")) {
		if (!dlsym(library, name) || step.depth == MAX_DEPTH)
			errx(2, "no room or no function for %s", name);
		memmove(step.frames + 1, step.frames, step.depth++ * sizeof(u64));
		/* The last byte of one of its calls. */
		step.frames[0] = (uintptr_t)dlsym(library, name) + 15;
	}
	free(stack);
	array_for_each(actor, &actors)
		actor->end += actor->end == steps.count &&
			      actor->step == actors.items[actors.count - 1].step;
	array_push(&steps, step);
}

static void read_script(void *library)
{
	for (char line[256]; fgets(line, sizeof(line), stdin);) {
		const char *verb = strtok(line, " \t\n");

		if (!verb)
			continue;
		if (!strcmp(verb, "thread") || !strcmp(verb, "process")) {
			struct actor actor = { .is_process = *verb == 'p',
					       .step = steps.count,
					       .loop_start = steps.count,
					       .end = steps.count };

			snprintf(actor.name, sizeof(actor.name), "%s", strtok(NULL, " "));
			for (u64 count = take_time(1); count; count--)
				array_push(&actors, actor);
		} else if (!strcmp(verb, "signal")) {
			u32 number = take_time(1);

			array_push(&signals, (struct signal_due){ number, take_time(1e9) });
		} else if (!strcmp(verb, "mappings")) {
			nr_mappings = take_time(1);
		} else if (!strcmp(verb, "lose")) {
			lose_from_ns = take_time(1e9);
			lose_until_ns = take_time(1e9);
		} else {
			add_step(library, verb);
		}
	}
}

static void put_mapping(void *unused, const struct mapping_report *report)
{
	struct change change = { CHANGE_MAPPING, PID,
				 .mapping = { report->start, report->end, report->offset } };

	(void)unused;
	for (u64 i = 0; i <= nr_mappings && strstr(report->path, "libreplayed"); i++) {
		stream_write(stdout,
			     &(struct item){ ITEM_CHANGE, .change = change, .path = report->path });
		change.mapping.start -= MAPPINGS_APART;
		change.mapping.end -= MAPPINGS_APART;
	}
}

static void put_forks(void)
{
	for (u32 i = 1; i < actors.count; i++) {
		if (actors.items[i].is_process)
			stream_write(stdout,
				     &(struct item){ ITEM_CHANGE,
						     .change = { CHANGE_FORK, PID + i, PID },
						     .path = "" });
	}
}

static struct raw_sample sample_of(const struct actor *actor, const struct step *step, u64 time_ns)
{
	u32 index = actor - actors.items;
	struct raw_sample sample = { .time_ns = time_ns,
				     .pid = PID + (actor->is_process ? index : 0),
				     .tid = PID + index,
				     .cpu = index % nr_cpus,
				     .nr_user = step->depth,
				     .user_stack = RAW_USER_WHOLE,
				     .frames = step->frames };

	memcpy(sample.comm, actor->name, COMM_SIZE);
	return sample;
}

static void put_running(struct actor *actor, struct step step, u64 until_ns)
{
	struct item item = { ITEM_SAMPLE, .event.sample = sample_of(actor, &step, 0) };
	struct raw_sample *sample = &item.event.sample;
	struct raw_loss loss = { actor->sampled_ns, until_ns, .pid = sample->pid,
				 .tid = sample->tid, .cpu = sample->cpu };
	u64 leaf = step.frames[0];

	sample->weight_ns = period_ns;
	for (u64 cell = hrs_grid_next_cell(&grid, actor->sampled_ns, period_ns);
	     (sample->time_ns = hrs_grid_instant(&grid, cell, period_ns)) < until_ns;
	     cell += period_ns) {
		step.frames[0] = leaf + hrs_mix(cell) % 48;
		if (cell >= lose_from_ns && cell < lose_until_ns && cell / period_ns % 10)
			loss.running_ns += period_ns;
		else
			stream_write(stdout, &item);
	}
	memcpy(loss.comm, actor->name, COMM_SIZE);
	if (loss.running_ns)
		stream_write(stdout, &(struct item){ ITEM_LOSS, .event.loss = loss });
	stats.lost += loss.running_ns / period_ns;
	stats.cpu_ns += until_ns - actor->sampled_ns;
}

static void put_wait(struct actor *actor, const struct step *step, u64 until_ns, bool is_open)
{
	struct item item = { ITEM_SAMPLE, .event.sample = sample_of(actor, step, until_ns) };
	struct raw_wait wait = { actor->since_ns, until_ns, .call.number = SYS_nanosleep,
				 .flags = WAIT_BLOCKED };

	if (is_open && (actor->was_open || until_ns < actor->since_ns + LONG_WAIT_NS))
		return;
	if (!strcmp(step->verb, "lock")) {
		wait.call = (struct system_call){ { MUTEX, FUTEX_WAIT_PRIVATE, 2 }, SYS_futex };
		wait.flags |= is_open ? 0 : WAIT_WOKEN_BY_THREAD;
		wait.waker_pid = wait.waker_tid = PID;
		memcpy(wait.waker_comm, actors.items->name, COMM_SIZE);
	}
	if (is_open)
		wait.flags |= WAIT_OPEN;
	else
		wait.blocked_weight_ns =
			hrs_grid_weight(&grid, actor->since_ns, until_ns, period_ns);
	item.event.sample.wait = &wait;
	if (is_open || actor->was_open || wait.blocked_weight_ns)
		stream_write(stdout, &item);
	actor->was_open = is_open;
}

/* Returns whether the thread has steps left. */
static bool act(struct actor *actor, u64 now_ns)
{
	while (actor->step < actor->end) {
		const struct step *step = &steps.items[actor->step];
		u64 end_ns = actor->since_ns + step->ns;

		if (!strcmp(step->verb, "repeat")) {
			if (actor->since_ns >= step->ns)
				actor->loop_start = actor->step + 1;
			actor->step = actor->loop_start;
			continue;
		}
		if (!strcmp(step->verb, "run"))
			put_running(actor, *step, min_u64(end_ns, now_ns));
		else if (records_waits)
			put_wait(actor, step, min_u64(end_ns, now_ns), end_ns > now_ns);
		actor->sampled_ns = min_u64(end_ns, now_ns);
		if (end_ns > now_ns)
			return true;
		actor->since_ns = end_ns;
		actor->step++;
	}
	return false;
}

int main(int argc, char **argv)
{
	void *library = dlopen("libreplayed.so", RTLD_NOW);

	if (argc != 4 || !library)
		errx(2, "usage: make_stream cpu|wall|offcpu HZ CPUS <SCRIPT >STREAM");
	records_waits = strcmp(argv[1], "cpu") != 0;
	period_ns = (u32)(1e9 / strtod(argv[2], NULL) + 0.5);
	nr_cpus = strtoul(argv[3], NULL, 10);
	read_script(library);

	stream_write(stdout, &(struct item){ ITEM_CPUS, .number = nr_cpus });
	stream_write(stdout, &(struct item){ .kind = ITEM_HORIZON });
	procfs_read_mappings(getpid(), put_mapping, NULL);
	put_forks();
	for (bool goes_on = true; goes_on;) {
		stats.end_ns += BATCH_NS;
		array_for_each(due, &signals) {
			if (due->time_ns <= stats.end_ns && due->time_ns + BATCH_NS > stats.end_ns)
				stream_write(stdout,
					     &(struct item){ ITEM_SIGNAL, .number = due->number });
		}
		goes_on = false;
		/* Like the module's, the samples come CPU by CPU, and so out of order. */
		array_for_each(actor, &actors) {
			goes_on |= act(actor, stats.end_ns);
			stream_write(stdout, &(struct item){ .kind = ITEM_PAUSE });
		}
		stream_write(stdout, &(struct item){ ITEM_HORIZON,
						     .event.horizon = { stats.end_ns, stats } });
	}
	return 0;
}
