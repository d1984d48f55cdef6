# SPDX-License-Identifier: GPL-2.0-or-later
# Debian's g++: a large, stripped program without frame pointers, whose stacks never repeat.

# compile G++-OPTION RECORD-OPTION...
compile() {
	warm_program g++ as "$(g++ -print-prog-name=cc1plus)"
	g++ -M "$TOP/tests/workloads/heavy.cc" >/dev/null
	record run "${@:2}" -- g++ -O2 "$1" -c "$TOP/tests/workloads/heavy.cc" -o /dev/null
}

test_case heavy_file icount 6.12 slow
heavy_file_guest() {
	compile -ULIGHT -F 4000
}
heavy_file_check() {
	local samples

	samples=$(counter run running_samples)
	expect_min "samples" "$samples" 10000
	expect_eq "lost" "$(counter run lost_samples)" 0
	expect_min "whole, %" "$(whole_share run)" 99
	expect_min "by the walk, % of those with a user stack" \
		"$(percent "$(counter run path_walk)" $((samples - $(counter run exec_or_exit))))" 90
	expect_max "bytes a sample" "$(calc "$(stat -c %s run.data) / $samples")" 32
}

test_case walk_checked tcg 6.1
walk_checked_guest() {
	compile -DLIGHT -F 250 --unwind check
}
walk_checked_check() {
	expect_min "walks checked" "$(counter run checked)" 500
	expect_eq "that differ" "$(counter run check_mismatches)" 0
}
