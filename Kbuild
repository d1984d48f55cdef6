# SPDX-License-Identifier: GPL-2.0-only
obj-m := hrsampler.o
hrsampler-y := $(addprefix kmod/, main.o device.o recording.o cpus.o probes.o targets.o threads.o \
	clock.o timer.o guard.o switches.o waits.o sweep.o sample.o walk.o copy.o ring.o reader.o spaces.o tables.o \
	losses.o quota.o interpreters.o chain_python.o chain_ruby.o chain_python_paged.o \
	chain_ruby_paged.o pages_x86.o arch_x86.o kernel_stack_x86.o)
ccflags-y := -I$(src)/include

# The kernel's configuration is not read for "make clean".
ifdef CONFIG_MODULES
ifneq ($(CONFIG_X86_64) $(shell test $(VERSION)$$(printf %03d $(PATCHLEVEL)) -ge 6001 && echo new),y new)
$(error hrsampler needs Linux 6.1 or later on x86-64, and this is $(KERNELRELEASE) on $(ARCH))
endif
hrs-missing := $(strip $(foreach option,SMP TRACEPOINTS MMU_NOTIFIER CGROUPS, \
	$(if $(CONFIG_$(option)),,CONFIG_$(option))))
ifneq ($(hrs-missing),)
$(error hrsampler needs a kernel built with $(hrs-missing))
endif
endif

# Distributions backport freely, so kmod/compat.h goes by what the headers declare.
hrs-probe = $(shell grep -qsw $(1) $(srctree)/include/linux/$(2) && echo -DHAVE_$(3))
ccflags-y += $(call hrs-probe,hrtimer_setup,hrtimer.h,HRTIMER_SETUP)
ccflags-y += $(call hrs-probe,system_dfl_wq,workqueue.h,SYSTEM_DFL_WQ)
ccflags-y += $(call hrs-probe,sched_throttle_work,sched.h,TASK_THROTTLED)
ccflags-y += $(call hrs-probe,sig_on_uaccess_err,../../arch/x86/include/asm/processor.h,SIG_ON_UACCESS_ERR)
