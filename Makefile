# SPDX-License-Identifier: GPL-2.0-or-later
# The module's own rules are in Kbuild, which the kernel's build reads in preference to this file.
# Every *.mk in tests/, packaging/, or one folder below user/ or tests/ is included.

KDIR ?= /lib/modules/$(shell uname -r)/build
BUILD ?= build

CFLAGS ?= -O2 -g
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -pthread -Wall -Wextra -Werror
INCLUDES := -Iuser -Iinclude -Ikmod
LDLIBS += -luring -ldw -lelf -liberty -lcapstone -lncursesw -ltinfo -lzstd -ldeflate -lz -llzma -ldl -lm

# The tool shares the module's walks of interpreter stacks.
WALK_SOURCES := $(wildcard kmod/runtimes/*/walk.c)
TOOL_SOURCES := $(sort $(shell find user -name '*.c') $(WALK_SOURCES))
TOOL_OBJECTS := $(TOOL_SOURCES:%.c=$(BUILD)/%.o)
# All of the tool but main(), for tests to link against.
TOOL_LIBRARY := $(BUILD)/libhrsample.a
MODULE_SOURCES := Kbuild $(shell find kmod include -type f)

# Commands are shown in short unless V=1.
Q := $(if $(V),,@)
show = $(if $(V)$(findstring s,$(firstword -$(MAKEFLAGS))),,@printf '  %-7s %s\n' $(1) $@)

MAKEFLAGS += --no-print-directory --no-builtin-rules
.DELETE_ON_ERROR:
.PHONY: all deps deps-all clean no-headers FORCE

all: hrsample $(if $(wildcard $(KDIR)/Makefile),hrsampler.ko,no-headers)

no-headers: hrsample
	@echo "The module was left out: there are no kernel headers in $(KDIR)."
	@echo "For hrsampler.ko, install linux-headers-$$(uname -r), or run make KDIR=FOLDER."

deps:
	@packages/install packages/demo.txt packages/test.txt

deps-all:
	@packages/install packages/demo.txt packages/test.txt packages/bench.txt packages/deb.txt packages/safety.txt
	@tests/runtimes/install $(addprefix python=3.,7 8 9 10 11 12 13 13t 14 14t 15) \
		$(addprefix ruby=,2.7 3.2 3.3 3.4 4.0.2 4.0) $(addprefix php=,7.4 8.0 8.1 8.5) austin py-spy rbspy samply
	@tests/runtimes/other-debians
	@tests/runtimes/install $(addprefix openjdk=,11 21 25) $(addprefix nodejs=,16 18 20 22 22.6 24 25 26)
	@tests/runtimes/install go-nocgo=1.20 go-nocgo=1.23 go-nocgo=1.24 go-nocgo=1.26
	@tests/runtimes/static-ruby

clean:
	rm -rf $(BUILD) hrsample hrsampler.ko

$(BUILD)/%.o: %.c
	$(call show,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(LANGUAGE) $(INCLUDES) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# What includes walker.h is in the kernel's dialect of C.
%/walk.o %/walks.o: LANGUAGE += -fno-strict-aliasing -fno-strict-overflow -fno-delete-null-pointer-checks \
	-Wno-sign-compare

$(TOOL_LIBRARY): $(filter-out $(BUILD)/user/main.o,$(TOOL_OBJECTS))
	$(Q)rm -f $@ && $(AR) qcs $@ $^

# $(call link[,FLAGS])
define link
	$(call show,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $(filter-out %.a,$^) $(filter %.a,$^) $(LDLIBS) $(1)
endef

hrsample: $(TOOL_OBJECTS)
	$(link)

# $(call kbuild,KERNEL TREE,SOURCES[,ARGUMENTS]) builds in the target's folder, from links to the
# sources. Kbuild writes beside its sources, so each kernel needs a set of its own.
define kbuild
	@mkdir -p $(@D) && find $(@D) -xtype l -delete
	@cp -rsf $(abspath $(2)) $(@D)
	+$(Q)$(MAKE) $(if $(V),,-s) -C $(1) M=$(abspath $(@D)) $(3) modules
endef

$(BUILD)/host/hrsampler.ko: FORCE
	$(call kbuild,$(KDIR),Kbuild kmod include)

hrsampler.ko: $(BUILD)/host/hrsampler.ko
	$(Q)cp $< $@

-include $(TOOL_OBJECTS:.o=.d)
include $(sort $(wildcard tests/*.mk tests/*/*.mk user/*/*.mk packaging/*.mk))
