# SPDX-License-Identifier: GPL-2.0-only
obj-m := hrsampler.o
hrs-sources := $(wildcard $(addprefix $(src)/kmod/,*.c x86/*.c runtimes/*/*.c))
hrsampler-y := $(sort $(hrs-sources:$(src)/%.c=%.o))
ccflags-y := -I$(src)/include -I$(src)/kmod

# The kernel's configuration is not read for "make clean".
ifdef CONFIG_MODULES
ifneq ($(CONFIG_X86_64) $(shell test $(VERSION)$$(printf %03d $(PATCHLEVEL)) -ge 5010 && echo new),y new)
$(error hrsampler needs Linux 5.10 or later on x86-64, and this is $(KERNELRELEASE) on $(ARCH))
endif
hrs-missing := $(strip $(foreach option,SMP TRACEPOINTS MMU_NOTIFIER CGROUPS NET, \
	$(if $(CONFIG_$(option)),,CONFIG_$(option))))
ifneq ($(hrs-missing),)
$(error hrsampler needs a kernel built with $(hrs-missing))
endif
endif

include $(src)/kmod/compat.mk
