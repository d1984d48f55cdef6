# SPDX-License-Identifier: GPL-2.0-or-later
# What must stay flat or true in a recording that is left running.

# Resident memory in KiB, descriptors, and mappings of deleted programs.
footprint() {
	local fds=("/proc/$RECORDER/fd/"*)

	echo "$(memory_kib "$RECORDER" RssAnon) ${#fds[@]} $(grep -c /gone/ "/proc/$RECORDER/maps")"
}

# Each run is of a new copy of the program, which is deleted afterwards.
come_and_go() {
	local run program

	program=$(command -v bursts)
	mkdir -p gone
	for ((run = $1; run < $2; run++)); do
		cp "$program" "gone/$run"
		"gone/$run" 5000 95000 1.2 >/dev/null
		rm "gone/$run"
		pause 3
	done
}

test_case processes_come_and_go icount 6.12 slow
processes_come_and_go_guest() {
	local early late

	warm_program bursts cp rm grep awk
	start_recording run --mode wall -F 499 --keep 5s --no-dwarf -p $BASHPID
	# These get their tables only when a run happens to take several samples, so let that be early.
	for _ in {1..100}; do
		cp /usr/bin/bash copy
		rm copy
	done
	come_and_go 0 5
	# A first snapshot takes memory of its own, which both readings must hold.
	kill -USR2 "$RECORDER"
	come_and_go 5 6
	read -r -a early < <(footprint)
	come_and_go 6 60
	read -r -a late < <(footprint)
	stop_recording
	expect_max "memory after 60 runs, KiB (${early[0]} after 6)" "${late[0]}" $((early[0] * 110 / 100))
	expect_max "descriptors (${early[1]})" "${late[1]}" "${early[1]}"
	expect_max "deleted programs that are still held (${early[2]})" "${late[2]}" 5
}
processes_come_and_go_check() {
	cp run.data.2*Z early.data
	expect_min "tables in the module after 5 runs, bytes" "$(counter early table_bytes)" 1
	expect_max "their peak over 60" "$(counter run table_bytes)" "$(calc "1.25 * $(counter early table_bytes)")"
	expect_match "the last window's names" "$(folded run)" ';main;rest;'
}

test_case ten_thousand_threads icount 6.1 slow clock_scaling
ten_thousand_threads_guest() {
	local early

	# KASAN's larger stacks leave the default limit below ten thousand.
	sysctl -q kernel.threads-max=20000
	warm_program thread_churn
	start_recording run --mode wall -F 19 -- thread_churn 10000 500 100
	await_line run.out '^ready'
	pause 40
	early=$(memory_kib "$RECORDER" RssAnon)
	pause 55
	expect_max "memory at 95 s, KiB ($early at 40 s)" "$(memory_kib "$RECORDER" RssAnon)" $((early * 110 / 100))
	wait "$RECORDER"
}
ten_thousand_threads_check() {
	expect_time "the threads' time" run ';doze;' "$(truth run lived_ns)" 5%
	expect_eq "threads left out" "$(counter run threads_left_out)" 0
}

test_case thousand_threads icount 6.1
thousand_threads_guest() {
	warm_program thread_churn
	record run --mode wall -F 19 -- thread_churn 1000 500 5
}
thousand_threads_check() {
	expect_time "the threads' time" run ';doze;' "$(truth run lived_ns)" 5%
}

test_case a_day icount 6.12 slow
a_day_guest() {
	sleep 100000 &
	pause 1
	record run --mode wall -F 19 -d 24h -p $!
}
a_day_check() {
	expect_time "the wait" run 'nanosleep' 86400e9 0.01%
	note "size: $(stat -c %s run.data) bytes"
}

test_case time_namespaces icount 6.1
time_namespaces_guest() {
	local shifted=(unshare --time --monotonic 86400 --boottime 86400 --fork)

	warm_program bursts unshare
	record target --mode wall -F 997 -- "${shifted[@]}" bursts 10000 30000 2
	"${shifted[@]}" hrsample record -o recorder.data --mode wall -F 997 -- bursts 10000 30000 2 \
		>recorder.out
}
time_namespaces_check() {
	local name

	for name in target recorder; do
		expect_time "$name in a namespace: its time" $name '^bursts;.*;main;' "$(truth $name wall_ns)" 3%
		expect_time "rest()" $name ';main;rest;' "$(truth $name rest_ns)" 3%
	done
}

# live CGROUP COMMAND...
live() {
	(echo $BASHPID >"$1/cgroup.procs" && exec "${@:2}")
}

test_case cgroup_made_again icount clock_scaling
cgroup_made_again_guest() {
	local slice=/sys/fs/cgroup/again.slice wall id

	id=$(printf 'c0ffee%058d' 0)
	warm_program split busy
	mkdir -p $slice/db.service $slice/other.service "$slice/docker-$id.scope"
	start_recording wall --mode wall --cgroup db
	wall=$RECORDER
	start_recording cpu --cgroup db.service
	# Long enough to dwarf the shell's time before exec, which the programs count as theirs.
	live $slice/db.service split 1 >first.out
	live $slice/other.service busy 0.1 >/dev/null
	record container --cgroup c0ffee -- bash -c "echo \$\$ >$slice/docker-$id.scope/cgroup.procs; exec split 0.5"
	rmdir $slice/*/ $slice
	mkdir -p $slice/db.service
	live $slice/db.service deep_loop 1 >second.out
	stop_recording
	RECORDER=$wall
	stop_recording
	rmdir $slice/*/ $slice
}
cgroup_made_again_check() {
	local name

	for name in cpu wall; do
		expect_time "$name: the first life" $name '^split;' "$(truth first cpu_ns)" 5% --state running
		expect_time "$name: the second" $name '^deep_loop;' "$(truth second cpu_ns)" 5% --state running
		expect_eq "$name: a neighbour" "$(weight $name '^busy;')" 0
	done
	expect_time "a container by the start of its id" container '^split;' "$(truth container cpu_ns)" 10%
}
