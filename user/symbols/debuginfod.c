// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"

#define DEFAULT_TIMEOUT_NS (10 * NS_PER_SEC)
#define PROGRESS_NS (200 * NS_PER_MS)

/* The library is loaded only when needed: with libcurl, it would slow every start. */
static struct {
	bool tried, gave_up;
	debuginfod_client *client;
	__typeof__(debuginfod_find_debuginfo) *find;

	long received;
	u64 timeout_ns, received_ns, shown_ns;
	bool timed_out;
	atomic_bool interrupted;
} state;

void debuginfod_interrupt(void)
{
	state.interrupted = true;
}

bool debuginfod_is_wanted(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && urls[strspn(urls, " ")];
}

static int on_progress(debuginfod_client *client, long received, long total)
{
	u64 now = monotonic_ns();

	(void)client;
	if (received != state.received) {
		state.received = received;
		state.received_ns = now;
	}
	if (now - state.shown_ns > PROGRESS_NS && isatty(STDERR_FILENO)) {
		state.shown_ns = now;
		fprintf(stderr, "\r\033[KDownloading debug information: %s of %s",
			format_size(total > 0 ? received : 0).text,
			total > 0 ? format_size(total).text : "?");
	}
	state.timed_out = now - state.received_ns > state.timeout_ns;
	return state.timed_out || state.interrupted;
}

static void load_library(void)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
	const char *timeout = getenv("DEBUGINFOD_TIMEOUT");

	if (!library) {
		notice("DEBUGINFOD_URLS is set, but libdebuginfod is missing; install libdebuginfod1");
		return;
	}

	__typeof__(debuginfod_begin) *begin = dlsym(library, "debuginfod_begin");
	__typeof__(debuginfod_set_progressfn) *set_progress =
		dlsym(library, "debuginfod_set_progressfn");

	state.find = dlsym(library, "debuginfod_find_debuginfo");
	state.client = begin && set_progress && state.find ? begin() : NULL;
	if (state.client)
		set_progress(state.client, on_progress);
	if (!timeout || !parse_duration(timeout, &state.timeout_ns) || !state.timeout_ns)
		state.timeout_ns = DEFAULT_TIMEOUT_NS;
}

char *debuginfod_fetch(const struct dso *dso)
{
	char *path = NULL;

	if (!dso->build_id_size || !debuginfod_is_wanted())
		return NULL;
	if (!state.tried)
		load_library();
	state.tried = true;
	if (!state.client || state.gave_up)
		return NULL;
	state.received = 0;
	state.received_ns = state.shown_ns = monotonic_ns();

	u64 started = state.shown_ns;
	int fd = state.find(state.client, dso->build_id, dso->build_id_size, &path);

	if (state.shown_ns != started)
		fputs("\r\033[K", stderr);
	if (fd >= 0) {
		close(fd);
		notice("debuginfod gave the debug file of %s", dso->path);
		return path;
	}
	/* A server that is down would cost its time-out again for every file. */
	state.gave_up = state.timed_out || state.interrupted || (fd != -ENOENT && fd != -EFBIG);
	if (state.gave_up)
		notice("gave up on debuginfod at %s: %s; try again later with hrsample symbolize",
		       dso->path,
		       state.timed_out || fd == -ETIME ? "the server did not answer in time" :
							 strerror(state.interrupted ? EINTR : -fd));
	return NULL;
}
