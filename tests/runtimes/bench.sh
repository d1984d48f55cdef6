# SPDX-License-Identifier: GPL-2.0-or-later
# What the benchmark's rows for Python and Ruby share. A row defines with_peer and peer_samples.
# shellcheck disable=SC2004,SC2034,SC2154 # samplers.sh has the arrays and the clock.

# measure_peer NAME LENGTH COMMAND...
measure_peer() {
	local key=$1,$2 before

	read_busy_time
	before=$busy_ns
	with_peer "$1" "${@:3}" >run.out 2>run.err || { cat run.err >&2 && return 1; }
	read_busy_time
	busy[$key]=$((busy_ns - before))
	wall[$key]=$(truth run wall_ns)
	samples[$key]=$(peer_samples)
}

# Samples for each second that the workload takes when it is left alone.
achieved_hz() {
	calc "1e9 * (${samples[$1,long]} - ${samples[$1,short]}) / (${busy[none,long]} - ${busy[none,short]})"
}

# report_sampler NAME [TARGET-OF-THE-SLOWDOWN]
report_sampler() {
	cost[$1]=$(per_sample "$1" busy)
	result "$1: achieved rate, Hz" "$(achieved_hz "$1")"
	result "$1: slowdown, %" "$(added_share "$1")" "${2:-}"
	result "$1: ns a sample" "${cost[$1]}"
}

# compare_with_peers 'PEER...' SHORT LONG COMMAND...
compare_with_peers() {
	local peer

	cost=()
	# The first run pays for reading files.
	under hrsample 1000 "${@:4}" 10
	measure_both none 0 "${@:2}"
	measure_both hrsample 1000 "${@:2}"
	report_sampler hrsample 'at most 1'
	for peer in $1; do
		wanted "$peer" || continue
		measure_peer "$peer" short "${@:4}" 10
		measure_peer "$peer" short "${@:4}" "$2"
		measure_peer "$peer" long "${@:4}" "$3"
		report_sampler "$peer"
		result "hrsample / $peer, a sample" "$(calc "${cost[hrsample]} / ${cost[$peer]}")" 'at most 1'
	done
}
