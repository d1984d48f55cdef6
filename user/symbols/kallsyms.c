// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kallsyms.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/map.h"
#include "symbols/demangle.h"
#include "symbols/symbol_table.h"

#define BLOCK_SIZE (256 << 10)
#define READ_SIZE 4096
#define KERNEL_PAGE_SIZE 4096
#define MAX_BPF_SIZE (256 << 10)
#define IMAGE_AREA_START 0xffffffff80000000ULL
/* Modules begin at the low address in a kernel that is built without RANDOMIZE_BASE. */
#define LOW_MODULE_AREA 0xffffffffa0000000ULL
#define HIGH_MODULE_AREA 0xffffffffc0000000ULL
#define MAX_IMAGE_SIZE (256 << 20)

/* Its line's text stays in a block, and is picked apart only when it is asked for. */
struct line {
	u64 address;
	char *text; /* "T name\t[owner]" */
};

struct lines {
	struct line *items;
	size_t count, capacity;
};

struct kallsyms {
	pthread_mutex_t lock;
	int fd;
	bool at_end, shows_addresses;
	u64 loadable_start, loadable_read_ns;
	struct lines image; /* as listed, which is by address */
	struct lines loadable;
	bool image_is_known;
	struct map by_name; /* from its hash to an address; made when first needed */
	struct kernel_functions asked;
	ARRAY(char *) blocks;
	char *unparsed, *filled, *block_end;
};

bool kallsyms_is_loadable(const struct kallsyms *kallsyms, u64 address)
{
	return address >= (kallsyms->loadable_start ?: HIGH_MODULE_AREA);
}

/* The low address is right for any image that ends below it, wherever its modules are. */
static u64 loadable_start_after(u64 image_start)
{
	return image_start < LOW_MODULE_AREA - MAX_IMAGE_SIZE ? LOW_MODULE_AREA : HIGH_MODULE_AREA;
}

static void add_line(struct kallsyms *kallsyms, char *text, const char *end)
{
	u64 address = 0;

	if (end - text < 20 || text[16] != ' ')
		return;
	for (int i = 0; i < 16; i++)
		address = address << 4 | ((text[i] & 0xf) + (text[i] >> 6) * 9);
	kallsyms->shows_addresses |= address != 0;
	if (!kallsyms->loadable_start && address >= IMAGE_AREA_START)
		kallsyms->loadable_start = loadable_start_after(address);

	struct line line = { address, text + 17 };

	if (kallsyms_is_loadable(kallsyms, address))
		array_push(&kallsyms->loadable, line);
	else if (!kallsyms->image_is_known)
		array_push(&kallsyms->image, line);
}

static int by_address(const void *a, const void *b)
{
	return compare_u64(((const struct line *)a)->address, ((const struct line *)b)->address);
}

static void start_block(struct kallsyms *kallsyms)
{
	char *block = xmalloc(BLOCK_SIZE);
	size_t kept = min_u64(kallsyms->filled - kallsyms->unparsed, READ_SIZE);

	if (kept)
		memcpy(block, kallsyms->unparsed, kept);
	array_push(&kallsyms->blocks, block);
	kallsyms->unparsed = block;
	kallsyms->filled = block + kept;
	kallsyms->block_end = block + BLOCK_SIZE;
}

static void read_more(struct kallsyms *kallsyms)
{
	if (kallsyms->block_end - kallsyms->filled < READ_SIZE)
		start_block(kallsyms);

	ssize_t got = read(kallsyms->fd, kallsyms->filled, READ_SIZE);
	char *end;

	if (got <= 0) {
		kallsyms->at_end = kallsyms->image_is_known = true;
		array_sort(&kallsyms->loadable, by_address);
		return;
	}
	kallsyms->filled += got;
	while ((end = memchr(kallsyms->unparsed, '\n', kallsyms->filled - kallsyms->unparsed))) {
		size_t kept = kallsyms->image.count + kallsyms->loadable.count;

		*end = '\0';
		add_line(kallsyms, kallsyms->unparsed, end);
		if (kept == kallsyms->image.count + kallsyms->loadable.count) {
			/* A second reading need not keep the image's lines again. */
			memmove(kallsyms->unparsed, end + 1, kallsyms->filled - (end + 1));
			kallsyms->filled -= end + 1 - kallsyms->unparsed;
		} else {
			kallsyms->unparsed = end + 1;
		}
	}
}

