# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='Replays with ten times as much of one thing: time and memory, over those of the small job' NATIVE=yes

# Prints the CPU time and the peak memory of the recorder, and then of the report.
# cost_of THREADS PROCESSES MAPPINGS CPUS SECONDS
cost_of() {
	local steps=('run 2 run;serve;look_up' 'lock 30 run;serve' "repeat $5")

	printf '%s\n' "mappings $3" "thread worker $1" "${steps[@]}" "process child $2" "${steps[@]}" |
		make_stream wall 1000 "$4" >stream
	REPLAY=stream command time -o recorder -f '%U %S %M' hrsample-replay record -a --mode wall -F 1000 -o run.data &>/dev/null
	command time -o report -f '%U %S %M' hrsample report run.data >/dev/null
	paste -d ' ' recorder report | awk '{ print $1 + $2, $3, $4 + $5, $6 }'
}

row() {
	local job=(200 200 5000 25 5) things=(threads processes mappings CPUs length) small large larger thing i
	local measures=('recorder, time' 'recorder, memory' 'report, time' 'report, memory')

	read -r -a small < <(cost_of "${job[@]}")
	for thing in "${!things[@]}"; do
		larger=("${job[@]}")
		larger[thing]=$((10 * job[thing]))
		read -r -a large < <(cost_of "${larger[@]}")
		for i in "${!measures[@]}"; do
			result "${things[thing]}: ${measures[i]}" "$(calc "${large[i]} / ${small[i]}")" 'at most 10'
		done
	done
}
