# SPDX-License-Identifier: GPL-2.0-or-later

RECORDING_MAKERS := $(BUILD)/workloads/compose $(BUILD)/workloads/repeat
WORKLOADS += $(RECORDING_MAKERS)

$(RECORDING_MAKERS): $(BUILD)/workloads/%: $(BUILD)/tests/reports/%.o $(TOOL_LIBRARY)
	$(call show,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

-include $(wildcard $(BUILD)/tests/reports/*.d)

.PHONY: node-tools lint-web

test test-all bench: node-tools
lint: lint-web

node-tools: deps
	@tests/reports/node-tools

lint-web: node-tools
	@tests/reports/lint-web
