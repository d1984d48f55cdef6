# SPDX-License-Identifier: GPL-2.0-or-later
REPLAY_WRAPS := source_open frames_have_names procfs_maps_file_at interpreted_merge lookahead_stack
REPLAY_PROGRAMS := $(addprefix $(BUILD)/workloads/,hrsample-replay make_stream libreplayed.so)
WORKLOADS += $(REPLAY_PROGRAMS)

$(BUILD)/workloads/hrsample-replay: $(addprefix $(BUILD)/tests/replay/,wrappers.o player.o saver.o stream.o) \
		$(BUILD)/user/main.o $(TOOL_LIBRARY)
	$(call link,$(REPLAY_WRAPS:%=-Xlinker --wrap=%))

$(BUILD)/workloads/make_stream: $(addprefix $(BUILD)/tests/replay/,make_stream.o stream.o) $(TOOL_LIBRARY)
	$(call link,-Xlinker -rpath='$$ORIGIN')

$(BUILD)/workloads/libreplayed.so: tests/replay/libreplayed.c
	$(call build_workload,-shared -fPIC -fno-ipa-icf)

-include $(wildcard $(BUILD)/tests/replay/*.d)

# The cases that feed the pipeline by replay, with several workers and under ThreadSanitizer.
.PHONY: check-threads
check-threads: deps
	+@$(MAKE) -s BUILD=$(BUILD)/threads CFLAGS='-O1 -g -fsanitize=thread' $(BUILD)/threads/workloads/hrsample-replay
	+@export REPLAYER=$(abspath $(BUILD))/threads/workloads/hrsample-replay TSAN_OPTIONS=halt_on_error=1; \
		tests/run workers && tests/run -H pipeline rotation flight causes
