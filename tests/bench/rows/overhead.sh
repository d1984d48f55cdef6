# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='--max-overhead 1 with 100 kHz asked'

row() {
	local limited=(-F 100000 --max-overhead 1) base error

	rm -f ./*.out
	under none 0 deep_loop 10
	base=$(truth run wall_ns)
	record loop "${limited[@]}" -- deep_loop 10
	result "Slowdown of the 31-frame loop, %" "$(slowdown "$(truth loop wall_ns)" "$base")" 'at most 1.3'
	result "Its rate, Hz" "$(calc "$(counter loop running_samples) * 1e9 / $(truth loop cpu_ns)")"

	record split "${limited[@]}" -- split 10
	error=$(calc "$(share split ';heavy;') - 70")
	result "Error in a 70/30 split, points" "${error#-}" 'at most 2'
}
