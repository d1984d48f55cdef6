# SPDX-License-Identifier: GPL-2.0-or-later

# The assembler embeds these, which the compiler's list of dependencies does not show.
$(BUILD)/user/output/markup.o: $(wildcard user/output/web/*)
