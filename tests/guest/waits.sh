# SPDX-License-Identifier: GPL-2.0-or-later
# Wall-clock and off-CPU profiles: each wait has its true time, its stack and its kind.

# The program times main() alone, not the waits for files in its exec and exit.
# expect_sleep_share NAME
expect_sleep_share() {
	expect_near "$1: rest(), %" "$(percent "$(weight "$1" ';main;rest;')" "$(weight "$1" ';main;')")" \
		"$(percent "$(truth "$1" rest_ns)" "$(truth "$1" wall_ns)")" 2
	expect_time "$1: all of main()" "$1" ';main;' "$(truth "$1" wall_ns)" 2%
}

test_case work_and_sleep icount
work_and_sleep_guest() {
	record wall --mode wall -- bursts 10000 30000 3
	record offcpu --mode offcpu -- bursts 10000 30000 3
}
work_and_sleep_check() {
	expect_sleep_share wall
	expect_time "under [sleep]" wall ';main;rest;.*;do_nanosleep;.*\[sleep\];' "$(truth wall rest_ns)" 2%
	expect_eq "--state sleep keeps only that, %" "$(share wall ';\[sleep\];' --state sleep)" 100
	expect_min "--min-wait 20ms keeps it, %" "$(percent "$(weight wall ';rest;' --min-wait 20ms)" \
		"$(weight wall ';rest;')")" 99
	expect_eq "--min-wait 40ms drops it" "$(weight wall ';\[sleep\];' --min-wait 40ms)" 0

	expect_time "offcpu: rest()" offcpu ';main;rest;' "$(truth offcpu rest_ns)" 2%
	expect_eq "offcpu: running samples" "$(counter offcpu running_samples)" 0
}

# The share's standard error is half a point at 10,000 samples, which take nine minutes at 19 Hz.
test_case shorter_than_the_period icount slow
shorter_than_the_period_guest() {
	record run --mode wall -F 19 -- bursts 100 100 530
}
shorter_than_the_period_check() {
	expect_sleep_share run
}

# The same with a twentieth of the context switches; the period is still ten times the wait.
test_case shorter_than_a_shorter_period icount 6.12
shorter_than_a_shorter_period_guest() {
	record run --mode wall -F 500 -- bursts 100 100 21
}
shorter_than_a_shorter_period_check() {
	expect_sleep_share run
}

record_ways() {
	local way

	for way; do
		record "$way" --mode wall -F 2000 -- waits "$way" 2
	done
}

# expect_kind WAY FUNCTION KIND
expect_kind() {
	expect_time "$1: [$3]" "$1" "^waits;.*;$2;(.*;)?\\[$3\\];" "$(truth "$1" waited_ns)" 5%
}

test_case kinds icount disk
kinds_guest() {
	record_ways mutex socket fsync nanosleep run_queue
}
kinds_check() {
	expect_kind mutex in_mutex 'lock wait'
	expect_kind socket in_read 'io wait'
	expect_kind fsync in_fsync 'io wait'
	expect_kind nanosleep in_nanosleep sleep
	expect_kind run_queue in_run_queue runnable

	expect_min "the mutex's waits that its holder ended, %" \
		"$(share mutex 'holder' --wakers --focus in_mutex --state lock)" 95
	expect_min "the sleeps that an interrupt ended, %" \
		"$(share nanosleep 'interrupt' --wakers --state sleep)" 95
}

test_case more_kinds icount 6.1
more_kinds_guest() {
	record_ways pipe poll stop
}
more_kinds_check() {
	expect_kind pipe in_read 'io wait'
	expect_kind poll in_poll 'io wait'
	expect_kind stop in_stop stopped
}

test_case slow_request icount 6.12
slow_request_guest() {
	record all --mode wall -F 1000 -- server 2
	record chosen --mode wall -F 1000 --thread request -- server 2
}
slow_request_check() {
	local name query='^request;.*;handle_request;query;.*\[io wait\];'

	for name in all chosen; do
		expect_time "$name: query()" $name "$query" "$(truth $name query_ns)" 5%
	done
	expect_time "the main thread in accept" all '^server;.*;main;.*accept.*\[io wait\];' 2.1e9 5%
	expect_eq "record --thread: that thread, %" "$(share chosen '^request;')" 100
	expect_eq "report --thread: that thread, %" "$(share all '^request;' --thread request)" 100
	expect_eq "the thread with which the report leads" \
		"$(hrsample report -i all.data -v | grep -Ewo 'request|pool|back_end' | sed -n 1p)" request
}

test_case ping_pong_adds_up icount 6.1
ping_pong_adds_up_guest() {
	record run --mode wall -- pingpong 50000
}
ping_pong_adds_up_check() {
	expect_time "both threads" run ';main;(rally|answer);' "$(truth run thread_ns)" 5%
}

# The run that docs/waits.md walks through.
test_case redis_on_a_disk icount disk 6.12 clock_scaling slow
redis_on_a_disk_guest() {
	local redis

	warm_program redis-server redis-benchmark
	redis-server --bind 127.0.0.1 --save '' --dir /mnt --appendonly yes --appendfsync always >redis.log &
	redis=$!
	await_line redis.log 'Ready to accept'
	redis-benchmark -h 127.0.0.1 -q -l -c 1 -t set >/dev/null &
	record cpu -p $redis -d 10
	record wall -p $redis -d 10 --mode wall
}
redis_on_a_disk_check() {
	expect_max "cpu mode: busy, %" "$(percent "$(counter cpu running_ns)" 1e10)" 20
	expect_min "wall mode: the main thread waits for the disk, %" "$(share wall \
		';main;.*;flushAppendOnlyFile;.*fdatasync.*;ext4_sync_file;.*\[io wait\];' --thread redis-server)" 50
}

# Version 1 of cgroups freezes as a suspend does, which Linux marks differently before 6.1.
test_case frozen icount slow
frozen_guest() {
	has_line /proc/cgroups ^freezer || skip "this kernel has no freezer of version 1"
	mkdir /run/freezer
	mount -t cgroup -o freezer none /run/freezer
	mkdir /run/freezer/cold
	busy 1000 &
	local target=$!
	echo $target >/run/freezer/cold/cgroup.procs
	start_recording run --mode wall -F 1000 -p $target
	pause 0.2
	echo FROZEN >/run/freezer/cold/freezer.state
	pause 1
	echo THAWED >/run/freezer/cold/freezer.state
	pause 0.2
	stop_recording
}
frozen_check() {
	expect_time "under [stopped]" run ';main;work;.*\[stopped\];' 1e9 5%
}
