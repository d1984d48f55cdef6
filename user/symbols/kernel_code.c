// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel_code.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/elf_file.h"

#define STILL_THERE UINT64_MAX

static void free_range(struct kernel_range *range)
{
	free(range->name);
	free(range);
}

void kernel_code_free(struct kernel_code *code)
{
	array_for_each(range, &code->modules)
		free_range(*range);
	array_for_each(range, &code->programs)
		free_range(*range);
	array_free(&code->modules);
	array_free(&code->programs);
	map_free(&code->program_at);
}

static size_t read_small_file(const char *path, void *bytes, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return 0;

	ssize_t got = read(fd, bytes, size);

	close(fd);
	return got < 0 ? 0 : got;
}

void kernel_read_build_id(const char *name, struct module *module)
{
	char path[160] = "/sys/kernel/notes";
	u8 notes[4096];

	if (name)
		snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", name);
	module->build_id_size = notes_build_id(notes, read_small_file(path, notes, sizeof(notes)),
					       module->build_id);
}

/* "name size users dependents state address": a module that is listed has not ended now. */
static void note_module(struct kernel_code *code, char *line, u64 now)
{
	char *size = strchr(line, ' '), *address = strstr(line, " 0x");

	if (!size || !address)
		return;
	*size++ = '\0';

	struct kernel_range listed = { .start = strtoull(address, NULL, 16),
				       .size = strtoull(size, NULL, 10),
				       .from_ns = code->checked_ns,
				       .until_ns = STILL_THERE,
				       .is_module = true };

	array_for_each(item, &code->modules) {
		struct kernel_range *known = *item;

		if (known->until_ns == now && known->start == listed.start &&
		    !strcmp(known->name, line)) {
			known->until_ns = STILL_THERE;
			return;
		}
	}
	listed.name = xstrdup(line);
	array_push(&code->modules, xmemdup(&listed, sizeof(listed)));
}

static void read_modules(struct kernel_code *code, u64 now)
{
	FILE *list = fopen("/proc/modules", "re");
	char *line = NULL;
	size_t capacity = 0;

	if (!list)
		return;
	array_for_each(range, &code->modules)
		(*range)->until_ns = min_u64((*range)->until_ns, now);
	while (getline(&line, &capacity, list) > 0)
		note_module(code, line, now);
	free(line);
	fclose(list);
	code->changes++;
}

void kernel_code_update(struct kernel_code *code, u64 time_ns)
{
	char text[32] = "";

	if (time_ns < code->checked_ns)
		return;

	u64 now = monotonic_ns();

	/* Loading and removing both raise a uevent, and their count is far cheaper than the list. */
	read_small_file("/sys/kernel/uevent_seqnum", text, sizeof(text) - 1);

	u64 event_count = strtoull(text, NULL, 10);

	if (!event_count || event_count != code->event_count)
		read_modules(code, now);
	code->event_count = event_count;
	code->checked_ns = now;
}

void kernel_code_note_program(struct kernel_code *code, u64 start, u32 size, const char *name,
			      u64 time_ns)
{
	struct kernel_range *last = map_get_pointer(&code->program_at, start);

	code->changes++;
	if (last && last->until_ns == STILL_THERE) {
		last->until_ns = time_ns;
		if (!name)
			return;
	}

	struct kernel_range *range = xcalloc(1, sizeof(*range));

	range->start = start;
	range->size = size;
	range->from_ns = name ? time_ns : 0;
	range->until_ns = name ? STILL_THERE : time_ns;
	range->name = name ? xstrdup(name) : NULL;
	array_push(&code->programs, range);
	map_set_pointer(&code->program_at, start, range);
}

static bool covers(const struct kernel_range *range, u64 address, u64 time_ns)
{
	return address - range->start < range->size && time_ns >= range->from_ns &&
	       time_ns < range->until_ns;
}

struct kernel_range *kernel_code_find(const struct kernel_code *code, u64 address, u64 time_ns,
				      bool *ambiguous)
{
	struct kernel_range *found = NULL;

	*ambiguous = false;
	for (size_t i = code->programs.count; i--;) {
		if (covers(code->programs.items[i], address, time_ns))
			return code->programs.items[i];
	}
	array_for_each(item, &code->modules) {
		struct kernel_range *range = *item;

		if (!covers(range, address, time_ns))
			continue;
		*ambiguous |= found && found->until_ns < range->until_ns &&
			      found->from_ns < range->from_ns;
		/* A module's size includes its data, which since Linux 6.4 lies elsewhere. */
		if (!found || range->start > found->start)
			found = range;
	}
	return *ambiguous ? NULL : found;
}
