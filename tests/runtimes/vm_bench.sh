# SPDX-License-Identifier: GPL-2.0-or-later
# What the benchmark's rows for Java and JavaScript share.
#
# Two runs of a virtual machine compile different code, so one warm process is timed: alone, under
# hrsample, alone again, and under its own profiler. The guest has one CPU, so those times hold all
# that a sampler's threads do. As with the interpreters, a run lasts four seconds, and the one that is
# timed is a sampler's second. The first has its start-up.

# ask COMMAND: sets $ANSWER.
ask() {
	echo "$1" >&"${WORKLOAD[1]}"
	read -r ANSWER <&"${WORKLOAD[0]}"
}

# compare_in_one_process PEER COMMAND...
compare_in_one_process() {
	local rounds alone own first peer

	warm_program "$2"
	coproc WORKLOAD { exec "${@:2}"; }
	for rounds in 2000 2000 8000 8000 8000 1000; do
		ask $rounds
		pause 2
	done
	rounds=$((4 * 1000 * 1000000000 / ANSWER))
	ask $rounds
	alone=$ANSWER

	start_recording run -F 1000 -p "$WORKLOAD_PID"
	ask $rounds
	first=$ANSWER
	pause 5
	ask $rounds
	own=$ANSWER
	stop_recording
	ask $rounds
	result "alone, the second time against the first, %" "$(slowdown "$ANSWER" "$alone" | tr -d -)" 'at most 1'
	alone=$(((alone + ANSWER) / 2))
	result "hrsample: achieved rate, Hz" "$(calc "1e9 * $(counter run running_samples) / $(counter run cpu_ns)")"
	result "hrsample: whole stacks, %" "$(info run '.account | 100 * .complete / (.complete + .truncated)')" 'at least 99'
	result "hrsample: slowdown, %" "$(slowdown "$own" "$alone")" 'at most 1.5'
	result "hrsample: added to the first run, with its start-up, ms" "$(calc "($first - $alone) / 1e6")"

	ask start
	ask $rounds
	first=$ANSWER
	ask $rounds
	peer=$ANSWER
	ask stop
	result "$1: achieved rate, Hz" "$(calc "1e9 * $ANSWER / ($first + $peer)")"
	result "$1: slowdown, %" "$(slowdown "$peer" "$alone")"
	kill "$WORKLOAD_PID"
	wait "$WORKLOAD_PID" || true
}
