# SPDX-License-Identifier: GPL-2.0-or-later

# Guests have another home than the user who installs these.
WORKLOADS += $(BUILD)/conda-home
$(BUILD)/conda-home:
	@mkdir -p $(@D) && echo "$${XDG_CACHE_HOME:-$$HOME/.cache}/hrsampler/conda" >$@

JAVA_SOURCES := $(wildcard tests/runtimes/java/*.java)
WORKLOADS += $(addprefix $(BUILD)/workloads/,java/Halves.class libcallout.so libscribbler.so)

$(BUILD)/workloads/java/Halves.class: $(JAVA_SOURCES)
	$(call names_build,javac -Xlint:all -Werror -d $(@D) $^)

$(BUILD)/workloads/libcallout.so: tests/runtimes/java/callout.c
	$(call build_workload,-shared -fPIC)

$(BUILD)/workloads/libscribbler.so: tests/runtimes/scribbler.c
	$(call build_workload,-shared -fPIC)
