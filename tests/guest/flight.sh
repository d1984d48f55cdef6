# SPDX-License-Identifier: GPL-2.0-or-later
# The flight recorder and its triggers.

# Gives the snapshots of NAME.data the names NAME1.data, NAME2.data and so on, and prints how many.
number_snapshots() {
	local file count=0

	for file in "$1".data.2*Z; do
		[[ ! -e $file ]] || cp "$file" "$1$((++count)).data"
	done
	echo $count
}

has_snapshot() {
	compgen -G "$1.2*Z" >/dev/null
}

# A script whose request thread stalls for 300 ms on a lock at each of these times but the last.
# stalling SECOND...
stalling() {
	local second before=0

	echo 'thread janitor 1'
	for second in "${@:1:$#-1}"; do
		printf 'sleep %s run;rest\nrun 310 run;compact_table\n' $((second * 1000 - before))
		before=$((second * 1000 + 310))
	done
	echo 'thread request 1'
	for second; do
		printf 'run 0.05 serve;look_up\nsleep 19.95 serve;rest\nrepeat %s\n' "$second"
		[[ $second == "${!#}" ]] || printf 'lock 300 serve;look_up\nrepeat 0\n'
	done
}

# time_of_day NAME MS: so long after that replay began, as a service's log would have it.
time_of_day() {
	local us=$(($(awk '$1 == "start_realtime_us" { print $2 }' "$1.out") + $2 * 1000))

	date --utc --date "@${us%??????}.${us: -6}" +%FT%T.%6NZ
}

test_case one_stall host
one_stall_check() {
	local stall=';serve;look_up;\[lock wait\];' logged

	replay run wall 997 2 --thread request --keep 10s --dump-on wait=200ms < <(stalling 70 130)
	expect_eq "snapshots" "$(number_snapshots run)" 1
	expect_eq "it is complete" "$(info run1 .complete)" true
	expect_near "its length, s" "$(calc "$(counter run1 elapsed_ns) / 1e9")" 10.5 0.5
	expect_time "the stall in it" run1 "$stall" 300e6 2%
	expect_match "its waker" "$(hrsample report -i run1.data --wakers --state lock)" janitor
	logged=$(time_of_day run 70000),$(time_of_day run 70300)
	expect_min "the stall's share of the logged times, %" "$(share run1 "$stall" --time "$logged")" 98
	expect_eq "the stall in the last window" "$(weight run "$stall")" 0
}

test_case triggers_are_limited host
triggers_are_limited_check() {
	replay wait wall 199 2 --thread request --keep 3s --dump-on wait=200ms --dump-interval 10s < <(stalling 2 5 8 14 18)
	replay cpu cpu 199 2 --keep 3s --dump-on cpu=25 < <(stalling 4 8)
	expect_eq "snapshots for stalls at 2, 5, 8 and 14 s" "$(number_snapshots wait)" 2
	expect_match "the others are mentioned" "$(<wait.err)" 'fired again'
	expect_eq "snapshots for one burst of work" "$(number_snapshots cpu)" 1
	expect_time "the burst in it" cpu1 ';compact_table;' 310e6 5%
}

# The module reads a wait that never ends while it lasts.
test_case endless_wait icount 6.1
endless_wait_guest() {
	start_recording stuck --mode wall -F 199 --keep 6s --dump-on wait=1s -- sleep 1000
	await has_snapshot stuck.data
	stop_recording TERM || true
}
endless_wait_check() {
	expect_eq "snapshots for an endless wait" "$(number_snapshots stuck)" 1
	expect_time "that wait in it" stuck1 'nanosleep' "$(counter stuck1 elapsed_ns)" 10%
}

test_case signal host
signal_check() {
	local name script=$'thread bursts 1\n run 1 run;work\n sleep 3 run;rest\n repeat 24\n'

	expect_not "the recorder survives kill -9" replay unasked cpu 1000 1 --keep 2s <<<"$script signal 9 20"
	expect_eq "files before it is asked" "$(compgen -G 'unasked.data*' || true)" ''
	replay run cpu 1000 1 --keep 2s <<<"$script"$'signal 12 20\n signal 12 21'
	expect_eq "snapshots" "$(number_snapshots run)" 2
	for name in run1 run2 run; do
		expect_near "$name: length, s" "$(calc "$(counter $name elapsed_ns) / 1e9")" 2.5 0.5
		expect_time "$name: no gap in its samples" $name '' "$(counter $name elapsed_ns) / 4" 10%
		expect_min "$name: whole stacks, %" "$(whole_share $name)" 99
		expect_no_match "$name: frames without a name" "$(folded $name)" ';\[[^]]*\]'
	done
}

