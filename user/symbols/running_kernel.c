// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/running_kernel.h"

#include <unistd.h>

#include "base/clock.h"

void running_kernel_free(struct running_kernel *kernel)
{
	kallsyms_close(kernel->kallsyms);
	kernel_code_free(&kernel->code);
}

struct kallsyms *running_kernel_symbols(struct running_kernel *kernel)
{
	if (!kernel->kallsyms_tried)
		kernel->kallsyms = kallsyms_open("/proc/kallsyms");
	kernel->kallsyms_tried = true;
	return kernel->kallsyms;
}

void running_kernel_ask_by(struct running_kernel *kernel, struct kernel_asker asker)
{
	kernel->is_asked = running_kernel_symbols(kernel);
	if (kernel->is_asked)
		kallsyms_ask_by(kernel->kallsyms, asker);
	else
		close(asker.fd);
}

void running_kernel_read_ahead(struct running_kernel *kernel)
{
	/* The modules come first, so that one that the symbols miss is known to be new. */
	kernel_code_update(&kernel->code, monotonic_ns());
	if (running_kernel_symbols(kernel) && !kernel->is_asked)
		kallsyms_read_all(kernel->kallsyms);
}
