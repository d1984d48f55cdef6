# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='Pipe ping-pong as the target of a wall-clock profile: slowdown, %'

row() {
	local rally=(pingpong 200000) base graph

	if wanted hrsample; then
		[[ -e base.out ]] || "${rally[@]}" >base.out
		rm -f run.out
		record run --mode wall -F 4000 -- "${rally[@]}"
		result "hrsample --mode wall at 4000 Hz, second half of 200,000 rounds" \
			"$(slowdown "$(truth run second_half_ns)" "$(truth base second_half_ns)")" 'at most 6'
		result "All of them, with its start-up" "$(slowdown "$(truth run wall_ns)" "$(truth base wall_ns)")"
		result "Its weights, as % of the two threads' time" "$(percent \
			"$(weight run ';main;(rally|answer);' --unit us)" "$(calc "$(truth run thread_ns) / 1e3")")"
	fi

	# These pay for every switch, so a shorter rally tells as much.
	rally=(pingpong 10000)
	under none 0 "${rally[@]}"
	base=$(truth run wall_ns)
	for graph in perf-g:fp dwarf:dwarf; do
		wanted "${graph%:*}" || continue
		"${CHEAPEST_PERF[@]}" -q -e sched:sched_switch --call-graph "${graph#*:}" -m 16M -o run.data -- \
			"${rally[@]}" >run.out
		result "${SAMPLER_NAMES[${graph%:*}]} on sched_switch" "$(slowdown "$(truth run wall_ns)" "$base")"
		rm run.data*
	done
	if wanted bcc; then
		start_bcc offcputime
		under none 0 "${rally[@]}"
		stop_bcc
		result "bcc offcputime" "$(slowdown "$(truth run wall_ns)" "$base")"
	fi
}
