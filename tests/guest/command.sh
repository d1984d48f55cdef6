# SPDX-License-Identifier: GPL-2.0-or-later
# Running a command, the options that people bring from perf and bcc, and sudo.

# status_of COMMAND...
status_of() {
	local status=0

	"$@" >/dev/null 2>&1 || status=$?
	echo $status
}

test_case streams_and_status tcg 6.1
streams_and_status_guest() {
	local status=0

	echo in | hrsample record -F 99 sh -c 'cat; echo noise >&2; exit 42' >out 2>err || status=$?
	expect_eq "the command's status" $status 42
	expect_eq "standard input and output" "$(<out)" in
	expect "standard error" has_line err '^noise$'
	expect_eq "mode of hrsample.data" "$(stat -c %a hrsample.data)" 600

	cp hrsample.data first
	# shellcheck disable=SC2016 # The command expands it.
	expect_eq "killed by SIGTERM" "$(status_of hrsample record -F 99 -- sh -c 'kill $$')" 143
	expect "the older recording is kept as .old" cmp first hrsample.data.old
}

test_case first_instruction icount 6.12
first_instruction_guest() {
	record run -F 50000 -- busy 0.001
}
first_instruction_check() {
	expect_min "samples in the loader" "$(weight run ';_dl_start;')" 1
	expect_eq "samples in hrsample's own code" "$(weight run ';cmd_record;|^hrsample;.*;main;')" 0
}

test_case durations icount 6.1
durations_guest() {
	warm_program sleep
	record outlived -F 1000 -d 500ms -- busy 1.5
	bursts 100 10000 1000 &
	record seconds -F 19 -d 90s -p $!
	record bcc -F 1000 -p $! 2
	record perf -F 1000 -p $! -- sleep 3
}
durations_check() {
	expect_near "-d 500ms, ns" "$(counter outlived elapsed_ns)" 5e8 5%
	expect_min "the command ran on, ns" "$(truth outlived cpu_ns)" 1.5e9
	expect_near "-d 90s" "$(counter seconds elapsed_ns)" 90e9 1%
	expect_near "a lone 2" "$(counter bcc elapsed_ns)" 2e9 5%
	expect_near "-p PID -- sleep 3" "$(counter perf elapsed_ns)" 3e9 10%
	expect_eq "of which that PID, %" "$(share perf '^bursts;')" 100
}

test_case no_iowait icount
no_iowait_guest() {
	local before after

	bursts 100 10000 1000 &
	start_recording run -p $!
	pause 1
	read -r -a before </proc/stat
	pause 3
	read -r -a after </proc/stat
	stop_recording
	expect_max "iowait on the machine while the recorder waits, ticks" $((after[5] - before[5])) 10
}

test_case spellings icount 6.1
spellings_guest() {
	record kilo -F 4k -g -e cpu-clock -- busy 0.3
	record hertz --freq 4000Hz --call-graph dwarf busy 0.3
	hrsample record --freq=4000 --duration=1m --output=long.data -- busy 0.3 >long.out
}
spellings_check() {
	local name

	for name in kilo hertz long; do
		expect_near "$name: samples" "$(weight $name ';main;work;')" 1200 2%
	done
	expect_eq "report --stdio" "$(hrsample report --stdio -i kilo.data | cksum)" \
		"$(hrsample report -i kilo.data | cksum)"
}

test_case sudo tcg 6.12 slow
sudo_guest() {
	as_user sudo hrsample record -F 250 -- sh -c 'id -u; id -g; head -c 30M /dev/zero | cksum >&2' >ids
	expect_eq "the command's user and group" "$(xargs <ids)" "4242 4243"
	expect_eq "the file's owner and mode" "$(stat -c '%u %g %a' hrsample.data)" "4242 4243 600"
	expect_match "the user's report" "$(as_user hrsample report -v)" 'cksum|head'
	expect_eq "with --as-root" "$(as_user sudo hrsample record -F 99 --as-root -- id -u)" 0
	expect_eq "the file is still the user's" "$(stat -c %u hrsample.data)" 4242
}

test_case without_the_binaries tcg 6.1
without_the_binaries_guest() {
	cp "$(command -v split)" program
	record run -F 500 -- ./program 0.5
	hrsample report -i run.data -v >before
	rm program
	unload_module

	# A root that holds the tool, its libraries and the recording, and no /proc.
	mkdir -p /run/bare/lib64 /run/bare/lib
	ldd /run/bin/hrsample | grep -o '/[^ ]*' | xargs cp -t /run/bare/lib
	cp /run/bare/lib/ld-linux* /run/bare/lib64
	install -m 755 /run/bin/hrsample run.data /run/bare
	chroot --userspec 4242:4243 /run/bare /hrsample report -i run.data -v >after
	expect "the same report for a plain user in a bare root" cmp before after
}
without_the_binaries_check() {
	expect_match "with names" "$(<after)" heavy
	expect "and on the host, under another kernel" cmp before <(hrsample report -i run.data -v)
}

test_case io_uring_or_not icount clock_scaling
io_uring_or_not_guest() {
	start_recording ring -a
	ls -l "/proc/$RECORDER/fd/" >descriptors
	stop_recording
	forbidding io_uring hrsample record -o plain.data -- busy 1 >plain.out 2>plain.err
}
io_uring_or_not_check() {
	expect_match "the recorder holds a ring" "$(<descriptors)" '\[io_uring\]'
	expect_no_match "and makes no excuse" "$(<ring.err)" io_uring
	expect_match "where it is forbidden, it says so" "$(grep io_uring plain.err)" '.+'
	expect_near "and samples all the same" "$(counter plain running_samples)" 4000 2%
}
