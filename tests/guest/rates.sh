# SPDX-License-Identifier: GPL-2.0-or-later
# The rate is the one asked for, and each function gets its true share.

# expect_rate NAME HZ
expect_rate() {
	expect_near "samples at $2 Hz" "$(counter "$1" running_samples)" \
		"$(calc "$2 * $(truth "$1" cpu_ns) / 1e9")" 2%
	expect_eq "lost" "$(counter "$1" lost_samples)" 0
}

test_case busy_loop icount clock_scaling
busy_loop_guest() {
	expect "the kernel ticks at 250 Hz" grep -qsx CONFIG_HZ=250 "$KERNEL_HOME"/{build,tree/usr/src/*}/.config
	record 19 -F 19 -- busy 40
	record 997 -F 997 -- busy 2
	record 4000 -F 4000 -- busy 0.5
	record 20000 -F 20000 -- busy 0.5
	record 100000 -F 100000 -- busy 1
}
busy_loop_check() {
	local hz

	for hz in 19 997 4000 20000 100000; do
		expect_rate "$hz" "$hz"
	done
	expect_near "CPU time in the account" "$(counter 4000 cpu_ns)" "$(truth 4000 cpu_ns)" 2%
	expect_time "all weights" 4000 '' "$(truth 4000 cpu_ns)" 2%
	expect_match "opening line" "$(<4000.err)" '^Recording CPU time of .* at 4000 Hz'
	expect_match "account" "$(<4000.err)" 'samples in .* Hz of 4000 asked; 0 lost.*Wrote 4000.data'
}

test_case other_ways_to_ask icount 6.1 clock_scaling
other_ways_to_ask_guest() {
	record default -- busy 1
	reload_module freq=1500
	record loaded -- busy 1
	echo 2500 >/sys/module/hrsampler/parameters/freq
	record sysfs -- busy 1
	record interval --interval 990us -- busy 2
	record fraction -F 2.5 -- busy 60
}
other_ways_to_ask_check() {
	expect_rate default 4000
	expect_rate loaded 1500
	expect_rate sysfs 2500
	expect_rate interval 1010.1
	expect_rate fraction 2.5
}

test_case split icount
split_guest() {
	record run -F 4000 -- split 2.6
}
split_check() {
	expect_min "samples" "$(counter run running_samples)" 10000
	expect_near "heavy(), %" "$(share run ';main;heavy;')" 70 2
	expect_near "light(), %" "$(share run ';main;light;')" 30 2
}

test_case in_step icount 6.12
in_step_guest() {
	# It runs by the clock, which goes on while a first recording reads the host's files.
	record warm -F 1000 -- phased 0.5
	record 1 -F 1000 -- phased 13
	record 2 -F 1000 -- phased 13
	record 3 -F 1000 -- phased 13
	record even -F 1000 --no-jitter -- phased 1
}
in_step_check() {
	local run share

	for run in 1 2 3; do
		expect_min "samples" "$(counter $run running_samples)" 10000
		expect_near "first_tenth(), %" "$(share $run ';first_tenth;')" 10 2
	done
	# Without jitter each sample meets the same phase, which shows that the case can fail.
	share=$(share even ';first_tenth;')
	expect_not "with --no-jitter it is far from 10%: $share" in_range "$share" 5 15
}

test_case short_bursts icount 6.1 clock_scaling
short_bursts_guest() {
	record run -F 1000 -- bursts 50 1000 75
}
short_bursts_check() {
	expect_near "sampled CPU time, ns" "$(counter run running_ns)" "$(truth run cpu_ns)" 10%
}

# Ten times the usual limit on the rate, which would leave the target no time at all. The throttle
# limits the share of a CPU, so the target gets a priority at which the CPU is all its own.
test_case throttle icount 6.12 clock_scaling
throttle_guest() {
	reload_module max_freq=1000000
	record run -F 1000000 -- nice -n -20 deep_loop 0.2
}
throttle_check() {
	expect_min "samples at a lowered rate" "$(counter run stretched_samples)" 1000
	expect_max "sampling's share of the CPU, %" \
		"$(percent "$(counter run cost_ns)" "$(counter run cpu_ns)")" 55
	expect_near "weights and losses, ns" \
		"$(info run '.account | .running_ns + .lost_ns + .missed_ns')" "$(truth run cpu_ns)" 5%
	expect_match "the account says so" "$(<run.err)" 'rate lowered'
}

test_case stopped_recorder icount clock_scaling
stopped_recorder_guest() {
	reload_module ring_kb=256
	mkfifo start end
	(read -r <start && busy 2 && echo >end) >run.out &
	record_while_stopped run -F 20000 -p $!
}
stopped_recorder_check() {
	expect_min "lost" "$(counter run lost_samples)" 10000
	expect_near "kept and lost" "$(info run '.account | .running_samples + .lost_samples')" \
		"$(calc "20000 * $(truth run cpu_ns) / 1e9")" 0.5%
	expect_near "their time, ns" "$(info run '.account | .running_ns + .lost_ns')" \
		"$(truth run cpu_ns)" 0.5%
	expect_match "the account says so" "$(<run.err)" '[1-9][0-9,]* lost'
}
