# SPDX-License-Identifier: GPL-2.0-or-later
# Runs the walks of interpreter stacks on snapshots, for unit tests and fuzzers.

$(BUILD)/unit-tests $(BUILD)/fuzz/fuzz_seed: $(BUILD)/tests/host/walks.o
$(BUILD)/fuzz/parsers: $(BUILD)/fuzz/tests/host/walks.o

-include $(BUILD)/tests/host/walks.d $(BUILD)/fuzz/tests/host/walks.d
