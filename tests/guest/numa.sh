# SPDX-License-Identifier: GPL-2.0-or-later
# Stacks on a machine with two NUMA nodes, whose balancer takes away access to pages.
# shellcheck source=tests/runtimes/cases.sh
source "$TOP/tests/runtimes/cases.sh"

# PREEMPT_RT excludes the balancer, and the debug kernel has no files that show its progress.
# Linux 6.1 warns at boot about fake nodes, which would fail any run.
BALANCING_KERNELS=(only=6.12 only=newest)

# Scans come sooner than by default, which only saves waiting.
hasten_balancer() {
	expect_eq "balancing is on by default" "$(</proc/sys/kernel/numa_balancing)" 1
	echo 50 | tee /sys/kernel/debug/sched/numa_balancing/scan_{delay,period_min,period_max}_ms >/dev/null
}

# So that no page is taken away again after the recorder might have given it back.
stop_balancer() {
	sysctl -q kernel.numa_balancing=0
	trap 'sysctl -q kernel.numa_balancing=1' EXIT
}

test_case native icount 6.12 clock_scaling cmdline=numa=fake=2 "${BALANCING_KERNELS[@]}"
native_guest() {
	hasten_balancer
	cold_stacks >run.out &
	local target=$!
	pause 0.1
	await_balancing $target
	stop_balancer
	record run --mode wall -F 1000 -d 2 -p $target
	record copy --mode wall -F 1000 -d 0.5 --unwind copy -p $target
	kill -USR1 $target
	wait $target
}
native_check() {
	local name down

	down=$(printf 'down;%.0s' {1..31})
	for name in run copy; do
		expect_min "$name: whole stacks of the running thread, %" \
			"$(share $name ";start_thread;worker;${down}running;" --thread runner)" 99
		expect_min "$name: of the sleeping ones, %" \
			"$(share $name ";start_thread;worker;${down}sleeping;" --thread '*sleeper')" 99
	done
	expect_min "walked in the module, %" "$(percent "$(counter run path_walk)" "$(counter run complete)")" 80
	expect_weights_add_up run
	expect_min "pages that the balancer still had afterwards" "$(truth run sleeper)" 14
	expect_min "and the huge one" "$(truth run huge_sleeper)" 1
}

# record_cold NAME COMMAND...
record_cold() {
	warm_program "$2"
	"${@:2}" >"$1.out" &
	await_line "$1.out" ready
	await_balancing $!
	record "$1" --mode wall -F 1000 -d 0.5 -p $!
	kill $!
}

test_case interpreters icount 6.12 clock_scaling cmdline=numa=fake=2 "${BALANCING_KERNELS[@]}"
interpreters_guest() {
	hasten_balancer
	record_cold py /usr/bin/python3 -S "$SCRIPTS/cold.py"
	record_cold rb /usr/bin/ruby --disable-gems "$SCRIPTS/cold.rb"
}
interpreters_check() {
	local name down

	for name in py rb; do
		down="^[^;]*;[^[].*;$(printf '[^;]*down [(]cold...[)];%.0s' {1..61}).*"
		expect_whole $name
		expect_min "$name: the running thread's frames, %" "$(share $name "${down}running " --state running)" 99
		expect_min "$name: the sleeping one's, %" "$(share $name "${down}sleeping " --thread sleeper)" 99
	done
}

test_case redis icount 6.12 slow cmdline=numa=fake=2 "${BALANCING_KERNELS[@]}"
redis_guest() {
	warm_program redis-server redis-benchmark
	redis-server --bind 127.0.0.1 --save '' >redis.log &
	local redis=$!
	await_line redis.log 'Ready to accept'
	redis-benchmark -h 127.0.0.1 -q -l -r 100000 -t set,get >/dev/null &
	await_balancing $redis
	record cpu -d 2 -p $redis
	record wall --mode wall -d 2 -p $redis
}
redis_check() {
	local name

	for name in cpu wall; do
		expect_whole $name
		expect_weights_add_up $name
	done
	expect_min "whole stacks by waiting time too, %" "$(share wall '^[^;]*;(_start|(__GI_)?_*clone3?);')" 99
	expect_time "all weights against the threads' time" wall '' \
		"$(info wall '.account.elapsed_ns * (.threads | length)')" 3%
}
