# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='The recorder beside a crowd of tasks, in wall mode' REPEATS=1
CAPTURE=module

# The CPU time of a recorder's scanner and of all its threads, and the clock, in ns. times_of PID
times_of() {
	local thread ns scanner=0 all=0

	for thread in "/proc/$1/task/"*; do
		read -r ns _ <"$thread/schedstat"
		all=$((all + ns))
		[[ $(<"$thread/comm") != hrsample-tasks ]] || scanner=$ns
	done
	echo "$scanner $all ${EPOCHREALTIME/./}000"
}

# measure LABEL COMMAND...
measure() {
	local target recorder before after

	"${@:2}" >crowd.out &
	target=$!
	await_line crowd.out ^ready
	hrsample record --capture $CAPTURE --mode wall -o crowd.data -p $target 2>/dev/null &
	recorder=$!
	pause 2
	read -ra before < <(times_of $recorder)
	pause 8
	read -ra after < <(times_of $recorder)
	kill $recorder
	wait $recorder
	kill $target
	rm crowd.out
	result "$1: the recorder, % of a CPU" "$(percent $((after[1] - before[1])) $((after[2] - before[2])))" 'at most 5'
	result "$1: of that, reading tasks" "$(percent $((after[0] - before[0])) $((after[2] - before[2])))"
	result "$1: samples of tasks a second" "$(info crowd '.account | .task_samples / .elapsed_ns * 1e9')"
}

row() {
	measure "100,000 goroutines" go-parked handlers 600 100000
	measure "10,000 asyncio tasks" /usr/bin/python3 "$TOP/tests/tasks/suspended.py" orders 600 10 10000
}
