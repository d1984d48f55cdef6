# SPDX-License-Identifier: GPL-2.0-or-later
# calibrate, and --max-overhead. What things cost is the benchmark's to say; these check the sums.

# column NAME HZ NUMBER
column() {
	awk -v hz="$2" -v at="$3" '$1 == hz { print $at + 0 }' "$1.out"
}

test_case on_a_target icount 6.12
on_a_target_guest() {
	warm_program deep_loop
	deep_loop 1000 &
	hrsample calibrate -p $! -d 300ms >run.out
	kill $!
	sleep 1000 &
	expect_error "an idle target" 1 idle hrsample calibrate -p $! -d 100ms
	expect_error "a command" 2 '-p' hrsample calibrate -- true
}
on_a_target_check() {
	local chosen

	expect_near "achieved at 4000 Hz" "$(column run 4000 2)" 4000 2%
	expect_near "time for a 1% function at 1000 Hz, s" "$(column run 1000 4)" 38 2
	chosen=$(sed -n 's/^Use -F \([0-9]*\) .*/\1/p' run.out)
	expect_max "slowdown of the rate that it recommends ($chosen Hz), %" "$(column run "$chosen" 3)" 1
	expect_min "of the next higher one, %" "$(awk -v hz="$chosen" '$1 + 0 > hz { print $3 + 0; exit }' run.out)" 1
}

test_case on_its_own_loop icount 6.1
on_its_own_loop_guest() {
	hrsample calibrate -F 10k -d 200ms >run.out
	expect_not "its loop is gone" grep -qsx hrsample /proc/[0-9]*/comm
}
on_its_own_loop_check() {
	expect_near "achieved" "$(column run 10000 2)" 10000 2%
	expect_match "the recommendation" "$(<run.out)" 'Use -F 10000 -d [45]:'
}

test_case max_overhead icount 6.1 clock_scaling
max_overhead_guest() {
	warm_program split
	record run -F 100000 --max-overhead 1 -- split 5
}
max_overhead_check() {
	expect_max "the module's share of the time, %" "$(percent "$(counter run cost_ns)" "$(counter run cpu_ns)")" 1
	expect_time "the weights" run '' "$(truth run cpu_ns)" 2%
	expect_near "heavy(), %" "$(share run ';heavy;')" 70 2
	expect_match "the account" "$(<run.err)" 'rate lowered'
}
