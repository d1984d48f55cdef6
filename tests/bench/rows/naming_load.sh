# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='Naming under load: 50,000 functions and 138 MB of DWARF on one busy CPU, at 20 kHz' REPEATS=1

row() {
	warm_program names-large
	record large -F 20000 -- names-large 1
	result "samples" "$(counter large running_samples)"
	result "samples lost" "$(counter large lost_samples)" 'at most 0'
	result "% of stacks that are whole" "$(whole_share large)" 'at least 99'
	result "% with inlined calls" "$(share large ';work[0-9]+;step;')"
}
