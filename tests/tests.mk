# SPDX-License-Identifier: GPL-2.0-or-later

.PHONY: demo check test test-all unit workloads

demo:
	@packages/install packages/demo.txt
	+@$(MAKE) -s -j "$$(nproc)" hrsample $(BUILD)/workloads/redis-server
	+@tests/demo

check: deps
	+@tests/run -H

test: deps
	+@tests/run

test-all: deps-all
	+@tests/run -a

# The module for a guest's kernel, as in: make build/linux-6.12/hrsampler.ko
$(BUILD)/linux-%/hrsampler.ko: $(MODULE_SOURCES) $(BUILD)/guest-%/idle_limiter.ko
	$(call show,KBUILD)
	$(call kbuild,"$$(tests/vm/kernel $*)/build",Kbuild kmod include)
	@touch $@

.PRECIOUS: $(BUILD)/guest-%/idle_limiter.ko
$(BUILD)/guest-%/idle_limiter.ko: $(wildcard tests/vm/kmod/*) kmod/compat.h kmod/compat.mk
	$(call show,KBUILD)
	$(call kbuild,"$$(tests/vm/kernel $*)/build",$^)
	@touch $@

UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(TOOL_LIBRARY)
	$(call link,-lcriterion)

# make unit [ONLY='suite/*']
unit: $(BUILD)/unit-tests
	$(Q)$< $(if $(ONLY),--filter '$(ONLY)')

# tests/workloads/NAME.c becomes build/workloads/NAME, and libNAME.c becomes libNAME.so.
# A fragment adds others to WORKLOADS, or sets WORKLOAD_FLAGS for one of them.
WORKLOAD_CFLAGS := $(LANGUAGE) -O2 -g -fomit-frame-pointer
WORKLOAD_HEADERS := $(wildcard tests/workloads/*.h)
WORKLOAD_NAMES := $(basename $(notdir $(wildcard tests/workloads/*.c)))
WORKLOADS += $(addprefix $(BUILD)/workloads/,$(patsubst lib%,lib%.so,$(WORKLOAD_NAMES)))

# $(call build_workload[,FLAGS])
define build_workload
	$(call show,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(WORKLOAD_CFLAGS) -o $@ $< $(1) $(WORKLOAD_FLAGS)
endef

$(BUILD)/workloads/%: tests/workloads/%.c $(WORKLOAD_HEADERS)
	$(call build_workload)

$(BUILD)/workloads/%.so: tests/workloads/%.c $(WORKLOAD_HEADERS)
	$(call build_workload,-shared -fPIC)

.SECONDEXPANSION:
workloads: $$(WORKLOADS)

-include $(UNIT_OBJECTS:.o=.d)
