# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='record -- true, start to finish; and what a short recording costs'

# elapsed_ms COMMAND...
elapsed_ms() {
	local start=$EPOCHREALTIME end

	"$@" 2>/dev/null
	end=$EPOCHREALTIME
	calc "($end - $start) * 1e3"
}

row() {
	local ours=(hrsample record -o ours.data -- true) theirs=("${CHEAPEST_PERF[@]}" -e cpu-clock -o theirs.data -- true)
	local our_ms their_ms

	if ((REPEAT == 1)); then
		elapsed_ms "${ours[@]}" >/dev/null
		elapsed_ms "${theirs[@]}" >/dev/null
	fi
	our_ms=$(elapsed_ms "${ours[@]}")
	their_ms=$(elapsed_ms "${theirs[@]}")
	result "hrsample, ms" "$our_ms"
	result "perf, ms" "$their_ms"
	result "hrsample / perf" "$(calc "$our_ms / $their_ms")" 'at most 1'

	measure none long 0 deep_loop 1
	measure hrsample long 4000 deep_loop 1
	result "CPU time added to a run of one second at 4000 Hz, ms" "$(in_all hrsample)" 'at most 200'
}
