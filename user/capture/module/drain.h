/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/error.h"
#include "capture/block_queue.h"
#include "capture/watcher.h"

/*
 * A thread that empties the rings into a bounded queue, so that they never wait for unwinding or
 * writing. When the queue is full it waits, and the module counts what is lost.
 */
struct drain;

/*
 * Where io_uring is forbidden it says so, and uses poll and read. It tells the watcher of CPUs that
 * come online: that cannot wait for the blocks' consumer, who may be seconds behind.
 */
struct drain *drain_start(int fd, struct watcher *watcher, struct error *err);
/* The device must have been stopped, so that its reads come to an end. */
void drain_destroy(struct drain *drain);

/* "io_uring" or "read". */
const char *drain_method(const struct drain *drain);

/* Waits for the next block, which is valid until the next call. NULL at the end. */
const struct block *drain_next(struct drain *drain);
/* Once drain_next() has returned NULL, this tells whether a read failed. */
int drain_result(const struct drain *drain, struct error *err);
