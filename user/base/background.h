/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <pthread.h>

#include "base/types.h"

/* Starts a thread that takes no signals but for its own faults. */
bool background_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

/* An idle thread runs only on time that nothing else wants. Going back takes CAP_SYS_NICE. */
void background_set_idle(pthread_t thread, bool idle);
/* For the calling thread, at the lowest such priority, if that is allowed. */
void background_set_realtime(bool realtime);
