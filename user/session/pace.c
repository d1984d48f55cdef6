// SPDX-License-Identifier: GPL-2.0-or-later
#include "session/pace.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/background.h"

struct pace {
	struct source *source;
	atomic_uint every_ms;
	atomic_bool is_ending;
	int wake_fd;
	bool has_thread;
	pthread_t thread;
};

struct pace *pace_create(struct source *source)
{
	struct pace *pace = xcalloc(1, sizeof(*pace));

	pace->source = source;
	pace->wake_fd = -1;
	return pace;
}

void pace_destroy(struct pace *pace)
{
	if (!pace)
		return;
	pace->is_ending = true;
	if (pace->has_thread) {
		eventfd_write(pace->wake_fd, 1);
		pthread_join(pace->thread, NULL);
	}
	if (pace->wake_fd >= 0)
		close(pace->wake_fd);
	free(pace);
}

static void *run(void *argument)
{
	struct pace *pace = argument;
	struct pollfd woken = { pace->wake_fd, POLLIN, 0 };

	while (!pace->is_ending) {
		if (poll(&woken, 1, (int)pace->every_ms ?: -1))
			eventfd_read(pace->wake_fd, &(eventfd_t){ 0 });
		else
			pace->source->ops->hurry(pace->source);
	}
	return NULL;
}

void pace_set(struct pace *pace, u32 every_ms)
{
	if (every_ms == pace->every_ms || atomic_exchange(&pace->every_ms, every_ms))
		return;
	if (pace->has_thread) {
		eventfd_write(pace->wake_fd, 1);
		return;
	}
	if (pace->wake_fd < 0)
		pace->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pace->has_thread =
		pace->wake_fd >= 0 && background_start(&pace->thread, "hrsample-pace", run, pace);
}