struct kallsyms *kallsyms_open(const char *path)
{
	struct kallsyms *kallsyms = xcalloc(1, sizeof(*kallsyms));

	pthread_mutex_init(&kallsyms->lock, NULL);
	kallsyms->fd = open(path, O_RDONLY | O_CLOEXEC);
	/* Offsets of per-CPU variables may come before the image. */
	do
		read_more(kallsyms);
	while (kallsyms->shows_addresses && !kallsyms->loadable_start && !kallsyms->at_end);
	if (kallsyms->shows_addresses)
		return kallsyms;
	kallsyms_close(kallsyms);
	return NULL;
}

void kallsyms_close(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	if (kallsyms->fd >= 0)
		close(kallsyms->fd);
	array_for_each(block, &kallsyms->blocks)
		free(*block);
	array_free(&kallsyms->blocks);
	array_free(&kallsyms->image);
	array_free(&kallsyms->loadable);
	map_free(&kallsyms->by_name);
	kernel_functions_free(&kallsyms->asked);
	pthread_mutex_destroy(&kallsyms->lock);
	free(kallsyms);
}

void kallsyms_ask_by(struct kallsyms *kallsyms, struct kernel_asker asker)
{
	kallsyms->asked.asker = asker;
}

/* Cuts the line into strings the first time: the type's space becomes the mark of that. */
static struct kernel_symbol parse(const struct line *line)
{
	char *name = line->text + 2;

	if (line->text[1] == ' ') {
		char *tab = strchrnul(name, '\t');
		const char *owner = *tab && tab[1] ? tab + 2 : NULL;

		*tab = '\0';

		char *stem_end = name + symbol_stem_length(name);

		*stem_end = '\0';
		line->text[1] = owner ? '+' : '-';
		if (owner) {
			size_t length = strcspn(owner, "]");

			memmove(stem_end + 1, owner, length);
			stem_end[1 + length] = '\0';
		}
	}
	return (struct kernel_symbol){ line->address, name,
				       line->text[1] == '+' ? name + strlen(name) + 1 : "" };
}

/* Labels that the linker puts between groups of functions. */
static bool is_boundary(const char *name)
{
	return !strcmp(name, "_text") || !strcmp(name, "_stext") || !strcmp(name, "_etext") ||
	       !strcmp(name, "_einittext") || strstr(name, "text_start") ||
	       strstr(name, "text_end");
}

/* A system call's body has aliases for each ABI; the shortest would show the wrong one. */
static bool is_better(const char *name, const char *other)
{
	bool is_32 = !strncmp(name, "__ia32_", 7), other_is_32 = !strncmp(other, "__ia32_", 7);

	return is_32 != other_is_32 ? other_is_32 : symbol_compare_names(name, other) < 0;
}

static bool is_code(const struct line *line)
{
	return strchr("tTwW", line->text[0]);
}

static size_t first_after(const struct lines *lines, u64 address)
{
	size_t after = 0;

	for (size_t end = lines->count; after < end;) {
		size_t middle = after + (end - after) / 2;

		if (lines->items[middle].address <= address)
			after = middle + 1;
		else
			end = middle;
	}
	return after;
}

static bool search(const struct lines *lines, u64 address, struct kernel_symbol *best)
{
	size_t after = first_after(lines, address);
	bool found = false;

	for (size_t at = after;
	     at && lines->items[at - 1].address == lines->items[after - 1].address; at--) {
		struct kernel_symbol symbol = parse(&lines->items[at - 1]);

		if (!is_code(&lines->items[at - 1]) || is_boundary(symbol.name))
			continue;
		if (!found || is_better(symbol.name, best->name))
			*best = symbol;
		found = true;
	}
	return found;
}

