// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * name_addresses FILE [DEBUG-DIR]: names the link-time addresses on standard input as the recorder
 * would, and prints them as llvm-symbolizer does: a function and its place for each inlined call,
 * innermost first, then an empty line. A function without a name is ??, or ??+OFFSET by its start.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "process/elf_file.h"
#include "process/target_file.h"
#include "symbols/file_names.h"

static void print(const struct locations *found, u64 start)
{
	if (!found->count && start)
		printf("??+%lu\n??:0\n", start);
	else if (!found->count)
		puts("??\n??:0");
	for (size_t i = found->count; i--;) {
		const struct location *location = &found->items[i];

		printf("%s\n%s:%u\n", location->name, location->file ? location->file : "??",
		       location->line);
	}
	puts("");
}

int main(int argc, char **argv)
{
	struct namer namer = { .options = { .debug_dirs = { argv[argc - 1] },
					    .nr_debug_dirs = argc > 2 },
			       .inflate_limit = 4ULL << 30 };
	struct code_segments segments = { 0 };
	struct locations found = { 0 };
	struct file_view view;
	struct stat status;
	char line[64];

	if (argc < 2)
		errx(2, "arguments: FILE [DEBUG-DIR]");

	int fd = target_open_file(AT_FDCWD, argv[1], &status);

	if (fd < 0 || !file_view_map(&view, fd, status.st_size))
		err(1, "%s", argv[1]);

	char *path = realpath(argv[1], NULL);
	struct dso dso = { .kind = DSO_FILE, .path = path };
	Elf *elf = elf_open_bytes(view.bytes, view.size);

	dso.build_id_size = elf_build_id(elf, dso.build_id);
	elf_code_segments(elf, &segments);

	struct file_names *names = file_names_create(&namer, &dso, view.bytes, view.size, 0);

	file_names_load(names);
	file_names_fetch(names);
	while (fgets(line, sizeof(line), stdin)) {
		u64 offset = 0;

		found.count = 0;
		if (segments_offset_of(&segments, strtoull(line, NULL, 16), &offset))
			file_names_at_offset(names, offset, &found);
		print(&found, found.count ? 0 : file_names_function_start(names, offset));
	}
	array_for_each(warning, &namer.warnings)
		notice("%s", *warning);
	file_names_destroy(names);
	namer_free(&namer);
	array_free(&found);
	array_free(&segments);
	elf_end(elf);
	free(path);
	return 0;
}
