# SPDX-License-Identifier: GPL-2.0-or-later
# The module leaves the machine alone where it has no work, and survives what is done to it.

# timer_rate CPU
timer_rate() {
	calc "$(awk -v cpu="$1" '$1 == "LOC:" { count = $(cpu + 2) - count } END { print count }' \
		before after) / ($(truth counts end) - $(truth counts start))"
}

# How many calls into the module the function tracer sees while a command runs.
calls_during() {
	: >/sys/kernel/tracing/trace
	"$@" >/dev/null
	grep -vc '^#' /sys/kernel/tracing/trace || true
}

test_case idle tcg
idle_guest() {
	local tracing=/sys/kernel/tracing

	echo ':mod:hrsampler' >$tracing/set_ftrace_filter
	echo function >$tracing/current_tracer
	trap 'echo nop >/sys/kernel/tracing/current_tracer' EXIT

	expect_eq "calls into the module before a recording" "$(calls_during pingpong 100)" 0
	start_recording run -a -F 99
	expect_min "during one" "$(calls_during pingpong 100)" 100
	expect_not "rmmod while in use" rmmod hrsampler
	stop_recording
	await module_is_unused
	expect_eq "after it" "$(calls_during pingpong 100)" 0
}

test_case cpu_without_targets tcg 6.12
cpu_without_targets_guest() {
	taskset -pc 0 $BASHPID
	taskset -c 1 split 1000 &
	busy 1000 &
	start_recording run -F 2000 -p $!
	echo "start $EPOCHREALTIME" >counts.out
	cat /proc/interrupts >before
	pause 2
	cat /proc/interrupts >after
	echo "end $EPOCHREALTIME" >>counts.out
	stop_recording
}
cpu_without_targets_check() {
	expect_max "timer interrupts a second on the other CPU, whose tick makes 250" "$(timer_rate 1)" 300
	# A busy host slows both CPUs' timers. Were both sampled, they would be level.
	expect_min "on the target's, as a multiple of that" "$(calc "$(timer_rate 0) / $(timer_rate 1)")" 1.5
}

test_case cpu_hotplug tcg
cpu_hotplug_guest() {
	local online=/sys/devices/system/cpu/cpu1/online

	trap 'echo 1 >/sys/devices/system/cpu/cpu1/online' EXIT
	echo 0 >$online
	busy 1000 &
	start_recording run -a -F 500
	for _ in 1 2 3; do
		echo 1 >$online
		pause 0.1
		echo 0 >$online
	done
	echo 1 >$online
	pause 1.5
	taskset -c 1 split 1 >/dev/null
	stop_recording
}
cpu_hotplug_check() {
	expect_min "whole, named stacks of a new process on the CPU that came back" \
		"$(weight run '^split;_start;.*;main;(heavy|light);' --cpu 1)" 20
}

test_case cpu_hotplug_behind_a_backlog tcg 6.12
cpu_hotplug_behind_a_backlog_guest() {
	local online=/sys/devices/system/cpu/cpu1/online

	trap 'echo 1 >/sys/devices/system/cpu/cpu1/online' EXIT
	echo 0 >$online
	mkfifo go
	(read -r <go && exec taskset -c 1 split 1 >/dev/null) &
	local target=$!
	start_recording run -F 500 -p $target
	pause 2
	hold_recorder
	echo 1 >$online
	pause 1.5
	echo >go
	wait $target
	release_recorder
}
cpu_hotplug_behind_a_backlog_check() {
	expect_min "whole, named stacks of a program that ended before its samples were read" \
		"$(weight run '^split;_start;.*;main;(heavy|light);' --cpu 1)" 20
}

test_case two_recordings icount 6.12
two_recordings_guest() {
	mkfifo start
	(read -r <start && exec busy 1) >truth.out &
	local target=$! first
	start_recording slow -F 1000 -p $target
	first=$RECORDER
	start_recording fast -F 7000 -p $target
	echo >start
	wait "$first"
	wait "$RECORDER"
}
two_recordings_check() {
	expect_near "at 1000 Hz" "$(counter slow running_samples)" \
		"$(calc "1000 * $(truth truth cpu_ns) / 1e9")" 2%
	expect_near "at 7000 Hz" "$(counter fast running_samples)" \
		"$(calc "7000 * $(truth truth cpu_ns) / 1e9")" 2%
}

# Recorders start, stop and die while processes fork, exec, map, unmap and exit on both CPUs.
test_case churn tcg
churn_guest() {
	local mode steady

	children 1000000 swap_libraries 2 0.01 0.01 >/dev/null &
	pingpong 1000000000 &
	start_recording steady -a -F 200 --mode wall
	steady=$RECORDER
	for mode in cpu wall offcpu; do
		start_recording killed -a -F 1000 --mode $mode
		pause 1
		kill -KILL "$RECORDER"
		wait "$RECORDER" || true
	done
	RECORDER=$steady stop_recording
}
churn_check() {
	expect_min "samples of the recording that went on" "$(weight steady ';outer_[ab];')" 1
	expect_eq "stacks that mix the two libraries" "$(weight steady '_a;.*_b;|_b;.*_a;')" 0
}
