# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='100 kHz for 10 s' REPEATS=1

row() {
	local hz

	under hrsample 100000 busy 10
	hz=$(calc "$(counter run running_samples) * 1e9 / $(truth run cpu_ns)")
	result "Samples lost" "$(counter run lost_samples)" 'at most 0'
	result "Rate achieved, Hz" "$hz" 'at least 98000'
}
