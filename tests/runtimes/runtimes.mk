# SPDX-License-Identifier: GPL-2.0-or-later

# Guests have another home than the user who installs these.
WORKLOADS += $(BUILD)/conda-home
$(BUILD)/conda-home:
	@mkdir -p $(@D) && echo "$${XDG_CACHE_HOME:-$$HOME/.cache}/hrsampler/conda" >$@
