/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "process/binary.h"
#include "process/procfs.h"
#include "unwind/unwinder.h"

/* The virtual machines among the recorded processes. One thread makes all of these calls. */
struct vms;
struct vm;
struct vm_walk;

struct vms *vms_create(void);
void vms_destroy(struct vms *vms);

/* Before sampling begins, so that the epoch of a process's first samples is known. */
void vms_meet(struct vms *vms, struct binaries *binaries, const struct pid_list *pids);
/* Each gives the space an unwinder of its own if it finds a VM: by a file's name, or on a stack. */
void vms_note_mapping(struct vms *vms, struct address_space *space, const struct mapping *mapping);
void vms_note_stack(struct vms *vms, struct address_space *space, const struct unwound *stack);

/* Or NULL. */
static inline struct vm *vm_of(const struct address_space *space)
{
	return (struct vm *)space->unwinder;
}

/* Call it before a sample is unwound. The walk and its locations last until the next call. */
const struct vm_walk *vm_begin_sample(struct vm *vm, u32 tid);
/* Leaves a warning that it shows native frames only. */
void vm_warn(struct vm *vm, const char *why);

/* How soon after they are taken samples should be read, in ms; 0 if there is no hurry. */
u32 vms_wanted_delay_ms(const struct vms *vms);
/* The next warning, for the caller to free; or NULL. */
char *vms_take_warning(struct vms *vms);
/* Frees those whose address spaces have been freed. */
void vms_collect(struct vms *vms, const struct processes *processes);
