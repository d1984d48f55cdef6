# SPDX-License-Identifier: GPL-2.0-or-later
# Outputs that another user has tampered with, secrets, signals, and what a recorder keeps hold of.

OLD=$TOP/tests/reports/version-1.data

test_case planted_files tcg 6.12 disk
planted_files_guest() {
	local command disk

	umount /mnt
	trap 'mount /dev/vda /mnt' EXIT
	disk=$(head -c 65536 /dev/vda | md5sum)
	sysctl -q fs.protected_symlinks=1
	mkdir -m 1777 shared
	mkdir roots
	echo precious >roots/file
	install -d -o 4242 theirs theirs/release
	as_user ln -s "$PWD/roots/file" shared/flame.html
	as_user ln -s "$PWD/roots/new" shared/dangling
	as_user ln -s "$PWD/roots" theirs/folder
	as_user ln -s release theirs/current
	as_user ln -s /dev/vda theirs/hrsample.data
	as_user mkfifo theirs/pipe
	ln -s shared/flame.html own-link-to-theirs

	for command in "report $OLD" "diff $OLD $OLD -f text" "annotate main $OLD" "symbolize $OLD" 'record -a -d 0.1'; do
		# shellcheck disable=SC2086 # Words.
		expect_error "$command, through a link" 1 'refused.*another user' hrsample $command -o shared/flame.html
	done
	for command in shared/dangling theirs/folder/file own-link-to-theirs theirs/pipe; do
		expect_error "$command" 1 'refused.*another user' hrsample report "$OLD" -o "$command"
	done
	expect_error "rotation, through a link to a folder" 1 refused \
		hrsample record -a -d 0.1 --switch-output 1s -o theirs/folder/x
	expect_error "a link to a disk" 1 refused env -C theirs hrsample record -a -d 0.1
	expect_error "the disk itself" 1 'refused.*disk' hrsample record -a -d 0.1 -o /dev/vda

	hrsample record -a -d 0.1 -o theirs/run.data 2>/dev/null
	as_user ln -s "$PWD/roots/file" theirs/run.data.old
	hrsample record -a -d 0.1 -o theirs/run.data 2>/dev/null
	expect ".old replaces a link" test ! -L theirs/run.data.old

	start_recording theirs/late -a --keep 5s
	as_user ln -s "$PWD/roots/file" theirs/late.data
	expect_not "a link that comes during a flight recording" stop_recording
	expect "its window is kept beside it" hrsample info theirs/late.data.2*Z >/dev/null

	expect_eq "root's files" "$(cd roots && tail -v -- *)" $'==> file <==\nprecious'
	expect_eq "the disk" "$(head -c 65536 /dev/vda | md5sum)" "$disk"

	ln -s roots/own own-link
	hrsample report "$OLD" -o own-link
	expect "the caller's own link" test -L own-link -a -s roots/own
	hrsample record -a -d 0.1 -o own-link 2>/dev/null
	expect "for record too" hrsample info roots/own
	expect "another's link to their own folder" hrsample report "$OLD" -o theirs/current/report.txt
	as_user ln -s release/by-sudo.data theirs/for-sudo
	expect "under sudo, the caller's link" as_user sudo hrsample record -a -d 0.1 -o theirs/for-sudo
	mkfifo own-pipe
	cat own-pipe >piped.data &
	hrsample record -a -d 0.1 -o own-pipe 2>/dev/null
	wait $!
	expect "the caller's own pipe" hrsample info piped.data
	expect_match "/dev/stdout" "$(hrsample report "$OLD" -o /dev/stdout)" 'Wall-clock time'

	install -m 600 "$OLD" private.data
	install -m 666 -o 4242 /dev/null shared/waiting.html
	hrsample report private.data -o shared/waiting.html
	expect_eq "a file that another user left open" "$(stat -c '%a %u' shared/waiting.html)" '600 0'
	as_user sudo hrsample report private.data -o by-sudo.html
	expect_eq "a report under sudo" "$(stat -c '%a %u' by-sudo.html)" '600 4242'
	rm -r shared theirs own-link*
}

test_case modes_of_reports host
modes_of_reports_check() {
	umask 022
	install -m 600 "$OLD" private.data
	install -m 644 "$OLD" public.data
	install -m 640 "$OLD" group.data
	install -m 664 /dev/null earlier.svg
	hrsample report private.data -o private.html
	hrsample report public.data -o public.html
	hrsample report group.data -o group.html
	hrsample diff public.data private.data -o diff.txt
	hrsample annotate main private.data -o annotate.txt
	hrsample report - -o input.txt <private.data
	hrsample report private.data -o earlier.svg
	expect_eq "modes" "$(stat -c %a {private,public,group}.html {diff,annotate,input}.txt earlier.svg | xargs)" \
		'600 644 640 600 600 600 664'
}

test_case secrets icount 6.1
secrets_guest() {
	echo 'exit 0' >job.sh
	record app -F 997 --on-output 'true -u me:hunter2' -- busy 0.1 --password=hunter2 postgres://me:hunter2@db
	record script -- sh job.sh hunter2
	record code -- sh -c 'true hunter2' job.sh
	record full --full-command -- busy 0.1 --password=hunter2
}
secrets_check() {
	local format

	expect_eq "a program" "$(info app .command_line)" 'hrsample record -o app.data -F 997 --on-output true ... -- busy ...'
	expect_eq "a script" "$(info script .command_line)" 'hrsample record -o script.data -- sh job.sh ...'
	expect_eq "code" "$(info code .command_line)" 'hrsample record -o code.data -- sh ...'
	expect_match "--full-command" "$(info full .command_line)" 'busy 0.1 --password=hunter2$'
	for format in text json html svg speedscope pprof firefox perf-script; do
		expect_eq "in $format" "$(hrsample report app.data -f $format | gzip -dcf | grep -ac hunter2)" 0
	done
}

