# SPDX-License-Identifier: GPL-2.0-or-later
WORKLOADS += $(addprefix $(BUILD)/workloads/,go-parked go-relay hrsample-scribbled)

$(BUILD)/workloads/go-parked: tests/tasks/parked.go
	$(call names_build,$(names_go) $(names_strip) -o $@ $<)

$(BUILD)/workloads/go-relay: tests/tasks/relay.go
	$(call names_build,$(names_go) $(names_strip) -o $@ $<)

$(BUILD)/workloads/hrsample-scribbled: $(BUILD)/tests/tasks/scribbler.o $(BUILD)/user/main.o $(TOOL_LIBRARY)
	$(call link,-Xlinker --wrap=memory_read_pieces)

-include $(wildcard $(BUILD)/tests/tasks/*.d)
