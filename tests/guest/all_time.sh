# SPDX-License-Identifier: GPL-2.0-or-later
# Time that could not be sampled keeps its weight, and waits for a CPU have their true cause.

load_hog() {
	[[ -d /sys/module/hog ]] || insmod "$TOP/build/guest-$KERNEL/hog.ko"
}

test_case interrupts_off icount clock_scaling
interrupts_off_guest() {
	load_hog
	record cpu -- hogging interrupts 100
	record wall --mode wall -- hogging interrupts 100
}
interrupts_off_check() {
	local name

	for name in cpu wall; do
		expect_time "$name: under the caller" $name ';main;with_interrupts_off;' "$(truth $name off_ns)" 3% --state running
		expect_min "$name: [missed] of that, %" \
			"$(share $name ';hog_interrupts;(.*;)?\[missed\];$' --focus with_interrupts_off --state running)" 85
		expect_weights_add_up $name
	done
	expect_time "all weights in wall mode" wall ';main;' "$(truth wall wall_ns)" 3%
	expect_time "the account agrees" cpu '\[missed\]' "$(counter cpu missed_ns)" 0.1%
	expect_match "the report says so" "$(hrsample report cpu.data)" '! 4[0-9.]*% of the time \([^)]*\) is \[missed\]'
}

# QEMU's own timers are late whenever the host is busy, as a hypervisor's are.
test_case emulated_cpus tcg 6.12
emulated_cpus_guest() {
	record cpu -- sh -c 'busy 1 & busy 1; wait'
	record wall --mode wall -- sh -c 'busy 1 & busy 1; wait'
}
emulated_cpus_check() {
	note "missed, % of the CPU time: $(percent "$(counter cpu missed_ns)" "$(counter cpu cpu_ns)")"
	expect_weights_add_up cpu
	expect_weights_add_up wall
}

test_case stopped_recorder icount 6.1 clock_scaling
stopped_recorder_guest() {
	reload_module ring_kb=128
	record cpu -F 20000 -- two_phases 1
	record wall -F 20000 --mode wall -- two_phases 1
	record segments -F 20000 --switch-output 500ms -- two_phases 1
}
stopped_recorder_check() {
	local name file

	for name in cpu wall; do
		expect_min "$name: [lost] under its thread, %" "$(share $name '^two_phases;\[lost\];$')" 15
		expect_near "$name: the first phase's share of the running time, %" \
			"$(share $name ';first_phase;' --state running)" 50 1.5
		expect_weights_add_up $name
	done
	expect_time "all weights in wall mode" wall '' "$(truth wall wall_ns)" 3%
	expect_time "the account agrees" wall '\[lost\]' "$(counter wall lost_ns)" 0.1%
	expect_eq "lost in the first phase" "$(weight cpu '\[lost\]' --time 0.3,1)" 0
	expect_match "the report says so" "$(hrsample report cpu.data)" '! [0-9.]*% of the time \([^)]*\) is \[lost\]'
	for file in segments.data.2*; do
		cp "$file" segment.data
		(($(counter segment cpu_ns) < 100000000)) || expect_weights_add_up segment
	done
}

# More threads lose samples than the module keeps apart.
test_case many_threads_lost icount 6.1 clock_scaling
many_threads_lost_guest() {
	reload_module ring_kb=128
	mkfifo start end
	(read -r <start && for _ in {1..80}; do busy 0.02 & done && wait && echo >end) >run.out &
	record_while_stopped run -F 20000 -p $!
}
many_threads_lost_check() {
	expect_min "[lost] under threads" "$(weight run '^busy;\[lost\];$')" 1000
	expect_min "and alone" "$(weight run '^\[lost\];$')" 1000
	expect_weights_add_up run
}

# A sixth of such a burst is spent in the scheduler, where the timer has to wait.
test_case instants_before_a_switch icount 6.1 clock_scaling
instants_before_a_switch_guest() {
	record run -F 20000 -- bursts 2 100 8
}
instants_before_a_switch_check() {
	# 7,000 samples have a standard error of 1.2%, and 3% of the clocked time is the samples' own.
	expect_time "running weights against the account's CPU time" run '' "$(counter run cpu_ns)" 8%
	expect_min "whole stacks, %" "$(whole_share run)" 99
	expect_eq "the module's own frames" "$(weight run ';(hrs_|on_switch_)')" 0
}

