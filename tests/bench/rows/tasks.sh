# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='The recorder beside a crowd of tasks: 10 s in wall mode, without the module (native, CPU time)' NATIVE=1

# The recorder's share of one CPU, in percent. own_share PID OPTION...
own_share() {
	command time -f '100 * (%U + %S) / %e' -o share \
		hrsample record --capture perf --mode wall -d 10 -o crowd.data -p "$@" 2>/dev/null
	awk "BEGIN { print $(<share) }"
}

# measure LABEL COMMAND...
measure() {
	local with without

	"${@:2}" >crowd.out &
	await_line crowd.out ^ready
	without=$(own_share $! --task-freq 0)
	with=$(own_share $!)
	kill $!
	result "$1: the recorder, % of a CPU" "$with" 'at most 5'
	result "$1: of that for tasks" "$(calc "$with - $without")"
}

row() {
	measure "100,000 goroutines" go-parked handlers 600 100000
	measure "10,000 asyncio tasks" /usr/bin/python3 "$TOP/tests/tasks/suspended.py" orders 600 10 10000
}
