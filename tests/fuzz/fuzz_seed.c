// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * fuzz_seed TARGET writes a valid input for it. For "recording" that is the one on standard input
 * with its chunks uncompressed, so that a change of one byte changes one field. "interpreter" takes
 * the name of a language.
 */
#include <zstd.h>

#include "targets.h"

static void uncompress_recording(void)
{
	static u8 stored[FORMAT_MAX_CHUNK], plain[FORMAT_MAX_CHUNK];
	struct file_head file;
	struct chunk_head head;

	MUST(fread(&file, sizeof(file), 1, stdin));
	fwrite(&file, sizeof(file), 1, stdout);
	while (fread(&head, sizeof(head), 1, stdin)) {
		bool is_plain = head.stored_size == head.size;

		MUST(head.stored_size <= sizeof(stored));
		MUST(fread(is_plain ? plain : stored, 1, head.stored_size, stdin) ==
		     head.stored_size);
		MUST(is_plain ||
		     ZSTD_decompress(plain, sizeof(plain), stored, head.stored_size) == head.size);
		head.stored_size = head.size;
		fwrite(&head, sizeof(head), 1, stdout);
		fwrite(plain, 1, head.size, stdout);
	}
}

static void write_snapshot(const char *program)
{
	size_t size;
	u8 *snapshot = walks_snapshot(program, runtimes_create(), &size);

	fwrite(snapshot, 1, size, stdout);
	free(snapshot);
}

int main(int argc, char **argv)
{
	const struct fuzz_target *target = find_fuzz_target(argc > 1 ? argv[1] : NULL);

	MUST(target);
	if (target->run == fuzz_recording)
		uncompress_recording();
	else if (target->run == fuzz_interpreter && argc > 2)
		write_snapshot(argv[2]);
	else if (target->seed)
		fwrite(target->seed, 1, target->seed_size, stdout);
	return 0;
}
