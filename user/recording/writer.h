/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "recording/sink.h"

/* The sink that writes a recording's file, starting with its header. The descriptor stays the caller's. */
struct sink *writer_create(int fd, const struct recording_header *header, struct error *err);

struct chunk_writer;

/* For a copy of a recording, which is otherwise made chunk by chunk. */
void writer_add_header(struct chunk_writer *chunks, const struct recording_header *header);
