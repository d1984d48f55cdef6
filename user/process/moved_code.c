// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/moved_code.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "process/elf_file.h"
#include "process/procfs.h"

#define PAGE 4096ULL
#define BYTES_PER_READ (64 * PAGE)
/* How much further apart a file's segments may lie in memory than in the file. */
#define MAX_PADDING (8 << 20)
#define MAX_WAITING 64
#define MAX_SEGMENTS 32
/* A JIT compiler makes code all the time, so looks become rare. */
#define FIRST_PAUSE_NS (10 * NS_PER_MS)
#define LONGEST_PAUSE_NS (10 * NS_PER_SEC)

struct search {
	struct processes *processes;
	struct address_space *space;
	struct binaries *binaries;
	/* Executable mappings since the last one from the middle of a file. Their paths are not kept. */
	struct mapping_report waiting[MAX_WAITING];
	size_t nr_waiting;
	int memory; /* opened along with the buffer */
	u8 *buffer;
	ARRAY(struct mapping) found;
};

static size_t read_memory(struct search *search, u64 address, size_t size)
{
	if (!search->buffer) {
		char path[40];

		snprintf(path, sizeof(path), "/proc/%u/mem", search->waiting->tid);
		search->memory = open(path, O_RDONLY | O_CLOEXEC);
		search->buffer = xmalloc(BYTES_PER_READ);
	}

	ssize_t got = pread(search->memory, search->buffer, size, (off_t)address);

	return got > 0 ? got : 0;
}

static void add_found(struct search *search, struct mapping piece)
{
	struct mapping *last =
		search->found.count ? &search->found.items[search->found.count - 1] : NULL;

	if (last && last->end == piece.start && last->binary == piece.binary &&
	    last->from_ns == piece.from_ns &&
	    last->start - last->offset == piece.start - piece.offset)
		last->end = piece.end;
	else
		array_push(&search->found, piece);
}

/* Notes the pages that are as the mapping says. */
static void compare(struct search *search, struct mapping claim)
{
	const u8 *file = claim.binary->contents + claim.offset;
	u64 read_from = 0, read_until = 0;

	for (u64 at = claim.start, next; at < claim.end; at = next) {
		struct mapping piece = claim;

		next = min_u64((at | (PAGE - 1)) + 1, claim.end);
		if (next > read_until) {
			read_from = at;
			read_until = at + read_memory(search, at,
						      min_u64(claim.end - at, BYTES_PER_READ));
		}
		if (next > read_until)
			break;
		if (memcmp(search->buffer + (at - read_from), file + (at - claim.start),
			   next - at) != 0)
			continue;
		piece.start = at;
		piece.end = next;
		piece.offset += at - claim.start;
		add_found(search, piece);
	}
}

/* Takes the part of a segment that lies in the area and is not yet settled. */
static void check_segment(struct search *search, const struct mapping_report *area,
			  struct binary *binary, const struct code_segment *segment, u64 bias)
{
	u64 start = bias + segment->address, at = max_u64(start, area->start);
	u64 end = min_u64(start + segment->size, area->end);

	if (segment->offset > binary->size || segment->size > binary->size - segment->offset)
		return;
	for (struct code_range *range;
	     at < end && (range = space_first_overlap(search->space, at, end));
	     at = range->mapping.end) {
		struct mapping claim = { .start = max_u64(at, range->mapping.start),
					 .end = min_u64(end, range->mapping.end),
					 .from_ns = range->mapping.from_ns,
					 .binary = binary,
					 .is_moved = true };

		claim.offset = segment->offset + (claim.start - start);
		if (!range->mapping.is_moved)
			compare(search, claim);
	}
}

static void apply_found(struct search *search)
{
	array_for_each(piece, &search->found)
		processes_map(search->processes, search->space->pid, piece);
	search->found.count = 0;
}

/* mremap can put other memory over a file's code, and nothing tells of that. */
static void disown(struct search *search, const struct mapping_report *area,
		   const struct binary *binary)
{
	u64 at = area->start;

	for (struct code_range *range; (range = space_first_overlap(search->space, at, area->end));
	     at = range->mapping.end) {
		if (range->mapping.binary == binary && !range->mapping.is_moved)
			add_found(search,
				  (struct mapping){
					  .start = max_u64(at, range->mapping.start),
					  .end = min_u64(area->end, range->mapping.end),
					  .from_ns = max_u64(range->mapping.from_ns,
							     search->space->moved.made_ns) });
	}
	apply_found(search);
}

/*
 * The later mapping is of the file that may have had code in the area. It tells where the file was
 * loaded, but for the doubt that two segments can share a page of the file.
 */
static void check_area(struct search *search, const struct mapping_report *area,
		       const struct mapping_report *later)
{
	struct binary *binary = binaries_get(search->binaries, later);
	Elf *elf = binary ? binary_open_elf(binary) : NULL;
	GElf_Phdr load;

	if (!elf)
		return;
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &load); i++) {
		u64 bias = later->start - later->offset + load.p_offset - load.p_vaddr;

		if (load.p_type != PT_LOAD || later->offset < (load.p_offset & -PAGE) ||
		    later->offset >= load.p_offset + load.p_filesz)
			continue;
		for (size_t j = 0; j < binary->dso.nr_segments; j++)
			check_segment(search, area, binary, &binary->dso.segments[j], bias);
		search->space->moved.is_any |= search->found.count > 0;
		apply_found(search);
	}
	disown(search, area, binary);
	elf_end(elf);
	binary_release_pages(binary);
}

/* All of a file's code may have moved, but some of its data follows. */
static void on_mapping(void *context, const struct mapping_report *report)
{
	struct search *search = context;

	if (report->inode && report->offset) {
		for (size_t i = 0; i < search->nr_waiting; i++) {
			const struct mapping_report *area = &search->waiting[i];

			if ((area->inode != report->inode || area->device != report->device) &&
			    report->start - area->end < report->offset + MAX_PADDING)
				check_area(search, area, report);
		}
		search->nr_waiting = 0;
	}
	if (report->is_data || !strcmp(report->path, "[vdso]"))
		return;
	/* The nearest are the likeliest. */
	if (search->nr_waiting == MAX_WAITING)
		memmove(search->waiting, search->waiting + 1,
			--search->nr_waiting * sizeof(*search->waiting));
	search->waiting[search->nr_waiting++] = *report;
}

void moved_code_find(struct processes *processes, struct address_space *space,
		     struct binaries *binaries)
{
	struct search search = { processes, space, .binaries = binaries };

	space->moved.pause_ns =
		space->moved.looked_ns ?
			min_u64(2 * space->moved.pause_ns + FIRST_PAUSE_NS, LONGEST_PAUSE_NS) :
			0;
	space->moved.looked_ns = monotonic_ns();
	/* /proc tells only of the latest space under a PID. */
	if (space == map_get_pointer(&processes->by_pid, space->pid))
		procfs_read_all_mappings(space->pid, on_mapping, &search);
	if (search.buffer && search.memory >= 0)
		close(search.memory);
	free(search.buffer);
	array_free(&search.found);
}