test_case to_standard_output icount 6.12
to_standard_output_guest() {
	hrsample record -o - -- busy 0.2 >file.data 2>file.err
	hrsample record -o /dev/stdout -- busy 0.2 2>pipe.err | cat >pipe.data
	expect_not "standard error in the same file" sh -c 'hrsample record -o - -- busy 0.2 >both 2>&1'
}
to_standard_output_check() {
	local name

	for name in file pipe; do
		expect_eq "$name: complete" "$(info $name .complete)" true
		expect_match "$name: the command's output" "$(<$name.err)" 'cpu_ns [0-9]+'
	done
	expect_match "the refusal" "$(<both)" 'standard error goes to the same place'
}

test_case signals icount 6.1 clock_scaling
signals_guest() {
	local signal target

	busy 1000 &
	target=$!
	for signal in XCPU VTALRM PROF IO PWR STKFLT RTMIN RTMAX ABRT SEGV BUS ILL FPE TRAP SYS; do
		start_recording $signal -F 1000 --keep 10s -p $target
		pause 0.2
		stop_recording $signal
	done
	kill $target

	start_recording USR1 -F 1000 --keep 10s -- busy 1
	kill -USR1 "$RECORDER"
	wait "$RECORDER"
	start_recording passed -- bash -c 'trap "echo got it; exit" USR1; echo ready; while :; do sleep 0.1; done'
	await_line passed.out ready
	stop_recording USR1
}
signals_check() {
	local file

	for file in [A-T]*.data [VX]*.data; do
		expect_min "SIG${file%.*} ends it, with the window's samples" \
			"$(info "${file%.*}" 'select(.complete).account.running_samples')" 100
	done
	expect_near "SIGUSR1 ends neither it nor a command that does not expect it" "$(weight USR1 ';work;')" 1000 3%
	expect_match "one that does gets it" "$(<passed.out)" 'got it'
}

test_case closed_library icount 6.12 clock_scaling
closed_library_guest() {
	local urls tries

	mkdir mount
	for urls in '' file:///nowhere; do
		mount -t tmpfs library mount
		strip -o mount/library.so "$TOP/build/workloads/libswapped.so"
		DEBUGINFOD_URLS=$urls start_recording run -a -F 1000 --keep 60s
		closes_library "$PWD/mount/library.so" >closed.out &
		await_line closed.out closed
		for ((tries = 0; tries < 20; tries++)); do
			pause 0.5
			! umount mount 2>/dev/null || break
		done
		expect_max "with DEBUGINFOD_URLS='$urls', seconds until it could be unmounted" "$(calc "($tries + 1) / 2")" 10
		kill $!
		stop_recording
	done
}
closed_library_check() {
	expect_min "samples in it, by name" "$(weight run ';main;outer_a;')" 200
}

# stay_behind NAME ARGUMENT...: a recorder whose main thread gets too little time ever to catch up.
stay_behind() {
	start_recording "$@" -F 50000 --unwind copy -a
	hold_recorder
	echo +cpu | tee /sys/fs/cgroup/cgroup.subtree_control "$HELD/cgroup.subtree_control" >/dev/null
	echo 8000 100000 >"$HELD/main/cpu.max"
	echo 0 >"$HELD/main/cgroup.freeze"
}

catch_up_and_end() {
	echo max >"$HELD/main/cpu.max"
	kill -INT "$RECORDER"
	release_recorder
}

count_files() {
	compgen -G "$1" | wc -l
}

test_case recorder_stays_behind icount 6.12 slow clock_scaling
recorder_stays_behind_guest() {
	local files rss

	children 1000000 deep_loop 0.05 >/dev/null &
	stay_behind segments --switch-output 1s
	# With so little CPU time, it takes a minute to meet the usual addresses and fill its queue.
	pause 75
	files=$(count_files 'segments.data.2*') rss=$(memory_kib "$RECORDER" VmRSS)
	pause 15
	expect_min "segments in the next 15 s" $(($(count_files 'segments.data.2*') - files)) 5
	expect_max "memory that it gained meanwhile, KiB" $(($(memory_kib "$RECORDER" VmRSS) - rss)) 2048
	catch_up_and_end

	stay_behind window --keep 600s --max-size 300K
	pause 15
	kill -USR2 "$RECORDER"
	pause 25
	expect_eq "snapshots while it is still behind" "$(count_files 'window.data.2*')" 1
	expect_match "--max-size holds" "$(<window.err)" 'the window holds only'
	catch_up_and_end
}
recorder_stays_behind_check() {
	local file count=0

	for file in segments.data.2* window.data.2*; do
		cp "$file" segment.data
		(($(counter segment cpu_ns) < 500000000)) || expect_weights_add_up segment
		(($(counter segment lost_samples) == 0)) || count=$((count + 1))
	done
	expect_min "files with losses, which show that it was behind" $count 5
}

test_case decimal_commas host
decimal_commas_check() {
	local words

	for words in 'record -a -d' 'record -a' 'record -a -F' 'record -a --interval' 'record -a --keep' \
		'record -a --max-size' 'record -a --max-overhead' 'record -a --switch-output' 'top --window' \
		'report --min-wait' 'report --min-percent' 'diff --fail-above'; do
		# shellcheck disable=SC2086 # Words.
		expect_error "$words" 2 'could mean 1500 or, with a decimal comma, 1\.500' hrsample $words 1,500
	done
	expect_error "a trigger" 2 '1500ms .* 1\.500ms' hrsample record -a --keep 5s --dump-on wait=1,500ms
}
