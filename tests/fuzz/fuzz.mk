# SPDX-License-Identifier: GPL-2.0-or-later

DEVICE_FUZZERS := $(addprefix $(BUILD)/workloads/,fuzz_device fail_allocations false_layouts)
WORKLOADS += $(DEVICE_FUZZERS)

$(DEVICE_FUZZERS): $(BUILD)/workloads/%: tests/fuzz/%.c tests/fuzz/client.h \
		$(filter include/%,$(MODULE_SOURCES))
	$(call build_workload,-Iinclude)

.PHONY: fuzz

# make fuzz [FUZZ_SECONDS=600] [ONLY='recording device']
fuzz:
	@packages/install packages/demo.txt packages/test.txt packages/safety.txt
	+@tests/fuzz/run $(or $(FUZZ_SECONDS),600) $(ONLY)

SANITIZERS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FUZZED_SOURCES := $(filter $(addprefix user/,$(addsuffix /%,base recording profile process unwind \
	symbols runtimes)),$(TOOL_SOURCES)) $(WALK_SOURCES)
FUZZED_OBJECTS := $(FUZZED_SOURCES:%.c=$(BUILD)/fuzz/%.o)

$(BUILD)/fuzz/%.o: %.c
	$(call show,CLANG)
	@mkdir -p $(@D)
	$(Q)clang $(LANGUAGE) -w $(INCLUDES) $(SANITIZERS) -MMD -MP -c -o $@ $<

$(BUILD)/fuzz/libhrsample.a: $(FUZZED_OBJECTS)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/fuzz/parsers: $(BUILD)/fuzz/tests/fuzz/libfuzzer.o $(BUILD)/fuzz/libhrsample.a
	$(call show,LD)
	$(Q)clang $(SANITIZERS) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LDLIBS)

$(BUILD)/fuzz/fuzz_seed: $(BUILD)/tests/fuzz/fuzz_seed.o $(TOOL_LIBRARY)
	$(link)

-include $(FUZZED_OBJECTS:.o=.d) $(BUILD)/fuzz/tests/fuzz/libfuzzer.d $(BUILD)/tests/fuzz/fuzz_seed.d
