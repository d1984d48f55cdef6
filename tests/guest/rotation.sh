# SPDX-License-Identifier: GPL-2.0-or-later
# One run as many files.

# total REGEX FILE...: the time under matching stacks in all of the files together, in us.
total() {
	hrsample report -f folded --unit us "${@:2}" |
		PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { sum += $NF } END { printf "%.0f\n", sum }'
}

count() {
	echo $#
}

test_case pieces_add_up icount
pieces_add_up_guest() {
	local whole

	warm_program bursts sleep
	mkfifo go
	# Both recorders are there before any of it begins.
	(
		read -r <go
		sleep 7.5 &
		bursts 10000 30000 10
	) >/dev/null &
	local target=$!
	start_recording whole --mode wall -F 2000 -p $target
	whole=$RECORDER
	start_recording run --mode wall -F 2000 --switch-output 2s -p $target
	echo >go
	wait "$RECORDER" "$whole"
}
pieces_add_up_check() {
	local pattern piece

	expect_min "pieces" "$(count run.data.2*Z)" 5
	for pattern in '^bursts;' '^bursts;.*;rest;' '^sleep;'; do
		expect_near "/$pattern/ in the pieces, us" "$(total "$pattern" run.data.2*Z)" "$(total "$pattern" whole.data)" 1%
	done
	expect_near "the wait that spans four of them, us" "$(total '^sleep;.*nanosleep' run.data.2*Z)" 7500000 0.1%
	for piece in run.data.2*Z; do
		cp "$piece" piece.data
		expect_eq "$piece is complete" "$(info piece .complete)" true
		expect_no_match "$piece: frames without a name" "$(folded piece --thread bursts)" ';\[(bursts|unknown|kernel)\]'
	done
	cp "$(printf '%s\n' run.data.2*Z | sed -n 2p)" second.data
	expect_time "that wait's part of the second" second '^sleep;' "$(counter second elapsed_ns)" 0.1%
}

test_case limits icount 6.12
limits_guest() {
	warm_program deep_loop bursts
	record size -F 20000 --switch-output 50K --switch-max-files 2 -- deep_loop 8
	record most -F 20000 --max-size 50K -- deep_loop 6

	bursts 1000 3000 1000 &
	start_recording asked -F 500 --switch-output signal -p $!
	pause 3
	kill -USR2 "$RECORDER"
	pause 3
	kill -KILL "$RECORDER"
	wait "$RECORDER" || true
}
limits_check() {
	local sizes pieces=(asked.data.2*Z)

	expect_match "pieces made" "$(<size.err)" 'Wrote ([3-9]|[1-9][0-9]) files'
	expect_eq "pieces kept" "$(count size.data*)" 2
	mapfile -t sizes < <(stat -c %s size.data*)
	# A second's samples take up to 45 KiB.
	expect_near "size of a full one, KiB" $((sizes[0] / 1024)) 74 25
	expect_near "size under --max-size 50K, KiB" $(($(stat -c %s most.data) / 1024)) 75 25
	expect_eq "that file is complete" "$(info most .complete)" true

	expect_eq "pieces for one signal" ${#pieces[@]} 2
	cp "${pieces[0]}" first.data
	cp "${pieces[1]}" last.data
	expect_eq "the first is complete" "$(info first .complete)" true
	expect_near "the one that was being written at kill -9, s" "$(calc "$(counter last elapsed_ns) / 1e9")" 2.6 0.7
}

test_case on_output icount 6.1 haste
on_output_guest() {
	# shellcheck disable=SC2016 # For the script.
	printf '%s\n' '#!/bin/sh' 'echo "$1|$2" >>calls' 'sleep 3' 'exit 7' >hook
	chmod +x hook
	warm_program bursts sleep sh
	# shellcheck disable=SC2016 # No shell may see it.
	record run -o '$(touch gotcha); a b' -F 10000 --switch-output 1s --on-output "./hook 'first word'" \
		--label site=north -- bursts 1000 3000 3.5
}
on_output_check() {
	local pieces=(*'; a b'.2*Z)

	expect_eq "the command's calls" "$(<calls)" "$(printf 'first word|%s\n' "${pieces[@]}")"
	expect_not "no shell saw the name" test -e gotcha
	expect_match "its failure is logged" "$(<run.err)" 'status 7'
	expect_near "time in the pieces, us" "$(total '' "${pieces[@]}")" "$(calc "$(truth run cpu_ns) / 1e3")" 5%
	expect_match "the label in pprof" "$(hrsample report -f pprof "${pieces[0]}" | gunzip | tr -cd '[:print:]')" 'site.*north'
}

test_case clock_is_set icount 6.12
clock_is_set_guest() {
	local change

	bursts 10000 30000 1000 &
	start_recording run --mode wall -F 199 --switch-output signal -d 9 -p $!
	for change in '+1 hour' '-2 hours'; do
		pause 3
		date --set "$change" >/dev/null
		date +%s >>clock
		kill -USR2 "$RECORDER"
	done
	wait "$RECORDER"
	date --set '+1 hour' >/dev/null
}
clock_is_set_check() {
	local pieces=(run.data.2*Z) clock

	mapfile -t clock <clock
	expect_near "all weights, us" "$(total '' "${pieces[@]}")" 9000000 1%
	cp "${pieces[0]}" behind.data
	cp "${pieces[2]}" ahead.data
	expect_near "start of the piece after +1 h" "$(calc "$(info ahead .start_realtime_ns) / 1e9")" "${clock[0]}" 2
	expect_near "start of the piece after -2 h" "$(calc "$(info behind .start_realtime_ns) / 1e9")" "${clock[1]}" 2
}
