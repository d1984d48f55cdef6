# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='The longest time in the handler, µs' REPEATS=1

row() {
	local place sampler

	warm_program hard_stacks
	for sampler in hrsample copy; do
		for place in recursion big_frame alternate_stack system_call; do
			under $sampler 1000 hard_stacks $place 1
			result "${SAMPLER_NAMES[$sampler]}, ${place/_/ }" "$(calc "$(counter run longest_sample_ns) / 1e3")"
		done
	done
}
