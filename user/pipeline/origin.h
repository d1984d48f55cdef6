/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/map.h"
#include "process/binary.h"
#include "recording/writer.h"
#include "symbols/file_names.h"
#include "symbols/kallsyms.h"
#include "symbols/options.h"

struct frame_job {
	u64 address, time_ns;
	u32 frame;
};

/* Where frames come from: a binary, the kernel, one of its modules, or BPF. */
struct origin {
	/* These are set once, before the naming thread sees it. */
	u32 number; /* of its module in the recording */
	struct module module; /* owns its path */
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
	struct writer *writer;
	struct namer namer;
	size_t nr_warnings;
	struct locations found;
	_Atomic bool abandoned; /* nobody waits any more, and the writer may be gone */
};

void naming_context_free(struct naming_context *context);

/* True for the first job of a batch. */
bool origin_take_job(struct origin *origin, struct frame_job job);
/* For an origin with new jobs. A kernel module's symbols go when it does, so they cannot wait. */
void origin_save_module_symbols(const struct origin *origin);
/* Names the batch from what is at hand, if that is not yet all there is. */
void origin_name_quickly(struct origin *origin, struct naming_context *context);
void origin_name_fully(struct origin *origin, struct naming_context *context);
/* If it lacks names and has none yet. */
void origin_write_hint(struct origin *origin, struct naming_context *context);
/* Whether origin_finish() would ask debuginfod for names that it lacks. */
bool origin_awaits_download(const struct origin *origin);
/* Frees its file, which would keep a mount busy. A download needs only the build id. */
void origin_release_binary(struct origin *origin);
/* After the last batch: what had to wait until sampling was over. */
void origin_finish(struct origin *origin, struct naming_context *context);
void origin_destroy(struct origin *origin);