within_slack() {
	percent "$(truth "$1" rests_within_slack)" "$(truth "$1" rests)"
}

test_case sleeps_keep_their_slack icount clock_scaling
sleeps_keep_their_slack_guest() {
	record length -F 20000 -- bursts 30 30 0.2
	record date -F 20000 -- bursts 30 30 0.2 realtime
}
sleeps_keep_their_slack_check() {
	local name

	# At this rate the timer would end most of them. The guest's own timers end up to 3%.
	for name in length date; do
		expect_max "$name: sleeps that an interrupt ended early, %" "$(within_slack "$name")" 6
	done
}

test_case runs_between_short_sleeps icount 6.12 slow clock_scaling
runs_between_short_sleeps_guest() {
	record even -- bursts 30 30 20
	record busy -- bursts 100 1 6
	record long -- bursts 200 50 6
}
runs_between_short_sleeps_check() {
	local name

	for name in even busy long; do
		expect_weights_add_up "$name"
	done
}

test_case slewed_clock icount 6.12 clock_scaling
slewed_clock_guest() {
	record run -F 19 -- slewed
}
slewed_clock_check() {
	expect_near "CPU time in the account, ns" "$(counter run cpu_ns)" "$(truth run ran_ns)" 2%
}

# limited NAME QUOTA COMMAND...: runs it in a cgroup below one that gets so many ms of each 100.
limited() {
	local group=/sys/fs/cgroup/quota-$1

	echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p "$group/inner"
	echo +cpu >"$group/cgroup.subtree_control"
	echo "${2}000 100000" >"$group/cpu.max"
	echo "$BASHPID" >"$group/inner/cgroup.procs"
	exec "${@:3}"
}

throttled_ns() {
	awk '$1 == "throttled_usec" { print $2 "000" }' "/sys/fs/cgroup/quota-$1/cpu.stat"
}

# record_limited NAME PID: three seconds of it, with the kernel's own count of throttled time.
record_limited() {
	local before

	start_recording "$1" --mode wall -F 1000 -p "$2"
	before=$(throttled_ns "$1")
	pause 3
	echo "throttled_ns $(($(throttled_ns "$1") - before))" >"$1.out"
	stop_recording
	kill_cgroup "/sys/fs/cgroup/quota-$1"
}

test_case quota icount clock_scaling
quota_guest() {
	limited alone 20 busy 1000 &
	record_limited alone $!
	limited three 20 sh -c 'busy 1000 & busy 1000 & wait' &
	record_limited three $!
	limited woken 20 busy 1000 &
	limited woken 20 bursts 100 5000 1000 &
	record_limited woken $!

	busy 1000 &
	busy 1000 &
	limited beside 10 busy 1000 &
	record_limited beside $!
	limited ample 100 busy 1000 &
	record_limited ample $!
}
quota_check() {
	local label='\[throttled\];$'

	expect_time "a thread alone" alone ";main;work;.*$label" "$(truth alone throttled_ns)" 5%
	expect_max "its plain [runnable] once the recorder has settled, %" "$(share alone '\[runnable\]' --time 1,)" 4
	expect_time "two threads" three "^busy;.*$label" "2 * $(truth three throttled_ns)" 5%
	expect_near "one that is woken while another has spent the quota, %" "$(share woken "$label")" 77 5
	expect_time "beside busy neighbours" beside "$label" "$(truth beside throttled_ns)" 10%
	expect_min "which also keep it waiting, %" "$(share beside '\[runnable\]')" 3
	expect_eq "with a quota that is never reached" "$(weight ample "$label")" 0
	expect_min "where neighbours alone keep it waiting, %" "$(share ample '\[runnable\]')" 40
	expect_eq "--state throttled" "$(weight alone '' --state throttled)" "$(weight alone "$label")"
	expect_match "the top of the report" "$(hrsample report alone.data | head -n 6)" \
		'! [0-9.]*% of the time \([^)]*\) is \[throttled\]'
}

