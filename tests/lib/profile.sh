# SPDX-License-Identifier: GPL-2.0-or-later
# Making and reading recordings. The one called NAME is NAME.data in the case's folder; what its
# recorder and command printed is in NAME.out and NAME.err.

# record NAME ARGUMENT...
record() {
	hrsample record -o "$1.data" "${@:2}" >>"$1.out" 2>"$1.err" || {
		verdict FAIL "record $*: status $?, $(tail -n 5 "$1.err")"
		return 1
	}
}

HELD=/sys/fs/cgroup/held

# Holds the thread of $RECORDER that unwinds and writes, and no other, as a slow disk would.
hold_recorder() {
	mkdir -p $HELD/main
	echo threaded >$HELD/main/cgroup.type
	echo "$RECORDER" >$HELD/cgroup.procs
	echo "$RECORDER" >$HELD/main/cgroup.threads
	echo 1 >$HELD/main/cgroup.freeze
}

# Lets it go on, and waits for its end.
release_recorder() {
	echo 0 >$HELD/main/cgroup.freeze
	wait "$RECORDER"
	rmdir $HELD/main $HELD
}

# Records in the background, and returns once sampling has begun. Sets $RECORDER to its PID.
# start_recording NAME ARGUMENT...
start_recording() {
	: >"$1.err"
	# A shell starts background jobs with SIGINT ignored; a terminal's user would not.
	env --default-signal hrsample record -o "$1.data" "${@:2}" >>"$1.out" 2>"$1.err" &
	RECORDER=$!
	await has_begun_or_ended "$1"
	has_line "$1.err" ^Recording || { verdict FAIL "record $*: $(<"$1.err")" && return 1; }
}

has_begun_or_ended() {
	has_line "$1.err" ^Recording || [[ ! -d /proc/$RECORDER ]]
}

# stop_recording [SIGNAL]
stop_recording() {
	kill "-${1:-INT}" "$RECORDER"
	wait "$RECORDER"
}

# record_while_stopped NAME ARGUMENT...: the recorder is stopped for all of the target's work. The
# target reads the FIFO "start" before that work, and writes to the FIFO "end" after it.
record_while_stopped() {
	start_recording "$@"
	kill -STOP "$RECORDER"
	echo >start
	read -r <end
	rm start end
	kill -CONT "$RECORDER"
	wait "$RECORDER"
}

# await COMMAND...: repeats it until it succeeds. The limit is generous, since under icount minutes
# can pass in a guest while it waits for a busy host.
await() {
	local deadline=$((SECONDS + 300))

	until "$@"; do
		((SECONDS < deadline)) || { verdict FAIL "waited in vain for: $*" && return 1; }
		pause 0.02
	done
}

# Forks nothing, unlike sleep(1): a fork is slow under emulation and shows in profiles.
pause() {
	[[ -v never_ready ]] || exec {never_ready}<> <(:)
	read -r -t "$1" -u "$never_ready" || true
}

# has_line FILE REGEX
has_line() {
	local line

	[[ -e $1 ]] || return
	while IFS= read -r line; do
		[[ ! $line =~ $2 ]] || return 0
	done <"$1"
	return 1
}

# await_line FILE REGEX
await_line() {
	await has_line "$@"
}

# reload_module [PARAMETER...]
reload_module() {
	unload_module && insmod "$KO" "$@"
}

unload_module() {
	[[ ! -d /sys/module/hrsampler ]] || { await module_is_unused && rmmod hrsampler; }
}

# io_uring lets go of a dead process's files a little later.
module_is_unused() {
	has_line /sys/module/hrsampler/refcnt '^0$'
}

# Kills all in a cgroup and below it. Linux has a file for that from 5.14 on.
kill_cgroup() {
	if [[ -e $1/cgroup.kill ]]; then echo 1 >"$1/cgroup.kill"; else await none_left_to_kill "$1"; fi
}

