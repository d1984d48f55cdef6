# SPDX-License-Identifier: GPL-2.0-or-later

# The build id ends in "_XXXX", which each copy replaces with its number.
$(BUILD)/workloads/many_binaries: WORKLOAD_FLAGS := -g0 \
	-Wl,--build-id=0x0123456789abcdef0123456789abcd5f58585858

$(BUILD)/workloads/swap_libraries: WORKLOAD_FLAGS := -Wl,-rpath,'$$ORIGIN'

WORKLOADS += $(BUILD)/workloads/libswapped_b.so
$(BUILD)/workloads/libswapped_b.so: tests/workloads/libswapped.c tests/workloads/workload.h
	$(call build_workload,-shared -fPIC -DOUTER=outer_b -DINNER=inner_b -DFRAME_BYTES=1024)

# For samplers that need frame pointers.
WORKLOADS += $(BUILD)/workloads/blocked-fp $(BUILD)/workloads/blocked_in_place-fp
$(BUILD)/workloads/%-fp: tests/workloads/%.c tests/workloads/workload.h
	$(call build_workload,-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer)

# Debian's redis-server is this link. Its package adds only a service, which would start on the host.
WORKLOADS += $(BUILD)/workloads/redis-server
$(BUILD)/workloads/redis-server:
	@mkdir -p $(@D)
	$(Q)ln -sf /usr/bin/redis-check-rdb $@

# The tool as it will be once the device's ABI has moved on.
WORKLOADS += $(BUILD)/workloads/hrsample-next-abi
$(BUILD)/workloads/hrsample-next-abi: user/capture/module/device.c $(BUILD)/user/main.o $(TOOL_LIBRARY)
	$(call show,LD)
	@mkdir -p $(@D)
	$(Q)sed 's/HRS_ABI_VERSION/(& + 1)/' $< | $(CC) $(LANGUAGE) $(INCLUDES) $(CFLAGS) $(LDFLAGS) \
		-o $@ -x c - -x none $(filter-out $<,$^) $(LDLIBS)

WORKLOADS += $(BUILD)/workloads/hangs
$(BUILD)/workloads/hangs: tests/workloads/hangs.cc
	$(call show,CXX)
	@mkdir -p $(@D)
	$(Q)$(CXX) -std=gnu++17 -O2 -g -Wall -Wextra -Werror -pthread -o $@ $<

WORKLOADS += $(BUILD)/workloads/postgresql-15.tree $(BUILD)/workloads/nginx.tree
$(BUILD)/workloads/%.tree:
	@mkdir -p $(@D)
	$(Q)tree=$$(tests/workloads/unpack $*) && ln -sfn "$$tree" $@
