# SPDX-License-Identifier: GPL-2.0-or-later
# However a recording ends, what was sampled can be read.

# expect_complete NAME
expect_complete() {
	expect_eq "$1: complete" "$(info "$1" .complete)" true
	expect_min "$1: samples in work()" "$(weight "$1" ';main;work;')" 10
}

test_case signals tcg
signals_guest() {
	local signal

	busy 1000 &
	local target=$!
	for signal in INT TERM HUP; do
		start_recording $signal -F 250 -p $target
		pause 0.5
		expect "SIG$signal: status 0" stop_recording $signal
	done
}
signals_check() {
	expect_complete INT
	expect_complete TERM
	expect_complete HUP
}

# A terminal sends SIGINT to the recorder and the command alike.
test_case control_c_with_a_command tcg 6.1
control_c_with_a_command_guest() {
	local status=0

	set -m
	start_recording run -F 250 -- busy 1000
	pause 1
	kill -INT -- "-$RECORDER"
	wait "$RECORDER" || status=$?
	expect_eq "the command's status" $status 130
}
control_c_with_a_command_check() {
	expect_complete run
}

test_case nobody_listens tcg 6.12
nobody_listens_guest() {
	busy 1000 &
	hrsample record -F 250 -d 0.5 -o closed.data -p $! 2>&-
	hrsample record -F 250 -d 0.5 -o broken.data -p $! 2>&1 | true
}
nobody_listens_check() {
	expect_complete closed
	expect_complete broken
}

test_case target_exits tcg 6.12
target_exits_guest() {
	busy 1000 &
	local target=$!
	start_recording run -F 250 -p $target
	pause 0.5
	kill -KILL $target
	wait "$RECORDER"
}
target_exits_check() {
	expect_complete run
}

test_case recorder_killed icount
recorder_killed_guest() {
	busy 1000 &
	start_recording run -F 1000 -p $!
	pause 3.5
	kill -KILL "$RECORDER"
	expect "the module is let go" await module_is_unused
}
recorder_killed_check() {
	expect_eq "complete" "$(info run .complete)" false
	expect_min "samples kept, of 3,500" "$(weight run ';main;work;')" 2000
}

test_case disk_full tcg 6.1
disk_full_guest() {
	local status=0

	mkdir /run/small
	mount -t tmpfs -o size=16k small /run/small
	random_stacks 1e6 &
	timeout 60 hrsample record -F 1000 -p $! -o /run/small/run.data 2>run.err || status=$?
	expect_eq "status" $status 1
	expect_match "cause" "$(<run.err)" 'No space left|[Dd]isk.* full'
}

test_case no_samples tcg 6.1
no_samples_guest() {
	sleep 1000 &
	await_line "/proc/$!/stat" '\(sleep\) S'
	record run -p $! -d 0.3
}
no_samples_check() {
	expect_eq "complete" "$(info run .complete)" true
	expect_match "record says why" "$(<run.err)" 'no samples.*idle.*--mode wall'
	expect_match "so does report" "$(hrsample report -i run.data 2>&1)" '[Nn]o samples.*idle'
}
