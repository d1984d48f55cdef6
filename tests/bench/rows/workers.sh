# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE="Replays of real programs whose stacks are all copied, by this machine's clock" NATIVE=yes REPEATS=7

# per_second NAME WORKERS: of further samples, so that start-up and naming drop out
per_second() {
	local rounds start seconds=() counts=()

	for rounds in 100 1000; do
		start=$EPOCHREALTIME
		ROUNDS=$rounds REPLAY=$1.stream hrsample-replay record -a --workers "$2" -o run.data &>/dev/null
		seconds+=("$(calc "$EPOCHREALTIME - $start")") counts+=("$(counter run running_samples)")
	done
	calc "(${counts[1]} - ${counts[0]}) / (${seconds[1]} - ${seconds[0]})"
}

# compare NAME COMMAND...
compare() {
	local one

	[[ -e $1.stream ]] || SAVE=$1.stream hrsample-replay record --capture perf -o run.data -- "${@:2}" &>/dev/null
	one=$(per_second "$1" 1)
	result "$1: samples a second, with one worker" "$one"
	result "$1: two workers over one" "$(calc "$(per_second "$1" 2) / $one")" 'at least 1.6'
	result "$1: workers for 256 busy CPUs at 4000 Hz" "$(calc "256 * 4000 / $one")"
}

row() {
	compare g++ g++ -O2 -DLIGHT -c "$TOP/tests/workloads/heavy.cc" -o /dev/null
	compare redis "$TOP/tests/workloads/redis-load" 50000
}
