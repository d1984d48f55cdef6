// SPDX-License-Identifier: GPL-2.0-or-later
/* filter SECONDS NAME [wait]: loads a BPF program of that name, and has the kernel run it. */
#include <linux/bpf.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "timed.h"

#define LENGTH 2000

int main(int argc, char **argv)
{
	static struct bpf_insn program[LENGTH];
	static char packet[64];

	need_arguments(argc, 2, "SECONDS NAME [wait]");
	for (int i = 0; i < LENGTH; i++)
		program[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_K | (i ? BPF_MUL : BPF_MOV),
						.imm = 3 };
	program[LENGTH - 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };

	union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				.insn_cnt = LENGTH,
				.insns = (uintptr_t)program,
				.license = (uintptr_t) "GPL" };

	snprintf(load.prog_name, sizeof(load.prog_name), "%s", argv[2]);

	long fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, offsetof(union bpf_attr, prog_ifindex));

	CHECK(fd >= 0);
	for (int64_t end = start_clock(argc, argv); cpu_ns() < end;) {
		union bpf_attr run = { .test = { .prog_fd = fd,
						 .data_in = (uintptr_t)packet,
						 .data_size_in = sizeof(packet),
						 .repeat = 2000 } };

		CHECK(!syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run,
			       offsetof(union bpf_attr, test.duration)));
	}
	return 0;
}
