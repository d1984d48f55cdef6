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

test_case segments_add_up host
segments_add_up_check() {
	local pattern segment script='thread bursts 1
		run 10 run;work
		sleep 20 run;rest
		repeat 10
		thread sleep 1
		sleep 7500 run;rest'

	replay whole wall 2000 2 <<<"$script"
	replay run wall 2000 2 --switch-output 2s <<<"$script"
	expect_min "segments" "$(count run.data.2*Z)" 5
	for pattern in '^bursts;' '^bursts;.*;rest;' '^sleep;'; do
		expect_near "/$pattern/ in the segments, us" "$(total "$pattern" run.data.2*Z)" "$(total "$pattern" whole.data)" 1%
	done
	expect_near "the wait that spans four of them, us" "$(total '^sleep;.*;rest;' run.data.2*Z)" 7500000 0.1%
	for segment in run.data.2*Z; do
		cp "$segment" segment.data
		expect_eq "$segment is complete" "$(info segment .complete)" true
		expect_no_match "$segment: frames without a name" "$(folded segment --thread bursts)" ';\[(libreplayed|unknown|kernel)'
	done
	cp "$(printf '%s\n' run.data.2*Z | sed -n 2p)" second.data
	expect_time "that wait's part of the second" second '^sleep;' "$(counter second elapsed_ns)" 0.1%
}

test_case limits host
limits_check() {
	local sizes segments

	replay size cpu 20000 1 --switch-output 50K --switch-max-files 2 <<<$'thread loop 1\n run 8000 run;work'
	replay most cpu 20000 1 --max-size 50K <<<$'thread loop 1\n run 6000 run;work'
	expect_not "the recorder survives kill -9" replay asked cpu 500 1 --switch-output signal <<-'END'
		thread bursts 1
		run 1 run;work
		sleep 2 run;rest
		repeat 100
		signal 12 3
		signal 9 6
	END
	segments=(asked.data.2*Z)

	expect_match "segments made" "$(<size.err)" 'Wrote ([3-9]|[1-9][0-9]) files'
	expect_eq "segments kept" "$(count size.data*)" 2
	mapfile -t sizes < <(stat -c %s size.data*)
	# A second's samples take up to 45 KiB.
	expect_near "size of a full one, KiB" $((sizes[0] / 1024)) 74 25
	expect_near "size under --max-size 50K, KiB" $(($(stat -c %s most.data) / 1024)) 75 25
	expect_eq "that file is complete" "$(info most .complete)" true

	expect_eq "segments for one signal" ${#segments[@]} 2
	cp "${segments[0]}" first.data
	cp "${segments[1]}" last.data
	expect_eq "the first is complete" "$(info first .complete)" true
	expect_near "the one that was being written at kill -9, s" "$(calc "$(counter last elapsed_ns) / 1e9")" 2.6 0.7
}

test_case on_output icount 6.1 clock_scaling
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
	local segments=(*'; a b'.2*Z)

	expect_eq "the command's calls" "$(<calls)" "$(printf 'first word|%s\n' "${segments[@]}")"
	expect_not "no shell saw the name" test -e gotcha
	expect_match "its failure is logged" "$(<run.err)" 'status 7'
	expect_near "time in the segments, us" "$(total '' "${segments[@]}")" "$(calc "$(truth run cpu_ns) / 1e3")" 5%
	expect_match "the label in pprof" "$(hrsample report -f pprof "${segments[0]}" | gunzip | tr -cd '[:print:]')" 'site.*north'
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
	local segments=(run.data.2*Z) clock

	mapfile -t clock <clock
	expect_near "all weights, us" "$(total '' "${segments[@]}")" 9000000 1%
	cp "${segments[0]}" behind.data
	cp "${segments[2]}" ahead.data
	expect_near "start of the segment after +1 h" "$(calc "$(info ahead .start_realtime_ns) / 1e9")" "${clock[0]}" 2
	expect_near "start of the segment after -2 h" "$(calc "$(info behind .start_realtime_ns) / 1e9")" "${clock[1]}" 2
}

# The recorder is behind: nine samples in ten are lost, and most batches do not end at a horizon.
test_case overload host
overload_check() {
	local file count=0

	replay run cpu 50000 4 --switch-output 1s <<<$'thread busy 4\n run 6000 run;work\n lose 1 6'
	for file in run.data.2*Z; do
		cp "$file" segment.data
		(($(counter segment cpu_ns) == 0)) || expect_weights_add_up segment
		(($(counter segment lost_samples) == 0)) || count=$((count + 1))
	done
	expect_eq "segments with losses" $count 5
	expect_near "lost time, us" "$(total '\[lost\]' run.data.2*Z)" 18000000 0.1%
	expect_near "all time, us" "$(total '' run.data.2*Z)" 24000000 0.1%
}
