// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * mutate_names FILE ROUNDS [SEED]: damages copies of an ELF file at random, and names addresses
 * all over each. A crash or a hang is the failure.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "process/elf_file.h"
#include "process/target_file.h"
#include "symbols/file_names.h"

#define PAGE 4096

static u64 below(u64 limit)
{
	return limit ? (u64)random() % limit : 0;
}

/* Each section and the headers are as likely a victim as any other, whatever their size. */
static void mutate(Elf *original, u8 *bytes, size_t size)
{
	static const u8 edges[] = { 0, 1, 0x7f, 0x80, 0xff };
	size_t count = 0;
	GElf_Ehdr file;
	GElf_Shdr victim = { .sh_size = 1024 };

	elf_getshdrnum(original, &count);

	size_t index = below(count + 4);

	if (index < count)
		gelf_getshdr(elf_getscn(original, index), &victim);
	else if (index > count && gelf_getehdr(original, &file))
		victim = (GElf_Shdr){ .sh_offset = file.e_shoff,
				      .sh_size = count * file.e_shentsize };
	for (u64 left = 1 + below(1 << below(8)); left; left--) {
		u64 at = victim.sh_offset +
			 below(below(4) ? victim.sh_size : min_u64(victim.sh_size, 128));

		if (at < size)
			bytes[at] = below(2) ? below(256) : edges[below(sizeof(edges))];
	}
}

static u64 name_all_over(const u8 *bytes, size_t size, const struct code_segment *code)
{
	struct namer namer = { .inflate_limit = 64 << 20 };
	struct dso dso = { .kind = below(8) ? DSO_FILE : DSO_VDSO, .path = "/none/mutant" };
	struct file_names *names = file_names_create(&namer, &dso, bytes, size, 0);
	struct locations found = { 0 };
	u64 length = 0;

	file_names_load(names);
	for (int i = 0; i < 200; i++) {
		u64 offset = code->offset + below(code->size);

		file_names_at_offset(names, offset, &found);
		if (file_names_function_start(names, offset) > offset + size)
			errx(1, "a function begins outside the file");
		array_for_each(location, &found)
			length += strlen(location->name) +
				  (location->file ? strlen(location->file) : 0);
	}
	file_names_destroy(names);
	namer_free(&namer);
	array_free(&found);
	return length;
}

int main(int argc, char **argv)
{
	struct code_segments segments = { 0 };
	struct file_view view;
	struct stat status;
	u64 length = 0;

	if (argc < 3)
		errx(2, "arguments: FILE ROUNDS [SEED]");

	int fd = target_open_file(AT_FDCWD, argv[1], &status);

	if (fd < 0 || !file_view_map(&view, fd, status.st_size))
		err(1, "%s", argv[1]);

	Elf *original = elf_open_bytes(view.bytes, view.size);
	/* The copy ends just before a page that cannot be read. */
	size_t room = (view.size + PAGE - 1) / PAGE * PAGE;
	u8 *area = mmap(NULL, room + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	u8 *copy = area + (room - view.size) / 8 * 8;

	elf_code_segments(original, &segments);
	if (!segments.count || area == MAP_FAILED)
		errx(1, "%s has no code", argv[1]);
	srandom(argc > 3 ? strtoul(argv[3], NULL, 10) : 1);
	for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
		mprotect(area, room, PROT_READ | PROT_WRITE);
		memcpy(copy, view.bytes, view.size);
		for (int i = 0; i < 3; i++)
			mutate(original, copy, view.size);
		mprotect(area, room, PROT_READ);
		alarm(60);
		length += name_all_over(copy, view.size, &segments.items[0]);
	}
	array_free(&segments);
	elf_end(original);
	return !length;
}
