// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/access.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "capture/perf_rings.h"

/* The kernel's timers take no period under 10 µs. */
#define HIGHEST_HZ 100000
/* From here up, distributions' kernels refuse plain users altogether. */
#define ROOT_ONLY_LEVEL 3

static long read_setting(const char *name, long otherwise)
{
	char path[64], text[24];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/sys/kernel/perf_event_%s", name);
	file = fopen(path, "re");
	if (!file)
		return otherwise;
	if (fgets(text, sizeof(text), file))
		otherwise = strtol(text, NULL, 10);
	fclose(file);
	return otherwise;
}

/* Returns an errno, or 0. */
static int try_event(int pid, int cpu, bool with_kernel)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.disabled = 1,
					.exclude_kernel = !with_kernel };
	int fd = perf_open(&attr, pid, cpu, 0);

	if (fd < 0)
		return errno;
	close(fd);
	return 0;
}

/* The kernel's own refusal is EACCES; a filter gives whatever its author chose. */
static int explain(int failure, struct error *err)
{
	long level = read_setting("paranoid", 0);

	if (failure == EACCES && level >= ROOT_ONLY_LEVEL && geteuid())
		return fail(
			err,
			"recording needs root here, since kernel.perf_event_paranoid is %ld; run it "
			"with sudo, or allow it with sudo sysctl kernel.perf_event_paranoid=2",
			level);
	if (failure == EACCES && level >= ROOT_ONLY_LEVEL)
		return fail(
			err,
			"kernel.perf_event_paranoid is %ld, so recording needs CAP_SYS_ADMIN on the "
			"host, which this root lacks; run it with sudo outside the container",
			level);
	errno = failure;
	if ((failure == EPERM || failure == ENOSYS || failure == EACCES) &&
	    prctl(PR_GET_SECCOMP) > 0)
		return fail(
			err,
			"a seccomp filter blocks perf_event_open here, as containers' do; start the "
			"container with --cap-add PERFMON, or record it from the host with --cgroup");
	if (failure == ENOSYS || failure == ENOENT)
		return fail(
			err,
			"this kernel has no perf events; load the module, or see hrsample doctor");
	if (failure == EMFILE || failure == ENFILE)
		return fail(err, "cannot open a perf event: %m; raise the limit with ulimit -n");
	return fail(
		err,
		"perf_event_open is refused (%m); a security policy may forbid it, so try with sudo");
}

int perf_access_probe(struct perf_access *access, struct error *err)
{
	int failure = try_event(0, -1, false);

	if (failure)
		return explain(failure, err);
	access->sees_kernel = !try_event(0, -1, true);
	access->sees_cpus = !try_event(-1, sched_getcpu(), true);
	/* The kernel counts its limit by the tick, so a rate close to it is throttled now and then. */
	access->max_hz = max_u64(
		min_u64(read_setting("max_sample_rate", HIGHEST_HZ), HIGHEST_HZ) * 4 / 5, 1);
	return 0;
}
