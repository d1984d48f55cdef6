// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/window.h"

static u64 start_of(const struct window *window)
{
	u64 now_ns = reader_recording(window->reader)->account.count[COUNT_ELAPSED_NS];

	return now_ns - min_u64(now_ns, window->length_ns);
}

void window_read(struct window *window)
{
	struct sample sample;
	size_t kept = 0;

	while (reader_next(window->reader, &sample))
		array_push(&window->samples, sample);

	u64 start_ns = start_of(window);

	array_for_each(known, &window->samples) {
		if (known->time_ns + known->duration_ns >= start_ns)
			window->samples.items[kept++] = *known;
	}
	window->samples.count = kept;
}

int window_build(struct window *window, struct error *err)
{
	const struct recording *recording = reader_recording(window->reader);
	struct profile *profile = &window->profile;
	struct functions functions = { 0 };
	struct sample open;
	int result;

	if (recording->warning)
		return fail(err, "%s; start again", recording->warning);
	window->view.from = (struct moment){ .kind = MOMENT_SINCE_START, .ns = start_of(window) };
	profile_deinit(profile);
	profile_init(profile, &window->view);
	if (profile_add_source(profile, recording, err))
		return -1;
	array_for_each(sample, &window->samples)
		profile_add_sample(profile, 0, sample);
	for (size_t position = 0; reader_next_open_wait(window->reader, &position, &open);)
		profile_add_sample(profile, 0, &open);
	functions_add(&functions, recording);
	functions_resolve(&functions);
	result = profile_finish(profile, &functions, err);
	functions_free(&functions);
	return result;
}

void window_free(struct window *window)
{
	profile_deinit(&window->profile);
	array_free(&window->samples);
}
