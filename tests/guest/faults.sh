# SPDX-License-Identifier: GPL-2.0-or-later
# What can go wrong around a recording, on two CPUs. docs/safety.md lists what each case promises.

# shellcheck source=tests/lib/memory.sh
source "$TOP/tests/lib/memory.sh"

# Emulated CPUs lose time to the host, so these cases hold the account against itself: all of the
# targets' CPU time is in a sample or in a counted loss.
# expect_account_adds_up NAME MARGIN
expect_account_adds_up() {
	expect_near "$1: time sampled, lost or missed, ns" \
		"$(info "$1" '.account | .running_ns + .lost_ns + .missed_ns')" \
		"$(counter "$1" cpu_ns)" "$2"
}

expect_whole_profile() {
	expect_min "$1: whole stacks in work()" "$(weight "$1" ';_start;.*;main;work;')" 100
	expect_account_adds_up "$1" 10%
}

expect_truncated_or_true() {
	expect_min "truncated samples in lost_*()" "$(weight run ';\[truncated\];.*lost_')" 10
	# Their first and last instructions, and those alone, still have a true stack.
	expect_eq "samples in them that claim a root, all of which must be true" \
		"$(weight run '^[^;]*;[^[].*;lost_')" "$(weight run '^[^;]*;_start;.*_main;main;wander;lost_')"
}

test_case wild_stacks tcg
wild_stacks_guest() {
	record run -F 2000 -- wild_stacks wander 2
}
wild_stacks_check() {
	expect_truncated_or_true
}

# With a second CPU, icount would add its instructions to the time of a sample.
test_case wild_stacks_in_bounded_time icount slow clock_scaling
wild_stacks_in_bounded_time_guest() {
	record run -F 2000 -- wild_stacks wander 1
}
wild_stacks_in_bounded_time_check() {
	local name

	# On the host's clock, the throttle can lower the rate until the short ones get no sample.
	for name in by_sp by_bp in_a_circle without_progress in_a_huge_frame in_an_expression \
		in_endless_frames; do
		expect_min "lost_$name: truncated samples" "$(weight run ";\[truncated\];.*lost_$name;")" 1
	done
	expect_truncated_or_true
	expect_max "longest sample, ns" "$(counter run longest_sample_ns)" 1000000
}

test_case stack_under_a_device icount
stack_under_a_device_guest() {
	record run --unwind copy -F 1000 -- wild_stacks device 0.1
}
stack_under_a_device_check() {
	expect_eq "why it was cut" "$(info run '.cuts[] | select(.function == "lost_under_a_device").reason')" end_of_copy
}

test_case swapped_out_stack tcg slow disk
swapped_out_stack_guest() {
	fallocate --length 16M /mnt/swap
	chmod 600 /mnt/swap
	mkswap /mnt/swap
	swapon /mnt/swap
	record run -F 1000 -- wild_stacks swap 1
	expect_min "pages swapped out" "$(awk '$1 == "pswpout" { print $2 }' /proc/vmstat)" 1
}
swapped_out_stack_check() {
	expect_min "truncated at the leaf, %" \
		"$(percent "$(weight run ';\[truncated\];lost_in_swap;')" "$(weight run ';lost_in_swap;')")" 99
}

test_case reused_pids tcg 6.1
reused_pids_guest() {
	mkfifo pids
	reused_pids stranger <pids >stranger.out &
	local stranger=$!
	metered hrsample record -o run.data -F 1000 --mode wall -- reused_pids 60 >pids
	wait $stranger
	rm pids
	expect_no_leak
}
reused_pids_check() {
	expect_eq "PIDs reused" "$(truth stranger reused)" 60
	expect_min "samples of the targets" "$(weight run ';target_work;' --unit samples)" 100
	expect_eq "of strangers" "$(weight run ';be_stranger;|;stranger_work;')" 0
}

test_case storms tcg slow
storms_guest() {
	local mode

	children 1000000 split 0.005 >/dev/null &
	for mode in cpu wall; do
		metered record $mode -F 1000 --mode $mode -- children 15 swap_libraries 10 0.003 0.003
	done
	expect_no_leak
}
storms_check() {
	local mode

	for mode in cpu wall; do
		expect_min "$mode: in the libraries" "$(weight $mode ';outer_[ab];' --unit samples)" 100
		expect_eq "$mode: stacks that mix them" "$(weight $mode '_a;.*_b;|_b;.*_a;')" 0
		expect_eq "$mode: strangers" "$(weight $mode '^split;|;heavy;')" 0
	done
}

# kill_at_random_instants ROUNDS
kill_at_random_instants() {
	local round modes=(cpu wall offcpu) started

	RANDOM=1
	for ((round = 1; round <= $1; round++)); do
		hrsample record -o "$round.data" -F 1000 --mode "${modes[round % 3]}" -a 2>"$round.err" &
		# Half die while they set up, and half while they sample.
		((round % 2)) || await_line "$round.err" ^Recording
		started=$EPOCHREALTIME
		pause "$((round % 2 ? 0 : RANDOM % 5)).$((RANDOM % 10))$((RANDOM % 10))"
		kill -KILL $!
		((round % 2)) || echo "ran_$round $(calc "$EPOCHREALTIME - $started")" >>run.out
		wait $! || true
		await module_is_unused
	done
}

