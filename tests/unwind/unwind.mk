# SPDX-License-Identifier: GPL-2.0-or-later
WORKLOADS += $(BUILD)/workloads/stepper
$(BUILD)/workloads/stepper: $(BUILD)/tests/unwind/stepper.o $(TOOL_LIBRARY)
	$(link)

-include $(wildcard $(BUILD)/tests/unwind/*.d)

WORKLOADS += $(addprefix $(BUILD)/workloads/,exceptions-32 go-switches go-switches-lld)
$(BUILD)/workloads/exceptions-32: tests/unwind/exceptions.cc
	$(call names_build,$(CXX) -m32 -O2 -o $@ $<)

$(BUILD)/workloads/go-switches: tests/unwind/switches.go
	$(call names_build,$(names_go) -o $@ $<)

go_by_lld := -buildmode=pie -ldflags '-s -w -linkmode=external -extldflags=-fuse-ld=lld'
$(BUILD)/workloads/go-switches-lld: tests/unwind/switches.go
	$(call names_build,$(names_go) $(go_by_lld) -o $@ $<)