# round NAME: one of sparse_bursts.
round() {
	pause 0.1
	echo "$1" >&3
	until has_line run.out "^$1_ns"; do pause 5.5; done
}

# On a scaled clock, such a target's own time varies by more than the cost that is measured.
test_case cost_of_short_bursts icount 6.12 only=5.10 only=6.1 only=6.12 only=6.12-rt only=newest
cost_of_short_bursts_guest() {
	local target

	mkfifo rounds
	sparse_bursts 5 <rounds >run.out &
	exec 3>rounds
	await_line run.out ^target
	target=$(truth run target)
	round bare
	start_recording free -p "$target"
	pause 1
	# The account leaves out the recorder's own time. The cap does not.
	kill -STOP "$RECORDER"
	round free
	kill -CONT "$RECORDER"
	stop_recording
	start_recording capped --max-overhead 2 -p "$target"
	pause 30
	round capped
	stop_recording
}
cost_of_short_bursts_check() {
	local name measured stated

	for name in free capped; do
		measured=$(calc "($(truth run ${name}_ns) - $(truth run bare_ns)) / $(truth run ${name}_ns)")
		measured=$(calc "100 * $measured * $(info $name '.account | .elapsed_ns / .cpu_ns')")
		stated=$(percent "$(counter $name cost_ns)" "$(counter $name cpu_ns)")
		if [[ $name == free ]]; then
			expect_near "the account against the measured cost, % of the target's time" "$stated" "$measured" 33%
			expect_min "which is well past the cap below, %" "$measured" 4
		else
			expect_max "measured under --max-overhead 2, %" "$measured" 2
			expect_max "and in its account, %" "$stated" 2
		fi
	done
}

test_case stop_beside_a_locked_memory_map icount 6.12 clock_scaling
stop_beside_a_locked_memory_map_guest() {
	load_hog
	hogging memory_map 5000 >run.out &
	await_line run.out ready
	record run -d 1 -p $!
}
stop_beside_a_locked_memory_map_check() {
	expect_near "length, s" "$(calc "$(counter run elapsed_ns) / 1e9")" 1 0.1
	expect_weights_add_up run
}

test_case max_depth icount 6.1 clock_scaling
max_depth_guest() {
	record cut --max-depth 20 -- deep_loop 0.5
	record whole --max-depth 31 -- deep_loop 0.5
	warm_program python3
	/usr/bin/python3 -S "$TOP/tests/runtimes/cold.py" >python.out &
	await_line python.out ready
	record python --max-depth 40 -F 1000 -d 0.1 -p $!
}
max_depth_check() {
	local advice='deeper than [24]0 frames. Record with --max-depth 8192'

	expect_match "native frames" "$(hrsample report cut.data -f json | jq -r '.cautions[]')" "$advice"
	expect_match "interpreted ones" "$(hrsample report python.data -f json | jq -r '.cautions[]')" "$advice"
	expect_no_match "stacks that just fit" "$(hrsample report whole.data -v --focus level_27 --user-only)" 'max-depth'
}

# Each move that the module acts on queues this work.
moves_followed() {
	grep -c 'function follow_move' /sys/kernel/tracing/trace || true
}

test_case moves_of_strangers icount 6.12 clock_scaling
moves_of_strangers_guest() {
	local cgroups=/sys/fs/cgroup mode stranger

	mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
	mkdir $cgroups/{watched,left,right}
	for mode in cpu wall; do
		busy 1000 &
		stranger=$!
		start_recording $mode --mode $mode -F 1000 --cgroup $cgroups/watched
		: >/sys/kernel/tracing/trace
		echo 1 >/sys/kernel/tracing/events/workqueue/workqueue_execute_start/enable
		for _ in {1..5}; do echo $stranger | tee $cgroups/{left,right}/cgroup.procs >/dev/null; done
		expect_eq "$mode: moves between other cgroups that the module acted on" "$(moves_followed)" 0
		echo $stranger >$cgroups/watched/cgroup.procs
		pause 0.3
		expect_eq "$mode: and with one into its own" "$(moves_followed)" 1
		echo 0 >/sys/kernel/tracing/events/workqueue/workqueue_execute_start/enable
		stop_recording
		kill $stranger
	done
}
