# SPDX-License-Identifier: GPL-2.0-or-later
# An interpreter's stack that is too deep for the handler, beside all that can come between its slices.
# shellcheck source=tests/runtimes/cases.sh
source "$TOP/tests/runtimes/cases.sh"

start_turns() {
	warm_program /usr/bin/python3
	/usr/bin/python3 -S "$SCRIPTS/deep_turns.py" 1000 >turns.out &
	TARGET=$!
	await_line turns.out ready
}

# Of a leaf's time, the percentage that is whole. whole_under NAME LEAF
whole_under() {
	percent "$(whole_links "$1" 900 --focus "^$2 ")" "$(weight "$1" ";$2 \\(")"
}

expect_right_or_marked() {
	local all marked

	all=$(weight "$1" ';(spin|nap) \(')
	marked=$(weight "$1" '\[truncated\].*;(spin|nap) \(')
	expect_min "$1: under the leaves, us" "$all" 500000
	expect_eq "$1: a leaf under the other's caller" "$(weight "$1" 'to_nap .*;spin \(|to_spin .*;nap \(')" 0
	expect_eq "$1: neither whole nor marked" "$((all - marked - $(whole_links "$1" 900 --focus '^(spin|nap) ')))" 0
}

# The recorder shares the CPU, and takes it just after a sample, which tilts running against runnable time.
expect_all_time() {
	expect_time "$1: all weights against its length" "$1" '' "$(counter "$1" elapsed_ns)" 1%
}

test_case running_and_waiting icount 6.12 clock_scaling
running_and_waiting_guest() {
	start_turns
	record wall --mode wall -F 1000 -d 2 -p "$TARGET"
	record offcpu --mode offcpu -F 1000 -d 2 -p "$TARGET"
	kill "$TARGET"
	record fast -F 100000 -- /usr/bin/python3 -S "$SCRIPTS/deep.py" 2040 2040 spin 1
}
running_and_waiting_check() {
	local name

	for name in wall offcpu; do
		expect_right_or_marked $name
		expect_longest_sample $name
		expect_eq "$name: samples lost" "$(counter $name lost_samples)" 0
	done
	expect_all_time wall
	expect_weights_add_up fast
	expect_max "at 100 kHz, the throttle holds its cost to this % of the CPU time" \
		"$(percent "$(counter fast cost_ns)" "$(counter fast cpu_ns)")" 55
	has_second_walks || return 0
	expect_min "running: whole, %" "$(whole_under wall spin)" 90
	expect_min "waiting: whole, %" "$(whole_under wall nap)" 90
	expect_min "with no timer: whole, %" "$(whole_under offcpu nap)" 90
}

# Here a tasklet runs in a thread, and so finds that the sample's thread has left.
test_case threaded_softirqs icount 6.12 clock_scaling slow cmdline=threadirqs
threaded_softirqs_guest() {
	start_turns
	record run --mode wall -F 1000 -d 1 -p "$TARGET"
}
threaded_softirqs_check() {
	expect_right_or_marked run
	expect_all_time run
	expect_eq "samples lost" "$(counter run lost_samples)" 0
}

# A thread that leaves the cgroup makes the CPUs close their samples, and so does one that goes offline.
test_case under_fire tcg 6.12 slow cpus=3
under_fire_guest() {
	local online=/sys/devices/system/cpu/cpu2/online cgroup=/sys/fs/cgroup/deep kept visitor

	trap 'echo 1 >/sys/devices/system/cpu/cpu2/online' EXIT
	reload_module spare_rings=0
	mkdir $cgroup $cgroup-beside
	start_turns
	echo "$TARGET" >$cgroup/cgroup.procs
	start_recording run --mode wall -F 200 --cgroup $cgroup
	kept=$RECORDER
	for _ in {1..4}; do
		taskset -pc 2 "$TARGET" >/dev/null
		start_recording killed -F 200 -p "$TARGET"
		sleep 1000 &
		visitor=$!
		for _ in {1..40}; do
			echo $visitor >$cgroup/cgroup.procs
			echo $visitor >$cgroup-beside/cgroup.procs
			pause 0.02
		done
		kill -KILL "$RECORDER" $visitor
		echo 0 >$online
		pause 0.3
		echo 1 >$online
	done
	RECORDER=$kept stop_recording
}
under_fire_check() {
	expect_right_or_marked run
	expect_weights_add_up run
	expect_eq "complete" "$(info run .complete)" true
	has_second_walks || return 0
	expect_min "running: whole, %" "$(whole_under run spin)" 50
}
