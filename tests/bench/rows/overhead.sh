# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='--max-overhead 1 with 100 kHz asked'

row() {
	local limited=(-F 100000 --max-overhead 1) seconds base error

	rm -f ./*.out
	for seconds in 10 60; do
		under none 0 deep_loop $seconds
		base=$(truth run wall_ns)
		record $seconds "${limited[@]}" -- deep_loop $seconds
		result "Slowdown of $seconds s of the 31-frame loop, %" \
			"$(slowdown "$(truth $seconds wall_ns)" "$base")" 'at most 1.3'
		result "Its rate over $seconds s, Hz" \
			"$(calc "$(counter $seconds running_samples) * 1e9 / $(truth $seconds cpu_ns)")"
	done

	record split "${limited[@]}" -- split 10
	error=$(calc "$(share split ';heavy;') - 70")
	result "Error in a 70/30 split, points" "${error#-}" 'at most 2'
}
