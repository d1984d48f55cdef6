// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/module/interpreters.h"

#include <errno.h>
#include <sys/ioctl.h>

/* False if that thread is gone. */
static bool describe(struct interpreters *interpreters, const struct runtime_instance *instance,
		     u32 tid)
{
	struct hrs_description description = runtime_describe(instance, tid);

	if (!ioctl(interpreters->device->fd, HRS_IOC_DESCRIBE, &description))
		return true;
	if (errno == ESRCH)
		return false;
	if (errno != EEXIST && errno != ESTALE && !atomic_exchange(&interpreters->has_warned, true))
		runtimes_warn(
			interpreters->runtimes, instance->runtime,
			errno == ENOTTY || errno == EPROTO ?
				"the loaded module is of another release; load the one that was built with this hrsample" :
				strerror(errno));
	return true;
}

static void examine(struct interpreters *interpreters, u32 tid, const struct mapping *mapping)
{
	struct runtime_instance instance;

	if (runtimes_examine(interpreters->runtimes, mapping, &instance))
		describe(interpreters, &instance, tid);
}

void interpreters_note_mapping(void *context, u32 pid, const struct mapping *mapping)
{
	if (runtimes_suspect(mapping))
		examine(context, pid, mapping);
}

static void examine_once(struct interpreters *interpreters, const struct feedback *feedback,
			 const struct code_range *range)
{
	struct range_notes *notes = range ? space_notes(feedback->space, range) : NULL;

	if (!notes || notes->is_examined)
		return;
	notes->is_examined = true;
	examine(interpreters, feedback->sample->tid, &range->mapping);
}

void interpreters_note_stack(struct interpreters *interpreters, const struct feedback *feedback)
{
	const struct raw_sample *sample = feedback->sample;
	struct address_space *space = feedback->space;
	struct runtime_instance instance;

	if (sample->interpreted && sample->interpreted->flags & HRS_INTERP_INHERITED &&
	    !space->source.is_described &&
	    runtimes_find(interpreters->runtimes, sample->interpreted, &instance))
		space->source.is_described = describe(interpreters, &instance, sample->tid) ||
					     describe(interpreters, &instance, sample->pid);
	for (u32 i = 0; i < feedback->unwound->depth; i++) {
		if (!i || feedback->unwound->ranges[i] != feedback->unwound->ranges[i - 1])
			examine_once(interpreters, feedback, feedback->unwound->ranges[i]);
	}
	if (sample->user_stack == RAW_USER_NO_TABLE)
		examine_once(interpreters, feedback,
			     space_find_range(space, raw_last_user_frame(sample), sample->time_ns));
}
