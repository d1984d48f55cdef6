/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/map.h"
#include "process/binary.h"
#include "recording/sink.h"
#include "symbols/file_names.h"
#include "symbols/kallsyms.h"
#include "symbols/options.h"

struct frame_job {
	u64 address, time_ns;
	u32 frame;
};

/* Where frames come from: a binary, the kernel, one of its modules, or BPF. */
struct symbol_source {
	/* These are set once, before the naming thread sees it. */
	u32 number; /* of its DSO in the recording */
	struct dso dso; /* owns its path */
	struct binary *binary;
	struct kallsyms *kallsyms; /* for code of the kernel's */
	char *owner; /* as kallsyms calls it */
	u64 loaded_ns; /* for a module that came during the recording: it was there by then */

	struct map frame_at; /* the pipeline's: from an address to its frame plus 1 */

	/* The naming thread's. */
	ARRAY(struct frame_job) jobs;
	size_t jobs_done;
	struct file_names *names;
	bool is_loaded, has_changed, lacks_names, has_hint, owns_binary;
};

/* What the naming thread works with. */
struct naming_context {
	struct sink *sink;
	struct namer namer;
	size_t nr_warnings;
	struct locations found;
	_Atomic bool abandoned; /* nobody waits any more, and the sink may be gone */
};

void naming_context_free(struct naming_context *context);

/* Queues a frame to be named. Returns true for the first of a batch. */
bool symbol_source_take_job(struct symbol_source *source, struct frame_job job);
/* Reads a kernel module's symbols as soon as it has jobs, since they go when it is unloaded. */
void symbol_source_save_module_symbols(const struct symbol_source *source);
/* Names the batch from what is at hand, if that is not yet all there is. */
void symbol_source_name_quickly(struct symbol_source *source, struct naming_context *context);
void symbol_source_name_fully(struct symbol_source *source, struct naming_context *context);
/* Writes how to get the names that it lacks, unless that has been done. */
void symbol_source_write_hint(struct symbol_source *source, struct naming_context *context);
/* Whether symbol_source_finish() would ask debuginfod for names that it lacks. */
bool symbol_source_awaits_download(const struct symbol_source *source);
/* Frees its file, which would keep a mount busy. A download needs only the build id. */
void symbol_source_release_binary(struct symbol_source *source);
/* Does what had to wait until sampling was over, such as downloads. */
void symbol_source_finish(struct symbol_source *source, struct naming_context *context);
void symbol_source_destroy(struct symbol_source *source);
