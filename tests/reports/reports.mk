# SPDX-License-Identifier: GPL-2.0-or-later

WORKLOADS += $(BUILD)/workloads/compose

$(BUILD)/workloads/compose: $(BUILD)/tests/reports/compose.o $(TOOL_LIBRARY)
	$(call show,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

-include $(BUILD)/tests/reports/compose.d

.PHONY: node-tools lint-web

test test-all bench: node-tools
lint: lint-web

node-tools: deps
	@tests/reports/node-tools

lint-web: node-tools
	@tests/reports/lint-web