test_case killed_at_random tcg slow
killed_at_random_guest() {
	busy 1000 &
	metered kill_at_random_instants 20
	expect_no_leak
}
killed_at_random_check() {
	local round

	for round in {2..20..2}; do
		expect_match "$round: opens, and says" "$(hrsample info -i "$round.data" 2>&1)" 'cut[ a-z]*'
	done
}

# offset_in FILE PID
offset_in() {
	awk '$1 == "pos:" { print $2 }' "/proc/$2/fdinfo/$(find "/proc/$2/fd" -lname "$1" -printf %f)"
}

# On the host's clock, how far the file has got depends on the host's load.
test_case killed_with_little_lost icount slow cpus=2
killed_with_little_lost_guest() {
	warm_program hrsample bash
	busy 1000 &
	kill_at_random_instants 8
	start_recording symbols --mode wall -a --capture perf
	kill -STOP "$RECORDER"
	expect_eq "bytes of the kernel's symbols that are read when sampling starts" \
		"$(offset_in /proc/kallsyms "$RECORDER")" "$(wc -c </proc/kallsyms)"
	kill -CONT "$RECORDER"
	stop_recording
}
killed_with_little_lost_check() {
	local round

	for round in {2..8..2}; do
		expect_max "$round: seconds missing" \
			"$(calc "$(truth run "ran_$round") - $(counter "$round" elapsed_ns) / 1e9")" 1.5
	done
}

test_case disk_fills_up tcg slow
disk_fills_up_guest() {
	mkdir /run/tight
	mount -t tmpfs -o size=1M tight /run/tight
	random_stacks 1e6 &
	local target=$! status=0
	start_recording /run/tight/run -F 500 -p $target
	pause 4
	cp /dev/zero /run/tight/filler || true
	wait "$RECORDER" || status=$?
	cp /run/tight/run.{data,err} .
	expect_eq "status" $status 1
	expect "the target runs on" kill -0 $target
}
disk_fills_up_check() {
	expect_match "cause" "$(<run.err)" 'No space left|[Dd]isk.* full'
	expect_min "samples in what was written" "$(weight run '^random_stacks;')" 100
}

test_case stopped_recorder tcg slow
stopped_recorder_guest() {
	reload_module ring_kb=256
	mkfifo start end
	(read -r <start && { busy 2 & busy 2 && wait; } && echo >end) >run.out &
	record_while_stopped run -F 2000 -p $!
}
stopped_recorder_check() {
	expect_min "lost" "$(counter run lost_samples)" 100
	expect_account_adds_up run 5%
}

load_record_unload() {
	for _ in {1..200}; do
		reload_module
		abi_v1 0.005 >>run.out
	done
}

test_case load_and_unload tcg slow
load_and_unload_guest() {
	metered load_record_unload
	expect_no_leak
	exec {device}</dev/hrsampler
	expect_not "rmmod while the device is open" rmmod hrsampler
	exec {device}<&-
}
load_and_unload_check() {
	expect_eq "rounds" "$(grep -c ^records run.out)" 200
	expect_min "records" "$(truth run records)" 400
}

test_case eight_at_100_khz tcg slow
eight_at_100_khz_guest() {
	local name targets recorders=() start

	taskset -c 0 deep_loop 1e6 &
	targets=$!
	taskset -c 1 deep_loop 1e6 &
	targets+=,$!
	for name in {1..8}; do
		start_recording "$name" -F 100000 -p "$targets"
		recorders+=("$RECORDER")
	done
	start=$EPOCHREALTIME
	for _ in {1..20}; do pause 0.05; done
	expect_max "twenty naps of 50 ms, s" "$(calc "$EPOCHREALTIME - $start")" 10
	kill -INT "${recorders[@]}"
	for RECORDER in "${recorders[@]}"; do wait "$RECORDER"; done
}
eight_at_100_khz_check() {
	local name rate

	for name in {1..8}; do
		expect_account_adds_up "$name" 10%
		rate=$(sed -n 's/.* \([0-9,.]*\) Hz of .*/\1/p' "$name.err" | tr -d ,)
		expect_near "$name: the rate that it states" "$rate" \
			"$(info "$name" '.account | .running_samples * 1e9 / .cpu_ns')" 1%
	done
}

test_case suspend tcg slow cmdline=no_console_suspend
suspend_guest() {
	trap 'echo none >/sys/power/pm_test' EXIT
	echo 1 >/sys/module/suspend/parameters/pm_test_delay
	echo deep >/sys/power/mem_sleep
	echo core >/sys/power/pm_test
	insmod "$TOP/build/guest-$KERNEL/awake.ko"
	start_recording run -a -F 500 --mode wall
	echo mem >/sys/power/state
	pause 1.5
	taskset -c 1 split 1 >/dev/null
	stop_recording
	expect_match "the second CPU went down" "$(dmesg)" 'CPU 1 is now offline'
}
suspend_check() {
	expect_min "whole, named stacks of a new process on the CPU that came back" \
		"$(weight run '^split;_start;.*;main;(heavy|light);' --cpu 1 --unit samples)" 100
}

