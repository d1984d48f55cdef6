# SPDX-License-Identifier: GPL-2.0-or-later

WORKLOADS += $(BUILD)/workloads/compose

$(BUILD)/workloads/compose: $(BUILD)/tests/reports/compose.o $(TOOL_LIBRARY)
	$(call show,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

-include $(BUILD)/tests/reports/compose.d
