// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel_code.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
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
	if (code->has_events)
		close(code->events);
}

void kernel_code_watch(struct kernel_code *code)
{
	struct sockaddr_nl from_kernel = { .nl_family = AF_NETLINK, .nl_groups = 1 };

	code->events = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
			      NETLINK_KOBJECT_UEVENT);
	code->has_events = code->events >= 0;
	/* If this fails the socket stays silent, which makes every change an unsure one. */
	if (code->has_events)
		(void)!bind(code->events, (const struct sockaddr *)&from_kernel,
			    sizeof(from_kernel));
}

/* What has happened to modules since the last update. */
struct module_events {
	u32 count;
	bool are_incomplete;
	struct map names; /* by their hash */
};

static void read_events(const struct kernel_code *code, struct module_events *events)
{
	char text[256];
	ssize_t got;

	/* Each begins with "add@/module/NAME" or the like, and a zero. */
	while (code->has_events &&
	       ((got = recv(code->events, text, sizeof(text) - 1, 0)) >= 0 || errno == ENOBUFS)) {
		const char *name;

		events->are_incomplete |= got < 0;
		text[got < 0 ? 0 : got] = '\0';
		name = strstr(text, "@/module/");
		if (!name)
			continue;
		name += strlen("@/module/");
		events->count++;
		map_set(&events->names, hash_bytes(name, strlen(name)), true);
	}
}

/*
 * A module that came or went since the last update has all of that time to itself only if it is
 * the one thing that happened. Otherwise another's code may have been at its address meanwhile.
 */
static bool was_alone(const struct module_events *events)
{
	return events->count == 1 && !events->are_incomplete;
}

static bool may_have_changed(const struct module_events *events, const char *name)
{
	return events->are_incomplete || map_get(&events->names, hash_bytes(name, strlen(name)));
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

void kernel_read_build_id(const char *name, struct dso *dso)
{
	char path[160] = "/sys/kernel/notes";
	u8 notes[4096];

	if (name)
		snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", name);
	dso->build_id_size =
		notes_build_id(notes, read_small_file(path, notes, sizeof(notes)), dso->build_id);
}

/* "name size users dependents state address": a module that is listed has not ended now. */
static void note_module(struct kernel_code *code, char *line, const struct module_events *events,
			u64 now)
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
		    !strcmp(known->name, line) &&
		    (was_alone(events) || !may_have_changed(events, line))) {
			known->until_ns = STILL_THERE;
			return;
		}
	}
	if (!was_alone(events) && (code->checked_ns || may_have_changed(events, line)))
		listed.from_ns = now;
	listed.name = xstrdup(line);
	array_push(&code->modules, xmemdup(&listed, sizeof(listed)));
}

static void read_modules(struct kernel_code *code, u64 now)
{
	FILE *list = fopen("/proc/modules", "re");
	struct module_events events = { 0 };
	char *text = NULL;
	size_t capacity = 0;
	bool has_text;

	if (!list)
		return;
	has_text = getdelim(&text, &capacity, '\0', list) > 0;
	fclose(list);
	read_events(code, &events);
	array_for_each(range, &code->modules)
		(*range)->until_ns = min_u64((*range)->until_ns, now);
	for (char *rest = has_text ? text : NULL, *line; (line = strsep(&rest, "\n"));)
		note_module(code, line, &events, now);
	array_for_each(range, &code->modules) {
		if ((*range)->until_ns == now && !was_alone(&events))
			(*range)->until_ns = code->checked_ns;
	}
	map_free(&events.names);
	free(text);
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
