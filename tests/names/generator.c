// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * generator SECONDS map|memfd|dump|late-dump|silent: a small JIT. It runs "first", then "second"
 * for that long each. With a jitdump, both have one address. Its perf map is as untidy as can be,
 * and a late dump is written only as it ends.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "timed.h"

#define PAGE 4096

/* push %rbp; mov %rsp,%rbp; 1: 11 nops, which an emulator skips; dec %rdi; jnz 1b; pop %rbp; ret */
static const unsigned char loop[] = { 0x55, 0x48, 0x89, 0xe5, 0x90, 0x90, 0x90, 0x90,
				      0x90, 0x90, 0x90, 0x90, 0x90, 0x90, 0x90, 0x48,
				      0xff, 0xcf, 0x75, 0xf0, 0x5d, 0xc3 };

static FRAME void run(const unsigned char *code, int64_t ns)
{
	for (int64_t end = cpu_ns() + ns; cpu_ns() < end;)
		((void (*)(long))code)(100000);
}

static FRAME void run_first(const unsigned char *code, int64_t ns)
{
	run(code, ns);
}

static FRAME void run_second(const unsigned char *code, int64_t ns)
{
	run(code, ns);
}

static FILE *create(const char *format)
{
	char path[64];

	snprintf(path, sizeof(path), format, getpid());

	FILE *file = fopen(path, "w+");

	CHECK(file);
	return file;
}

static void write_map(const unsigned char *code)
{
	FILE *map = create("/tmp/perf-%d.map");

	fprintf(map, "\n%p 0x%zx first with spaces\r\n\r\nnot a line\n", code, sizeof(loop));
	fprintf(map, "%lx %zx second\n%lx %zx half-writ", (long)code + 64, sizeof(loop), (long)code,
		sizeof(loop));
	fclose(map);
}

static void dump_code(FILE *dump, const unsigned char *code, const char *name)
{
	uint32_t head[] = { 0, 56 + strlen(name) + 1 + sizeof(loop) };
	uint64_t body[] = { wall_ns(), 0, (uintptr_t)code, (uintptr_t)code, sizeof(loop), 0 };

	fwrite(head, sizeof(head), 1, dump);
	fwrite(body, sizeof(body), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(loop, sizeof(loop), 1, dump);
}

static void run_with_dump(const unsigned char *code, int64_t ns, bool late)
{
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 62, 0, getpid() };
	FILE *dump = create("jit-%d.dump");

	CHECK(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) != MAP_FAILED);
	fwrite(header, sizeof(header), 1, dump);
	dump_code(dump, code, "first");
	if (!late)
		fflush(dump);
	run_first(code, ns);
	dump_code(dump, code, "second");
	if (!late)
		fflush(dump);
	run_second(code, ns);
	fclose(dump);
}

int main(int argc, char **argv)
{
	need_arguments(argc, 2, "SECONDS map|memfd|dump|late-dump|silent");

	int64_t ns = amount(argv[1], SECOND);
	int fd = strcmp(argv[2], "memfd") ? -1 : memfd_create("code", 0);

	CHECK(fd < 0 || !ftruncate(fd, PAGE));

	unsigned char *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
				   fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	CHECK(code != MAP_FAILED);
	memcpy(code, loop, sizeof(loop));
	memcpy(code + 64, loop, sizeof(loop));
	if (strstr(argv[2], "dump")) {
		run_with_dump(code, ns, argv[2][0] == 'l');
		return 0;
	}
	if (strcmp(argv[2], "silent") != 0)
		write_map(code);
	run_first(code, ns);
	run_second(code + 64, ns);
	return 0;
}