test_case disk_full icount 6.1
disk_full_guest() {
	mkdir small
	mount -t tmpfs -o size=256k tmpfs small
	bursts 1000 3000 1000 &
	start_recording run -o small/run.data --keep 2s -F 1000 -p $!
	pause 3
	cat /dev/zero >small/filler || true
	kill -USR2 "$RECORDER"
	await_line run.err 'No space'
	expect_eq "files left by the failure" "$(ls small)" filler
	pause 10
	rm small/filler
	await has_snapshot small/run.data
	stop_recording
	cp small/* .
	umount small
}
disk_full_check() {
	expect_eq "snapshots once there is room" "$(number_snapshots run)" 1
	expect_time "its samples" run1 '' "$(counter run1 elapsed_ns) / 4" 10%
	expect_min "it is the window from then, s before the last one" \
		"$(calc "($(info run .start_monotonic_ns) - $(info run1 .start_monotonic_ns)) / 1e9")" 10
}

# The recorder is behind: nine samples in ten are lost.
test_case overload host
overload_check() {
	replay run cpu 50000 4 --keep 600s --max-size 300K <<<$'thread busy 4\n run 10000 run;work\n lose 0 10\n signal 12 8'
	expect_eq "snapshots" "$(number_snapshots run)" 1
	expect_match "--max-size holds" "$(<run.err)" 'the window holds only'
	expect_max "its length, s" "$(calc "$(counter run1 elapsed_ns) / 1e9")" 5
	expect_near "[lost] in it, %" "$(share run1 '\[lost\]')" 90 1
	expect_weights_add_up run1
}

test_case usage host
usage_check() {
	expect_error "a trigger alone" 2 '--keep' hrsample record -a --dump-on cpu=50
	expect_error "a wait in cpu mode" 2 'wall' hrsample record -a --keep 1 --dump-on wait=1s
	expect_error "another trigger" 2 'cpu=.*wait=' hrsample record -a --keep 1 --dump-on disk=5
	expect_error "both kinds" 2 '--keep.*--switch-output' hrsample record -a --keep 1 --switch-output 1s
	expect_error "no time or size" 2 'often' hrsample record -a --switch-output often
	expect_error "a shell line" 2 'shell' hrsample record -a --on-output 'cat | gzip'
	expect_error "no label" 2 'KEY=VALUE' hrsample record -a --label checkout
	expect_error "nowhere to write" 1 'nowhere' env REPLAY=<(make_stream cpu 4000 1 </dev/null) hrsample-replay record -a --keep 1 -o nowhere/file
}

test_case unit_file host
unit_file_check() {
	# The unit leaves it to systemd to find hrsample where it is installed.
	sed "s|^ExecStart=hrsample|ExecStart=$TOP/hrsample|" "$TOP/systemd/hrsample@.service" >hrsample@.service
	expect_eq "what systemd-analyze verify has to say" \
		"$(systemd-analyze verify --man=no "$PWD/hrsample@.service" 2>&1 || echo failed)" ''
}

test_case unit_command icount 6.1
unit_command_guest() {
	local unit=$TOP/systemd/hrsample@.service group=/sys/fs/cgroup/system.slice/web.service command options

	mkdir -p $group hrsample
	(echo $BASHPID >$group/cgroup.procs && exec bursts 1000 3000 1000) &
	options=$(sed -n 's/^Environment="HRSAMPLE_OPTIONS=\(.*\)"/\1/p' "$unit")
	read -r -a command < <(sed -n "/^ExecStart=hrsample record/ { s///; s/%i/web/g; s/%S/./; s/.HRSAMPLE_OPTIONS/$options/; p }" "$unit")
	start_recording run "${command[@]}"
	pause 2
	kill -USR2 "$RECORDER"
	await has_snapshot hrsample/web.data
	stop_recording TERM
	cp hrsample/* .
}
unit_command_check() {
	expect_eq "snapshots" "$(number_snapshots web)" 1
	expect_min "rest(), %" "$(share web1 ';main;rest;')" 50
	expect_match "its label" "$(hrsample info -i web1.data)" 'unit=web'
}