/*
 * The list has no sizes, and what follows an owner's last function may be code that has left the
 * list: a module that is gone, or one's init code.
 */
static bool reaches(const struct lines *lines, const struct kernel_symbol *symbol, u64 address)
{
	if (!strcmp(symbol->owner, "bpf"))
		return address - symbol->address < MAX_BPF_SIZE;
	if (address / KERNEL_PAGE_SIZE == symbol->address / KERNEL_PAGE_SIZE)
		return true;

	size_t next = first_after(lines, address);

	return next < lines->count && is_code(&lines->items[next]) &&
	       !strcmp(parse(&lines->items[next]).owner, symbol->owner);
}

static void read_loadable(struct kallsyms *kallsyms)
{
	kallsyms->loadable_read_ns = monotonic_ns();
	if (kallsyms->at_end || kallsyms->loadable.count) {
		kallsyms->image_is_known = true;
		kallsyms->at_end = lseek(kallsyms->fd, 0, SEEK_SET) != 0;
		kallsyms->loadable.count = 0;
		kallsyms->filled = kallsyms->unparsed;
	}
	while (!kallsyms->at_end) {
		u64 now = monotonic_ns();

		read_more(kallsyms);
		/* Loadable code is listed last, so a module that came during the image is in time. */
		if (!kallsyms->loadable.count)
			kallsyms->loadable_read_ns = now;
	}
}

static void read_image_past(struct kallsyms *kallsyms, u64 address)
{
	const struct lines *image = &kallsyms->image;

	while (!kallsyms->at_end &&
	       (!image->count || image->items[image->count - 1].address <= address))
		read_more(kallsyms);
}

bool kallsyms_find(struct kallsyms *kallsyms, u64 address, u64 time_ns, const char *owner,
		   struct kernel_symbol *symbol)
{
	bool is_loadable = kallsyms_is_loadable(kallsyms, address), found;

	pthread_mutex_lock(&kallsyms->lock);
	if (kallsyms->asked.asker.ask) {
		found = kernel_functions_find(&kallsyms->asked, address, is_loadable ? time_ns : 0,
					      symbol) &&
			!is_boundary(symbol->name) &&
			(!is_loadable || !owner || !strcmp(symbol->owner, owner));
	} else if (is_loadable) {
		if (time_ns >= kallsyms->loadable_read_ns)
			read_loadable(kallsyms);
		found = search(&kallsyms->loadable, address, symbol) &&
			(!owner || !strcmp(symbol->owner, owner)) &&
			reaches(&kallsyms->loadable, symbol, address);
	} else {
		read_image_past(kallsyms, address);
		found = search(&kallsyms->image, address, symbol);
	}
	pthread_mutex_unlock(&kallsyms->lock);
	return found;
}

static void index_names(struct map *by_name, const struct lines *lines)
{
	array_for_each(line, lines) {
		const char *name = is_code(line) ? parse(line).name : NULL;

		if (name && !map_get(by_name, hash_bytes(name, strlen(name))))
			map_set(by_name, hash_bytes(name, strlen(name)), line->address);
	}
}

u64 kallsyms_address_of(struct kallsyms *kallsyms, const char *name)
{
	u64 address;

	pthread_mutex_lock(&kallsyms->lock);
	if (!kallsyms->by_name.count) {
		index_names(&kallsyms->by_name, &kallsyms->image);
		index_names(&kallsyms->by_name, &kallsyms->loadable);
	}
	address = map_get(&kallsyms->by_name, hash_bytes(name, symbol_stem_length(name)));
	pthread_mutex_unlock(&kallsyms->lock);
	return address;
}

void kallsyms_read_all(struct kallsyms *kallsyms)
{
	pthread_mutex_lock(&kallsyms->lock);
	read_loadable(kallsyms);
	pthread_mutex_unlock(&kallsyms->lock);
}

bool kallsyms_is_busy(struct kallsyms *kallsyms)
{
	if (pthread_mutex_trylock(&kallsyms->lock))
		return true;
	pthread_mutex_unlock(&kallsyms->lock);
	return false;
}
