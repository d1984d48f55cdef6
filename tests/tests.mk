# SPDX-License-Identifier: GPL-2.0-or-later

.PHONY: demo test test-all lint unit workloads

demo:
	@packages/install packages/demo.txt
	+@$(MAKE) -s -j "$$(nproc)" hrsample $(BUILD)/workloads/redis-server
	+@tests/demo

test: deps
	+@tests/run

test-all: deps-all
	+@tests/run -a

# The tool's own check is its build, with warnings as errors.
lint: deps
	+@$(MAKE) -s hrsample
	+@tests/lint

$(BUILD)/lint-%/hrsampler.ko: FORCE
	@rm -rf $(@D)
	$(call kbuild,"$$(tests/vm/kernel $*)/build",Kbuild kmod include,W=1 C=1)

# The module for a guest's kernel, as in: make build/linux-6.12/hrsampler.ko
$(BUILD)/linux-%/hrsampler.ko: $(MODULE_SOURCES) $(BUILD)/pace-%/pace.ko
	$(call show,KBUILD)
	$(call kbuild,"$$(tests/vm/kernel $*)/build",Kbuild kmod include)
	@touch $@

.PRECIOUS: $(BUILD)/pace-%/pace.ko
$(BUILD)/pace-%/pace.ko: $(wildcard tests/vm/kmod/*) kmod/compat.h
	$(call show,KBUILD)
	$(call kbuild,"$$(tests/vm/kernel $*)/build",$^)
	@touch $@

UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(TOOL_LIBRARY)
	$(call show,LD)
	$(Q)$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcriterion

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
