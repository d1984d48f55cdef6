# SPDX-License-Identifier: GPL-2.0-or-later
# The pipeline, fed by the replay source, and the fast paths that must not fall out of use.
# shellcheck source=tests/runtimes/cases.sh
source "$TOP/tests/runtimes/cases.sh"

test_case many_cpus host
many_cpus_check() {
	replay run wall 1000 1024 <<-'END'
		thread worker 1024
		run 70 run;work
		sleep 30 run;rest
		repeat 0.5
	END
	expect_eq "CPUs" "$(info run .nr_cpus)" 1024
	expect_eq "threads" "$(info run '.threads | length')" 1024
	expect_time "work()" run ';run;work;$' '1024 * 350e6' 0.1% --idle
	expect_time "rest()" run ';run;rest;\[sleep\];$' '1024 * 150e6' 0.1% --idle
	expect_time "the last CPU" run '' 500e6 0.1% --cpu 1023
	expect_weights_add_up run
}

test_case thread_filter host
thread_filter_check() {
	replay run cpu 1000 2 --thread 'b*' <<<$'thread alpha 1\n run 300 run;rest\n thread beta 1\n run 700 run;work'
	expect_eq "what is kept" "$(folded run)" 'beta;_start;__libc_start_main;run;work 700'
	expect_eq "and what is left out, ns" "$(counter run filtered_ns)" 300000000
}

# A stream from the module gives the same profile on the host, where its copies are unwound again.
# Only stacks in spin() are compared, since the host lacks the guest's vdso.
test_case saved_streams icount 6.12 clock_scaling
saved_streams_guest() {
	warm_program hrsample-replay /usr/bin/python3
	SAVE=native.stream hrsample-replay record -o native.data --mode wall --unwind copy -F 1000 \
		-- hard_stacks signal_handler 0.3 >native.out 2>native.err
	SAVE=python.stream hrsample-replay record -o python.data -F 2000 -- /usr/bin/python3 -S -c \
		$'def spin():\n    for _ in range(15_000_000): pass\nspin()' >python.out 2>python.err
}
saved_streams_check() {
	local name

	REPLAY=native.stream hrsample-replay record -a -o native-again.data --mode wall --unwind copy -F 1000 >native-again.out
	REPLAY=python.stream hrsample-replay record -a -o python-again.data -F 2000 >python-again.out
	for name in native python; do
		expect_eq "$name: stacks that differ" "$(diff <(folded $name --user-only --focus '^spin( |$)' --state running) \
			<(folded $name-again --user-only --focus '^spin( |$)' --state running) | head -n 4)" ''
	done
	expect_min "samples in the handler" "$(weight native-again ';handler;bottom;(.*;)?spin;' --unit samples)" 100
	expect_min "samples in spin()" "$(weight python-again ';spin ')" 500
	expect_max "of which the merge cache had no answer for, %" \
		"$(percent "$(truth python-again merges)" "$(counter python-again running_samples)")" 50
	expect_min "though it does merge" "$(truth python-again merges)" 1
}

# The kernel's unwinder is asked once for each frame that the module's own cache does not cover.
test_case fast_paths icount 6.12 only=5.10 only=6.1 only=6.12 only=6.12-rt only=newest
fast_paths_guest() {
	local tracing=/sys/kernel/tracing

	mountpoint -q $tracing || mount -t tracefs tracefs $tracing
	echo 'p:step unwind_next_frame' >$tracing/kprobe_events
	echo 1 >$tracing/events/kprobes/step/enable
	record run --mode offcpu -F 1000 -- bursts 10 1000 1
	awk '{ print "steps", $2 }' $tracing/kprobe_profile >>run.out
	echo 0 >$tracing/events/kprobes/step/enable
	: >$tracing/kprobe_events
}
fast_paths_check() {
	local frames

	frames=$(folded run --kernel-only --no-inline --unit samples | awk -F '[; ]' '{ sum += (NF - 3) * $NF } END { print sum }')
	expect_min "kernel frames" "$frames" 5000
	expect_min "the kernel's unwinder is seen" "$(truth run steps)" 1
	expect_max "its steps for each 100 frames" "$(percent "$(truth run steps)" "$frames")" 50
	expect_min "user stacks by the walk, %" "$(percent "$(counter run path_walk)" "$(counter run complete)")" 50
}
