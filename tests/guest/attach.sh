# SPDX-License-Identifier: GPL-2.0-or-later
# Wall-clock profiles of programs that were already waiting, and go on waiting.

blocked_stack='await_input;.*read;.*;(anon_)?pipe_read;.*\[io wait\];'

# Sets $blocked to its PID.
start_blocked() {
	blocked "$1" >blocked.out &
	blocked=$!
	await_line blocked.out ^ready
	pause 0.5
}

test_case blocked_throughout icount
blocked_throughout_guest() {
	start_blocked 1
	record pid --mode wall -d 2 -p "$blocked"
	record tid --mode offcpu -d 2 -t "$blocked"
}
blocked_throughout_check() {
	expect_time "wall, by PID" pid ";main;$blocked_stack" 2e9 5%
	expect_time "offcpu, by TID" tid ";main;$blocked_stack" 2e9 5%
}

test_case every_kind_of_target icount 6.1
every_kind_of_target_guest() {
	start_blocked 1
	mkdir /sys/fs/cgroup/every_kind_of_target/inner
	echo "$blocked" >/sys/fs/cgroup/every_kind_of_target/inner/cgroup.procs
	record cgroup --mode wall -F 99 -d 2 --cgroup /sys/fs/cgroup/every_kind_of_target/inner
	record all --mode wall -F 99 -d 2 -a
	record user --mode offcpu -F 99 -d 2 -u
	record kernel --mode offcpu -F 99 -d 2 -k
}
every_kind_of_target_check() {
	local name

	for name in cgroup all user; do
		expect_time "$name: the blocked thread" $name ";main;$blocked_stack" 2e9 5%
	done
	for name in all kernel; do
		expect_time "$name: kthreadd" $name '^kthreadd;' 2e9 5%
		expect_eq "$name: the idle task" "$(weight $name '^swapper')" 0
	done
	expect_eq "cgroup: nothing else, %" "$(share cgroup '^blocked;')" 100
	expect_eq "-u: kernel threads" "$(weight user '^kthreadd;|;kthread;')" 0
	expect_eq "-k: user threads" "$(weight kernel '^(blocked|bash|hrsample);')" 0
}

# The CPU time of a recording, in ms.
timed_recording() {
	local TIMEFORMAT='%3U %3S'

	{ time record "$@"; } 2>&1 | awk '{ print ($1 + $2) * 1000 }' >"$1.ms"
}

test_case thousand_threads icount 6.12
thousand_threads_guest() {
	start_blocked 1000
	timed_recording short --mode wall -d 3 -p "$blocked"
	timed_recording long --mode wall -d 30 -p "$blocked"
}
thousand_threads_check() {
	expect_time "whole stacks, over 1,000 threads" short ";(main|start_thread);$blocked_stack" 3e12 1%
	expect_eq "whole, %" "$(whole_share short)" 100
	expect_eq "threads" "$(info short '[.threads[].tid] | unique | length')" 1000
	expect_time "ten times as long" long "$blocked_stack" 30e12 1%
	expect_max "its size, over the shorter one's" \
		"$(calc "$(stat -c %s long.data) / $(stat -c %s short.data)")" 1.25
	expect_max "its CPU time, over the shorter one's" "$(calc "$(<long.ms) / $(<short.ms)")" 1.25
}

test_case killed_recorder icount 6.1
killed_recorder_guest() {
	start_blocked 1
	start_recording run --mode wall -p "$blocked"
	pause 5.5
	kill -KILL "$RECORDER"
}
killed_recorder_check() {
	expect_time "the open wait, up to the last flush" run ";main;$blocked_stack" 4.75e9 800
}

test_case table_full icount 6.12
table_full_guest() {
	reload_module max_threads=64
	start_blocked 300
	record run --mode wall -d 2 -p "$blocked"
}
table_full_check() {
	local left_out

	left_out=$(counter run threads_left_out)
	expect_min "threads left out" "$left_out" 1
	expect_time "the others" run "$blocked_stack" "(300 - $left_out) * 2e9" 2%
	expect_eq "nothing under another stack, %" "$(share run "$blocked_stack")" 100
	expect_near "time left out, ns" "$(counter run left_out_ns)" "$(calc "$left_out * 2e9")" 5%
	expect_match "the account says so" "$(<run.err)" 'threads .* left out'
}

test_case undisturbed icount
undisturbed_guest() {
	local mode

	undisturbed 120 >target.out &
	pause 1
	for mode in cpu offcpu wall; do
		record $mode --mode $mode -d 2 -p $!
	done
	expect "it was still waiting" test -d /proc/$!
	wait $!
}
undisturbed_check() {
	local call

	for call in epoll_wait nanosleep read; do
		expect_time "seen in $call" wall ";in_$call;" 2e9 5%
	done
	expect_eq "calls that failed" "$(truth target failures)" 0
	expect_eq "that returned early" "$(truth target early)" 0
	expect_eq "signals" "$(truth target signals)" 0
	expect_eq "times that the three threads went to sleep" "$(truth target sleeps)" 3
}

test_case five_minutes icount 6.1
five_minutes_guest() {
	local early

	bursts 10000 30000 1000 &
	start_recording run --mode wall -F 19 -d 300 -p $!
	pause 30
	early=$(memory_kib "$RECORDER" VmRSS)
	pause 265
	expect_max "growth of the recorder's $early KiB from 30 s to 295 s, KiB" \
		$(($(memory_kib "$RECORDER" VmRSS) - early)) 1024
	wait "$RECORDER"
}
five_minutes_check() {
	expect_time "all weights" run '' 300e9 1%
	expect_near "rest(), %" "$(share run ';main;rest;')" 75 2.5
}
