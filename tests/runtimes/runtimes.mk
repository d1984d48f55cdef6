# SPDX-License-Identifier: GPL-2.0-or-later

.PHONY: other-runtimes
deps-all: other-runtimes
other-runtimes:
	@tests/runtimes/install python=3.11 python=3.12 python=3.13 python=3.14 ruby=3.2 ruby=4.0 py-spy
	@tests/runtimes/static-ruby

# Guests have another home than the user who installs these.
WORKLOADS += $(BUILD)/conda-home
$(BUILD)/conda-home:
	@mkdir -p $(@D) && echo "$${XDG_CACHE_HOME:-$$HOME/.cache}/hrsampler/conda" >$@
