# SPDX-License-Identifier: GPL-2.0-or-later

WORKLOADS += $(BUILD)/workloads/name_addresses

$(BUILD)/workloads/name_addresses: $(BUILD)/tests/names/name_addresses.o $(TOOL_LIBRARY)
	$(call show,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

-include $(BUILD)/tests/names/name_addresses.d
