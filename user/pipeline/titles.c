// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/titles.h"

#include <string.h>

#include "base/alloc.h"
#include "process/target_memory.h"
#include "recording/command_line.h"

#define LONGEST_PAUSE 64 /* rounds */

struct title {
	char *text; /* or NULL */
	u32 seen_in, next_read, pause;
	bool is_whole;
};

static void free_title(struct title *title)
{
	free(title->text);
	free(title);
}

void titles_free(struct titles *titles)
{
	map_for_each(slot, &titles->by_pid)
		free_title(slot->pointer);
	map_free(&titles->by_pid);
}

/* A server puts what it is doing after who it is. Only the words that stay are its title. */
static void keep_common_words(char *text, const char *before)
{
	size_t common = 0, words = 0;

	for (size_t i = 0; (!text[i] || text[i] == ' ') ? true : text[i] == before[i]; i++) {
		if (text[i] && text[i] != ' ')
			continue;
		if (before[i] && before[i] != ' ')
			break;
		common = i;
		words++;
		if (!text[i] || !before[i])
			break;
	}
	/* With less in common, it has taken on another role. */
	if (words > 2)
		text[common] = '\0';
}

static void read_title(struct titles *titles, u32 pid, struct title *title)
{
	char line[4096], *text;
	size_t size;

	title->pause = min_u64(2 * title->pause ?: 1, LONGEST_PAUSE);
	title->next_read = titles->round + title->pause - 1;
	size = target_read_command_line(pid, line, sizeof(line) - 1);
	if (!size)
		return;
	line[size] = '\0';
	text = command_line_title(line, size, title->is_whole);
	if (text && title->text && !title->is_whole)
		keep_common_words(text, title->text);
	free(title->text);
	title->text = text;
}

static struct title *find(struct titles *titles, u32 pid, bool *is_new)
{
	struct title *title = map_get_pointer(&titles->by_pid, pid);

	*is_new = !title;
	if (!title) {
		title = xcalloc(1, sizeof(*title));
		map_set_pointer(&titles->by_pid, pid, title);
	}
	title->seen_in = titles->round;
	return title;
}

const char *titles_get(struct titles *titles, u32 pid, bool whole)
{
	bool is_new;
	struct title *title = find(titles, pid, &is_new);

	if (is_new || whole > title->is_whole) {
		title->is_whole = whole;
		read_title(titles, pid, title);
	}
	return title->text;
}

const char *titles_read(struct titles *titles, u32 pid)
{
	struct title *title = find(titles, pid, &(bool){ false });

	free(title->text);
	*title = (struct title){ .seen_in = titles->round, .is_whole = title->is_whole };
	read_title(titles, pid, title);
	return title->text;
}

const char *titles_review(struct titles *titles, u32 pid)
{
	struct title *title = find(titles, pid, &(bool){ false });

	if (titles->round >= title->next_read)
		read_title(titles, pid, title);
	return title->text;
}

static bool free_if_unseen(void *context, const struct map_slot *slot)
{
	const struct titles *titles = context;
	struct title *title = slot->pointer;

	if (title->seen_in == titles->round)
		return false;
	free_title(title);
	return true;
}

void titles_end_round(struct titles *titles)
{
	map_remove_if(&titles->by_pid, free_if_unseen, titles);
	titles->round++;
}
