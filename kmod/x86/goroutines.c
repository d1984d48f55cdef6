// SPDX-License-Identifier: GPL-2.0-only
/*
 * The first samples of a process come before the tool has seen it, so Go is recognised by its
 * structures alone: they point at each other as no other program's do.
 */
#include "x86/arch.h"
#include "x86/goroutines.h"
#include "x86/pages.h"

/* The start of runtime.g, which has been the same since Go 1.4. Compiled code and cgo rely on it. */
struct g {
	struct hrs_go_stack stack;
	u64 guards[2], panic, defer;
	u64 m;
	u64 sp, pc, self;
};

/* runtime.m begins with its system stack's g. Its goroutine's is at 184 or 192, by release. */
#define M_CURRENT_FROM 184
#define M_CURRENT_PLACES 2
/* Without libc, the thread pointer leads into runtime.m. */
#define M_SIZE 512

static bool read_g(u64 address, struct g *g)
{
	return !(address % 8) && hrs_read_user(g, address, sizeof(*g));
}

static bool is_sound(const struct hrs_go_stack *stack)
{
	return stack->bottom >= HRS_STACK_MARGIN && stack->bottom < stack->top &&
	       stack->top <= TASK_SIZE_MAX;
}

bool hrs_go_find_thread(const struct task_struct *task, struct hrs_go_thread *thread)
{
	u64 tls = hrs_arch_thread_pointer(task), places[M_CURRENT_PLACES], address, m;
	struct g g;

	if (!hrs_read_user(&address, tls - sizeof(address), sizeof(address)) ||
	    !read_g(address, &g) || !is_sound(&g.stack))
		return false;
	m = g.m;
	if (!hrs_read_user(&address, m, sizeof(address)) || !read_g(address, &g) || g.m != m ||
	    !is_sound(&g.stack) || !hrs_read_user(places, m + M_CURRENT_FROM, sizeof(places)))
		return false;
	*thread = (struct hrs_go_thread){ .goroutine.is_known = true,
					  .system = g.stack,
					  .system_sp = g.sp,
					  .has_libc = tls - m > M_SIZE };
	for (int i = 0; i < M_CURRENT_PLACES; i++) {
		if (read_g(places[i], &g) && g.m == m && g.self == places[i]) {
			thread->goroutine.sp = g.sp;
			thread->goroutine.pc = g.pc;
			/* The bounds change one by one as the stack moves. */
			if (is_sound(&g.stack))
				thread->own = g.stack;
			break;
		}
	}
	return true;
}
