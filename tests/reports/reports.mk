# SPDX-License-Identifier: GPL-2.0-or-later

RECORDING_MAKERS := $(BUILD)/workloads/compose $(BUILD)/workloads/repeat
WORKLOADS += $(RECORDING_MAKERS)

$(RECORDING_MAKERS): $(BUILD)/workloads/%: $(BUILD)/tests/reports/%.o $(TOOL_LIBRARY)
	$(link)

-include $(wildcard $(BUILD)/tests/reports/*.d)

.PHONY: node-tools

check test test-all bench: node-tools

node-tools: deps
	@tests/reports/node-tools
