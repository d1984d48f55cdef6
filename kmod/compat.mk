# SPDX-License-Identifier: GPL-2.0-only
# Distributions backport freely, so compat.h goes by what the headers declare.
hrs-probe = $(shell grep -qsw '$(1)' $(srctree)/include/linux/$(2) && echo -DHAVE_$(3))
ccflags-y += $(call hrs-probe,__state,sched.h,TASK_STATE)
ccflags-y += $(call hrs-probe,vma_lookup,mm.h,VMA_LOOKUP)
ccflags-y += $(call hrs-probe,unsigned int prev_state,../trace/events/sched.h,SWITCH_PREV_STATE)
ccflags-y += $(call hrs-probe,hrtimer_setup,hrtimer.h,HRTIMER_SETUP)
ccflags-y += $(call hrs-probe,hrtimer_cpu_base,hrtimer_bases.h,HRTIMER_BASES)
ccflags-y += $(call hrs-probe,system_dfl_wq,workqueue.h,SYSTEM_DFL_WQ)
ccflags-y += $(call hrs-probe,sched_throttle_work,sched.h,TASK_THROTTLED)
ccflags-y += $(call hrs-probe,sig_on_uaccess_err,../../arch/x86/include/asm/processor.h,SIG_ON_UACCESS_ERR)
ccflags-y += $(call hrs-probe,ri_pool,uprobes.h,RETURN_INSTANCE_POOL)

# Before 5.18 the kernel is written in C89.
ccflags-y += $(if $(filter -std=gnu89,$(KBUILD_CFLAGS)),-std=gnu11)
