# SPDX-License-Identifier: GPL-2.0-or-later

.PHONY: corpus

# make corpus [PROGRAMS='redis x264']
corpus: deps
	@packages/install packages/corpus.txt
	+@tests/corpus/run $(PROGRAMS)

$(BUILD)/corpus/judge: $(BUILD)/tests/corpus/judge.o $(BUILD)/tests/corpus/witness.o $(TOOL_LIBRARY)
	$(call link,-lunwind-ptrace -lunwind-generic)

-include $(BUILD)/tests/corpus/judge.d $(BUILD)/tests/corpus/witness.d
