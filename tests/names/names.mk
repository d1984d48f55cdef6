# SPDX-License-Identifier: GPL-2.0-or-later
# Programs for the tests of names, from many toolchains. They are called names-NAME.

NAMES := $(BUILD)/workloads/names-
NAMES_HEADERS := tests/names/timed.h tests/workloads/workload.h
NESTED_KINDS := gcc gcc4 clang clang4 lld gold nopie static musl 32 other
SHAPES_KINDS := gcc gcc4 clang clang4
NAMES_TOOLS := name_addresses mutate_names
WORKLOADS += $(NAMES_TOOLS:%=$(BUILD)/workloads/%) \
	$(addprefix $(NAMES),clones crowded filter generator moved \
	stubs stubs-ibt stubs-32 stubs-lld stubs-lld32 stubs-mold stubs-mold32 rust rust-v0 go go-stripped nim java/Spin.class \
	$(NESTED_KINDS:%=nested-%) $(SHAPES_KINDS:%=shapes-%))

$(NAMES_TOOLS:%=$(BUILD)/workloads/%): $(BUILD)/workloads/%: $(BUILD)/tests/names/%.o $(TOOL_LIBRARY)
	$(link)

-include $(NAMES_TOOLS:%=$(BUILD)/tests/names/%.d)

# $(call names_build,COMMAND). Debian's compilers come first, whatever else is installed.
define names_build
	$(call show,BUILD)
	@mkdir -p $(@D)
	$(Q)PATH=/usr/bin:$$PATH $(1)
endef

names_cc_gcc4 := gcc -gdwarf-4
names_cc_clang := clang
names_cc_clang4 := clang -gdwarf-4
names_cc_lld := gcc -fuse-ld=lld
names_cc_lld32 := gcc -fuse-ld=lld -m32
names_cc_mold := gcc -fuse-ld=mold
names_cc_mold32 := gcc -fuse-ld=mold -m32
names_cc_gold := gcc -fuse-ld=gold
names_cc_nopie := gcc -no-pie
names_cc_static := gcc -static
names_cc_musl := musl-gcc
names_cc_32 := gcc -m32
names_cc_ibt := gcc -fcf-protection -Wl,-z,ibtplt,-z,now
names_cc_other := gcc -DLEAF=other_leaf
names_cc = $(or $(names_cc_$*),gcc)

$(NAMES)nested-%: tests/names/nested.c $(NAMES_HEADERS)
	$(call names_build,$(names_cc) $(WORKLOAD_CFLAGS) -o $@ $<)

$(NAMES)shapes-%: tests/names/shapes.cc $(NAMES_HEADERS)
	$(call names_build,$(names_cc) -O2 -g -o $@ $< -lstdc++ -lm)

# $(call build_stubs,COMPILER,LIBRARY'S NAME)
define build_stubs
	$(call names_build,$(1) $(WORKLOAD_CFLAGS) -s -shared -fPIC -fno-toplevel-reorder \
		-o $(@D)/lib$(2).so tests/names/libexports.c)
	$(Q)$(1) $(WORKLOAD_CFLAGS) -o $@ $< -L$(@D) -l$(2) -Wl,-rpath,'$$ORIGIN'
endef

$(NAMES)stubs: tests/names/stubs.c tests/names/libexports.c $(NAMES_HEADERS)
	$(call build_stubs,gcc,exports)

$(NAMES)stubs-%: tests/names/stubs.c tests/names/libexports.c $(NAMES_HEADERS)
	$(call build_stubs,$(names_cc),exports-$*)

$(NAMES)generator: WORKLOAD_FLAGS := -fno-omit-frame-pointer
$(NAMES)clones: WORKLOAD_FLAGS := -g0
$(addprefix $(NAMES),clones crowded filter generator moved): $(NAMES)%: tests/names/%.c $(NAMES_HEADERS)
	$(call build_workload)

# With the flags of cargo build --release, go build, and nim c -d:release.
$(NAMES)rust: tests/names/closures.rs
	$(call names_build,rustc --edition 2021 -C opt-level=3 -o $@ $<)

$(NAMES)rust-v0: tests/names/closures.rs
	$(call names_build,rustc --edition 2021 -C opt-level=3 -C symbol-mangling-version=v0 -o $@ $<)

names_go := GOCACHE=$(abspath $(BUILD))/go-cache GOPROXY=off go build
names_strip := -ldflags '-s -w'

$(NAMES)go: tests/names/methods.go
	$(call names_build,$(names_go) -o $@ $<)

$(NAMES)go-stripped: tests/names/methods.go
	$(call names_build,$(names_go) $(names_strip) -o $@ $<)

$(NAMES)nim: tests/names/procs.nim
	$(call names_build,nim c -d:release --hints:off --nimcache:$(BUILD)/nim-cache -o:$@ $<)

$(NAMES)java/Spin.class: tests/names/Spin.java
	$(call names_build,javac -d $(@D) $<)

bench-programs: $(NAMES)large

$(NAMES)large: tests/names/make-giant $(NAMES_HEADERS)
	$(call names_build,$< $@ 100)

# With DWARF, the same as a clone that was built elsewhere, and with symbols alone.
NAMESAKES := $(addprefix $(BUILD)/workloads/namesakes,-dwarf -moved -symbols)
NAMESAKES_SOURCES := $(addprefix tests/names/namesakes/,main.c orders/table.c users/table.c)
WORKLOADS += $(NAMESAKES)
$(BUILD)/workloads/namesakes-moved: WORKLOAD_FLAGS := -O1 -fdebug-prefix-map=$(CURDIR)=/srv/release-2
$(BUILD)/workloads/namesakes-symbols: WORKLOAD_FLAGS := -g0
$(NAMESAKES): $(NAMESAKES_SOURCES) tests/workloads/workload.h
	$(call build_workload,$(wordlist 2,3,$^))
