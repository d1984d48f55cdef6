# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='What a fork costs the recorder, by the mappings of the parent' REPEATS=1

# The CPU time of the recorder's threads. It keeps no sample, since the first has much to read.
# recorder_ns MAPPINGS FORKS
recorder_ns() {
	local target

	mkfifo start end
	(read -r <start && forks "$1" "$2" >run.out && echo >end && read -r <start) &
	target=$!
	start_recording run -F 1 --thread none -p $target
	echo >start
	read -r <end
	# By then it has let go of the children.
	pause 8
	awk '{ sum += $1 } END { printf "%.0f\n", sum }' "/proc/$RECORDER"/task/*/schedstat
	stop_recording
	echo >start
	rm start end
}

row() {
	local mappings each=()

	warm_program forks
	recorder_ns 10 10 >/dev/null
	for mappings in 10 5000; do
		each+=("$(calc "($(recorder_ns $mappings 350) - $(recorder_ns $mappings 50)) / 300 / 1000")")
		result "$mappings mappings: µs a fork" "${each[-1]}" 'at most 960'
	done
	result "The second over the first" "$(calc "${each[1]} / ${each[0]}")" 'at most 2'
}
