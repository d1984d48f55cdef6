# SPDX-License-Identifier: GPL-2.0-or-later
# Each file that passes leaves a stamp, and is looked at again when it or what it includes changes.

.PHONY: lint lint-files

LINT := $(BUILD)/lint
LINTERS := tests/lint .clang-format .clang-tidy .rubocop.yml .shellcheckrc
LINTED := $(shell find .ci include kmod packages packaging tests user -name node_modules -prune -o \
	-type f -print)

# The tool's own check is its build, with warnings as errors.
lint: deps node-tools
	+@$(MAKE) -s -k -j "$$(nproc)" hrsample lint-files
	@echo "Lint found nothing in $(words $(LINTED)) files."

lint-files: $(LINTED:%=$(LINT)/%.ok) $(LINT)/scripts.ok

$(LINT)/%.ok: % $(LINTERS)
	@tests/lint --stamp $< $@

# clang-tidy takes a module's flags from that build.
$(patsubst %,$(LINT)/%.ok,$(filter kmod/% include/%,$(LINTED))): | $(LINT)/module.ok

$(LINT)/module.ok: $(MODULE_SOURCES) tests/lint
	+@tests/lint --check module
	@mkdir -p $(@D) && touch $@

$(LINT)/scripts.ok: $(filter %.js %.css %.json tests/reports/lint-web,$(LINTED))
	@tests/reports/lint-web
	@mkdir -p $(@D) && touch $@

$(BUILD)/lint-%/hrsampler.ko: FORCE
	@rm -rf $(@D)
	$(call kbuild,"$$(tests/vm/kernel $*)/build",Kbuild kmod include,W=1 C=1)

-include $(wildcard $(LINTED:%=$(LINT)/%.d))
