# SPDX-License-Identifier: GPL-2.0-or-later
# The module's memory follows the targets' threads, and no sample pays for that.
# shellcheck source=tests/lib/memory.sh
source "$TOP/tests/lib/memory.sh"
# shellcheck source=tests/lib/stampede.sh
source "$TOP/tests/lib/stampede.sh"

RING_KIB=2048

# With no spare rings, one thread has two.
load_without_spares() {
	reload_module spare_rings=0 ring_kb=$RING_KIB
	warm_program stampede
}

# The full rings, each of which is mapped twice and followed by a guard page.
rings() {
	grep -c " $((2 * RING_KIB * 1024 + 4096)) hrs_ring_init" /proc/vmallocinfo || true
}

has_rings() {
	(($(rings) == $1))
}

finish() {
	stop_recording
	end_stampede "$1"
	await module_is_unused
}

expect_nothing_lost() {
	expect_eq "$1: samples lost" "$(counter "$1" lost_samples)" 0
	expect_eq "$1: stacks without room for their copy" "$(counter "$1" path_dropped)" 0
	expect_eq "$1: CPUs with whole stacks" "$(for cpu in {0..5}; do
		weight "$1" ";(_start|_*clone3?);.*;${2:-work};" --cpu "$cpu"
	done | grep -cvx 0)" 6
}

test_case one_thread_roams tcg 6.12 cpus=6
one_thread_roams_guest() {
	local mode

	load_without_spares
	for mode in cpu wall offcpu; do
		start_stampede $mode roam 0.08
		start_recording $mode --mode $mode -F 1000 -p "$TARGET"
		run_stampede $mode
		expect_eq "$mode: rings" "$(rings)" 2
		finish $mode
	done
}
one_thread_roams_check() {
	expect_nothing_lost cpu
	expect_nothing_lost wall
	expect_nothing_lost offcpu roam
}

test_case load_at_once tcg 6.12 slow cpus=6
load_at_once_guest() {
	load_without_spares
	start_stampede woken wake 0.3
	start_recording woken -F 1000 -p "$TARGET"
	expect_eq "rings before sleeping threads wake" "$(rings)" 6
	run_stampede woken
	finish woken

	start_stampede started start 0.3
	start_metered started -F 1000 -p "$TARGET"
	expect_eq "before threads are started" "$(rings)" 2
	run_stampede started
	expect "and after" await has_rings 6
	# The kernel brings this figure up to date every 2 s.
	pause 2.5
	expect_min "charged to the recorder, KiB" "$(metered_kernel_kib)" $((6 * RING_KIB))
	finish started
	expect_no_leak
}
load_at_once_check() {
	expect_nothing_lost woken
	expect_nothing_lost started
}

test_case cgroup_fills tcg 6.12 slow cpus=6
cgroup_fills_guest() {
	local cgroup=/sys/fs/cgroup/filling name

	load_without_spares
	mkdir $cgroup
	for name in start wake; do
		start_stampede $name $name 0.3
		start_recording $name -F 1000 --cgroup $cgroup
		expect_eq "$name: rings for an empty cgroup" "$(rings)" 1
		if [[ $name == start ]]; then
			(echo $BASHPID >$cgroup/cgroup.procs && for _ in {1..5}; do pause 0.3 && /bin/true; done)
			expect_max "after processes that came one by one" "$(rings)" 4
		fi
		echo "$TARGET" >$cgroup/cgroup.procs
		[[ $name == start ]] || expect "once sleeping threads have joined" await has_rings 6
		run_stampede $name
		expect "once they have run" await has_rings 6
		finish $name
	done
	rmdir $cgroup
}
cgroup_fills_check() {
	expect_nothing_lost start
	expect_nothing_lost wake
}

has_warmed_twice() {
	(($(grep -c ^warm run.out) == 2))
}

