# SPDX-License-Identifier: GPL-2.0-or-later
# The parts of the module that need no kernel, compiled for the host in the kernel's dialect of C.

HOST_WALK_SOURCES := tests/host/walks.c $(wildcard kmod/runtimes/*/walk.c)
HOST_WALK_OBJECTS := $(HOST_WALK_SOURCES:%.c=$(BUILD)/%.o)
FUZZED_WALK_OBJECTS := $(HOST_WALK_SOURCES:%.c=$(BUILD)/fuzz/%.o)

$(HOST_WALK_OBJECTS) $(FUZZED_WALK_OBJECTS): INCLUDES += -Itests/host -Ikmod -fno-strict-aliasing \
	-fno-strict-overflow -fno-delete-null-pointer-checks -Wno-sign-compare

$(BUILD)/unit-tests $(BUILD)/fuzz/fuzz_seed: $(HOST_WALK_OBJECTS)
$(BUILD)/fuzz/parsers: $(FUZZED_WALK_OBJECTS)

-include $(HOST_WALK_OBJECTS:.o=.d) $(FUZZED_WALK_OBJECTS:.o=.d)