test_case hotplug_under_fire tcg slow
hotplug_under_fire_guest() {
	local online=/sys/devices/system/cpu/cpu1/online fuzzer

	trap 'echo 1 >/sys/devices/system/cpu/cpu1/online' EXIT
	reload_module max_threads=256
	start_recording run -a -F 1000 --mode wall
	fuzz_device 2 15 >fuzz.out &
	fuzzer=$!
	for _ in {1..15}; do
		echo 0 >$online
		pause 0.2
		echo 1 >$online
		pause 0.2
	done
	wait $fuzzer
	stop_recording
}
hotplug_under_fire_check() {
	expect_eq "complete" "$(info run .complete)" true
	expect_min "running samples on the CPU that came and went" \
		"$(weight run '' --cpu 1 --state running --unit samples)" 100
}

test_case nohz_full tcg slow cmdline=nohz_full=1
nohz_full_guest() {
	expect_eq "CPUs without a tick" "$(</sys/devices/system/cpu/nohz_full)" 1
	record run -F 1000 -- taskset -c 1 busy 1
}
nohz_full_check() {
	expect_whole_profile run
}

# Nothing of normal priority runs on the second CPU, as on a machine that is tuned for latency.
test_case real_time_spinner tcg slow cmdline=nohz_full=1
real_time_spinner_guest() {
	local server=/sys/kernel/debug/sched/fair_server/cpu1/runtime spinner deadline

	taskset -pc 0 $BASHPID
	sysctl -q kernel.sched_rt_runtime_us=-1
	[[ ! -e $server ]] || echo 0 >$server
	reload_module ring_kb=256
	warm_program busy
	chrt --fifo 50 taskset -c 1 busy 1000 &
	spinner=$!
	await_line /proc/$spinner/comm busy
	{ record run -F 4000 -d 3 -p $spinner && await module_is_unused && : >closed; } &
	deadline=$((SECONDS + 90))
	until [[ -e closed ]] || ((SECONDS > deadline)); do pause 0.2; done
	expect "the recording began and was closed while it spun" test -e closed
	kill $spinner
	wait $!
}
real_time_spinner_check() {
	expect_whole_profile run
}

test_case low_resolution tcg slow cmdline=highres=off
low_resolution_guest() {
	record run -F 4000 -- busy 2
	# The two take turns many times while the timer is late.
	taskset -c 0 yes | taskset -c 0 cat >/dev/null &
	record turns -F 4000 -d 4 -p $!
	kill $!
	hrsample doctor >doctor.out || true
}
low_resolution_check() {
	expect_whole_profile run
	expect_account_adds_up turns 10%
	expect_match "record names the cause" "$(<run.err)" '[^:]*(resolution|highres)[^:]*'
	expect_match "so does doctor" "$(<doctor.out)" 'highres=off'
}

test_case io_uring_disabled tcg slow only=6.12 only=6.12-rt only=6.12-debug only=newest
io_uring_disabled_guest() {
	trap 'sysctl -q kernel.io_uring_disabled=0' EXIT
	sysctl -q kernel.io_uring_disabled=2
	record run -F 1000 -- busy 1
	hrsample doctor >doctor.out || true
}
io_uring_disabled_check() {
	expect_whole_profile run
	expect_match "the note" "$(<run.err)" 'io_uring is not available'
	expect_match "doctor's remedy" "$(<doctor.out)" 'kernel.io_uring_disabled=0'
}

test_case little_memory tcg slow
little_memory_guest() {
	busy 1000 &
	local target=$!
	(ulimit -l 64 && setpriv --bounding-set -ipc_lock hrsample record -o locked.data -F 1000 -d 2 \
		-p $target)
	make_meter
	echo 128M >"$METER/memory.max"
	metered record capped -F 1000 -d 2 -p $target
	reload_module ring_kb=131072
	metered record large_rings -F 1000 -d 2 -p $target
	expect_match "killed for memory" "$(<"$METER/memory.events")" 'oom_kill 0'
}
little_memory_check() {
	expect_whole_profile locked
	expect_whole_profile capped
	expect_whole_profile large_rings
	expect_match "the note" "$(<large_rings.err)" 'memory is short[^;]*'
}

test_case many_possible_cpus tcg slow cpus=128 cmdline=maxcpus=2
many_possible_cpus_guest() {
	expect_eq "possible" "$(</sys/devices/system/cpu/possible)" 0-127
	expect_eq "online" "$(</sys/devices/system/cpu/online)" 0-1
	busy 1000 &
	metered start_recording run -F 1000 -d 3 -p $!
	expect_max "kernel memory, with two rings of 4,096, KiB" "$(metered_kernel_kib)" 16384
	await_line run.err Wrote
}
many_possible_cpus_check() {
	expect_whole_profile run
}