none_left_to_kill() {
	local pids

	mapfile -t pids < <(find "$1" -name cgroup.procs -exec cat {} +)
	((${#pids[@]})) || return 0
	kill -KILL "${pids[@]}" 2>/dev/null
	return 1
}

# Runs a command as "tester", a plain user who may use sudo.
as_user() {
	if ! has_line /etc/passwd '^tester:'; then
		echo 'tester:x:4242:4243::/tmp:/bin/sh' >>/etc/passwd
		echo 'tester:x:4243:' >>/etc/group
		# New files, since QEMU may have no right to read the host's.
		rm -f /etc/sudoers /etc/shadow
		printf '%s\n' 'Defaults !fqdn, !use_pty, !pam_acct_mgmt, !pam_session' \
			"Defaults secure_path=\"$PATH\"" 'tester ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers
		echo "127.0.0.1 localhost $HOSTNAME" >/etc/hosts
	fi
	setpriv --reuid 4242 --regid 4243 --clear-groups env HOME=/tmp "$@"
}

# truth NAME KEY: the sum of the values on the lines "KEY VALUE" that the workload printed.
truth() {
	awk -v key="$2" '$1 == key { sum += $2; found = 1 }
		END { if (found) printf "%.15g\n", sum; else print "no " key }' "$1.out"
}

# info NAME JQ-FILTER
info() {
	hrsample info --json -i "$1.data" | jq -r "$2"
}

# counter NAME COUNTER
counter() {
	info "$1" ".account.$2"
}

# folded NAME [REPORT-OPTION...]
folded() {
	hrsample report -i "$1.data" -f folded "${@:2}"
}

# The weight of the stacks that match an extended regular expression. The stack is matched with a
# semicolon after its last frame, so ';main;' finds that frame anywhere.
# weight NAME REGEX [REPORT-OPTION...]
weight() {
	local stacks

	stacks=$(folded "$1" "${@:3}") || { echo "no report" && return; }
	PATTERN=$2 awk '{ weight = $NF; sub(/ [0-9]+$/, ";") } $0 ~ ENVIRON["PATTERN"] { sum += weight }
		END { printf "%.0f\n", sum }' <<<"$stacks"
}

# share NAME REGEX [REPORT-OPTION...]: the same, as a percentage of all.
share() {
	percent "$(weight "$@")" "$(weight "$1" '' "${@:3}")"
}

# percent PART WHOLE
percent() {
	if [[ $2 == 0 ]]; then echo "$1 of nothing"; else calc "100 * $1 / $2"; fi
}

# The percentage of stacks that begin with a thread's outermost frame: the program's entry point,
# the loader's, or clone. Samples inside exec and exit have no user stack, and are left out.
whole_share() {
	local root='^[^;]*;([^;[][^;]*|\[[^t][^;]*);__libc_start_main'

	root+='|^[^;]*;(_start|_dl_start_user|(__GI_)?_*clone3?);'
	percent "$(weight "$1" "$root" --unit samples)" \
		"$(calc "$(weight "$1" '' --unit samples) - $(counter "$1" exec_or_exit)")"
}

# Brings files into the guest's page cache, with their debug information. Under icount, the clock
# runs on while a guest waits for the host, by an amount that depends on the host's load.
warm() {
	local debug_files

	mapfile -t debug_files < <(readelf --notes "$@" 2>/dev/null |
		sed -n 's|.*Build ID: \(..\)\(.*\)|/usr/lib/debug/.build-id/\1/\2.debug|p')
	cat "$@" "${debug_files[@]}" >/dev/null 2>&1 || true
}

# warm_program NAME...: the same for programs and their libraries.
warm_program() {
	local programs libraries

	mapfile -t programs < <(command -v "$@")
	mapfile -t libraries < <(ldd "${programs[@]}" | grep -o '\s/[^ ]*' | tr -d '\t ' | sort -u)
	warm "${programs[@]}" "${libraries[@]}"
}

# expect_time LABEL NAME REGEX WANTED-NS MARGIN [REPORT-OPTION...]: of matching stacks, shown in ms.
expect_time() {
	expect_near "$1, ms" "$(calc "$(weight "$2" "$3" --unit us "${@:6}") / 1e3")" \
		"$(calc "($4) / 1e6")" "$5"
}

# memory_kib PID FIELD, such as VmRSS or VmHWM
memory_kib() {
	awk -v field="$2:" '$1 == field { print $2 }' "/proc/$1/status"
}

# The weights of a report against the time in the account.
# expect_weights_add_up NAME
expect_weights_add_up() {
	expect_time "$1: running weights against the account's CPU time" "$1" '' \
		"$(info "$1" '.account | .cpu_ns - .filtered_ns - .hidden_ns')" 3% --state running
}

# Returns once NUMA balancing has taken away access to all of a process's pages that it will.
# await_balancing PID
await_balancing() {
	local scans

	scans=$(awk '$1 == "mm->numa_scan_seq" { print $3 }' "/proc/$1/sched")
	await has_line "/proc/$1/sched" "^mm->numa_scan_seq +: +($((scans + 3))|$((scans + 4)))\$"
}

# Records a made-up process, whose script is on standard input; see tests/replay/make_stream.c.
# replay NAME cpu|wall HZ CPUS [RECORD-OPTION...]
replay() {
	local script

	script=$(cat)
	REPLAY=<(make_stream "${@:2:3}" <<<"$script") "${REPLAYER:-hrsample-replay}" record -a -o "$1.data" ${REPLAYER:+--workers 3} \
		--mode "$2" -F "$3" "${@:5}" >>"$1.out" 2>"$1.err"
}
