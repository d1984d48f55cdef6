# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='A loop 31 frames deep, at 10 kHz'

row() {
	compare_samplers deep_loop deep_loop-fp 1 5 timer hrsample perf-g dwarf bcc
	cost_ratio perf-g 'at most 0.5'
	cost_ratio dwarf 'at most 0.2'
	cost_ratio bcc
}