# The recorder leaves the cgroup that pays for its rings, and that is then given no more.
test_case pool_cannot_grow tcg 6.12 slow cpus=6
pool_cannot_grow_guest() {
	load_without_spares
	start_stampede run start 0.5
	start_metered run -F 250 --unwind check -p "$TARGET"
	# So that the tables are there before the stand-ins are needed.
	printf ww >run.in
	await has_warmed_twice
	pause 3
	echo "$RECORDER" >/sys/fs/cgroup/cgroup.procs
	echo 1M >"$METER/memory.max"
	run_stampede run
	expect_eq "rings for six busy CPUs" "$(rings)" 2
	finish run
}
pool_cannot_grow_check() {
	expect_eq "samples lost" "$(counter run lost_samples)" 0
	expect_min "whole stacks, %" "$(info run '.account | 100 * .complete / (.complete + .truncated)')" 90
	expect_min "walks that were checked against their copy" "$(counter run checked)" 50
	expect_eq "and differed" "$(counter run check_mismatches)" 0
	expect_weights_add_up run
}

test_case shared_rings_under_fire tcg 6.12 slow cpus=6
shared_rings_under_fire_guest() {
	local online=/sys/devices/system/cpu/cpu5/online fuzzer

	trap 'echo 1 >/sys/devices/system/cpu/cpu5/online' EXIT
	reload_module spare_rings=0 max_threads=256
	echo 0 >$online
	bursts 200 200 1000 &
	start_recording run --mode wall -F 500 -p $!
	fuzz_device 3 10 >fuzz.out &
	fuzzer=$!
	for _ in {1..5}; do
		echo 1 >$online
		taskset -pc 5 "$(pidof bursts)" >/dev/null
		pause 1
		echo 0 >$online
	done
	wait $fuzzer
	stop_recording
}
shared_rings_under_fire_check() {
	expect_eq "samples lost" "$(counter run lost_samples)" 0
	expect_min "samples on the CPU that came and went" "$(weight run '' --cpu 5 --unit samples)" 50
}

# Its first thread sleeps, and the others make no switch that would show them to have left.
test_case running_threads_leave tcg 6.12
running_threads_leave_guest() {
	local cgroup=/sys/fs/cgroup/leaving mode acted

	mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
	mkdir $cgroup $cgroup-{left,right}
	start_stampede busy start 1000
	echo >busy.in
	# In the middle of a switch from a target, a stranger is rightly taken for one.
	taskset --all-tasks --pid --cpu-list 1 "$TARGET" >/dev/null
	# A target that is off its CPU when it leaves needs no work, so nothing else may run there.
	taskset --pid --cpu-list 0 $BASHPID >/dev/null
	for mode in cpu wall; do
		start_recording $mode --mode $mode -F 250 --cgroup $cgroup
		taskset --cpu-list 0 busy 1000 &
		expect_eq "$mode: a target joins" "$(moves_acted_on $! $cgroup)" 1
		expect_eq "$mode: moves of a busy stranger that were acted on" \
			"$(moves_acted_on "$TARGET" $cgroup-{left,right,left,right})" 0
		kill $!
		# The kernel's own threads can't be kept off that CPU, and may have it at the instant of a move.
		for _ in 1 2 3; do
			expect_eq "$mode: its move into the cgroup" "$(moves_acted_on "$TARGET" $cgroup)" 1
			acted=$(moves_acted_on "$TARGET" $cgroup-left)
			[[ $mode == cpu && $acted == 0 ]] || break
		done
		expect_eq "$mode: and out of it" "$acted" 1
		stop_recording
	done
}

# moves_acted_on PID CGROUP...: only the work that is counted here interrupts other CPUs.
moves_acted_on() {
	local tracing=/sys/kernel/tracing cgroup

	: >$tracing/trace
	echo 1 >$tracing/events/workqueue/workqueue_execute_start/enable
	for cgroup in "${@:2}"; do echo "$1" >"$cgroup/cgroup.procs"; done
	pause 1
	echo 0 >$tracing/events/workqueue/workqueue_execute_start/enable
	grep -c 'function follow_move' $tracing/trace || true
}
