# SPDX-License-Identifier: GPL-2.0-or-later
# Unwinding and naming on several threads.

# Programs come and go in it, so address spaces change between the batches and within them.
save_build() {
	# shellcheck disable=SC2016 # The inner shell expands it.
	SAVE=build.stream "${REPLAYER:-hrsample-replay}" record --capture perf --mode wall -F 2000 \
		-o live.data --workers 3 -- sh -c \
		'for _ in 1 2 3; do gcc -O2 -D_GNU_SOURCE -c "$0" -o /dev/null; done' "$TOP/tests/workloads/holdups.c" \
		>live.out 2>live.err
}

# play NAME OPTION...
play() {
	REPLAY=build.stream "${REPLAYER:-hrsample-replay}" record -a --mode wall -F 2000 -o "$1.data" "${@:2}" >"$1.out" 2>"$1.err"
}

test_case same_result native
same_result_guest() {
	save_build
}
same_result_check() {
	local workers

	expect_min "whole stacks while recording, %" "$(whole_share live)" 95
	for workers in 1 2 5; do
		play $workers --workers $workers
	done
	expect_eq "stacks that were unwound ahead of one worker" "$(truth 1 unwound_ahead)" 0
	for workers in 2 5; do
		expect_min "and of $workers" "$(truth $workers unwound_ahead)" 20
		expect_eq "stacks that differ" "$(diff <(folded 1 --lines) <(folded $workers --lines) | head -n 4)" ''
		expect_eq "the account" "$(info $workers '.account | tojson')" "$(info 1 '.account | tojson')"
	done
	expect_error "--workers 0" 2 'give 1 to 64' hrsample record --workers 0 -a
}

test_case as_the_load_needs native
as_the_load_needs_guest() {
	save_build
}
as_the_load_needs_check() {
	(($(nproc) > 1)) || skip "this machine has one CPU"
	ROUNDS=500 play busy
	expect_min "stacks that were unwound ahead of a recorder that is behind" "$(truth busy unwound_ahead)" 1
	ROUNDS=500 REPLAY=build.stream taskset -c "$(awk '{ print $39 }' /proc/self/stat)" \
		hrsample-replay record -a --mode wall -F 2000 -o alone.data >alone.out 2>alone.err
	expect_eq "and of one that has a single CPU" "$(truth alone unwound_ahead)" 0
}
