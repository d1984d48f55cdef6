# SPDX-License-Identifier: GPL-2.0-or-later
# diff and annotate on real recordings.

# shellcheck source=tests/reports/cases.sh
source "$TOP/tests/reports/cases.sh"

test_case runs icount 6.1 clock_scaling
runs_guest() {
	local rounds=100

	# The work is a count of instructions, so a faster CPU needs more of it for as many samples.
	[[ $MACHINE != icount=-3 ]] || rounds=800
	warm_program stages
	record warm -- stages 1 1 1 1
	record base -F 10000 -- stages "$rounds" 5 3 2
	record again -F 4000 -- stages "$rounds" 5 3 2
	record one -F 10000 -- stages "$rounds" 5 3.6 2
	record all -F 10000 -- stages "$rounds" 10 6 4
}
runs_check() {
	expect_eq "two runs of one program" "$(flagged base again --no-inline)" ""
	expect_match "one function 20% slower" "$(flagged base one --no-inline)" '^(total )?render$'
	expect_match "all twice as slow" "$(flagged base all --no-inline)" '^total '
	expect_eq "whose shares are the same" "$(flagged base all --no-inline --normalize)" ""
	expect "--fail-above passes the same program" hrsample diff base.data again.data --fail-above 0
	expect_error "and fails the slower one" 3 'grew by' hrsample diff base.data one.data --fail-above 1
}

# total_of REGEX: the total share on the lines of annotate.out that match.
total_of() {
	grep -E "$1" annotate.out | cut -c 9-14 | awk '{ sum += $1 } END { print sum + 0 }'
}

test_case annotate icount 6.1
annotate_guest() {
	warm_program stages
	record run -F 10000 -- stages 100 10 1 1
}
annotate_check() {
	hrsample annotate decode run.data >annotate.out
	expect_near "the longer line, %" "$(total_of 'the longer line')" 75 2
	expect_near "the shorter line, %" "$(total_of 'the shorter line')" 25 2
	# A sum of 128 shares, each rounded to a tenth.
	expect_near "its instructions, %" "$(total_of '^.{16} +[0-9a-f]+  [a-z]+ .*stages.c:7$')" 75 3
	hrsample annotate main run.data >annotate.out
	expect_near "a call, %" "$(total_of 'callq +decode ')" 83.3 2
	expect_eq "its address is objdump's" "$(awk '/callq +decode / { print $2 }' annotate.out)" \
		"$(objdump -d "$(command -v stages)" | awk '/call.*<decode>/ { print $1 }' | tr -d :)"

	hrsample annotate decode run.data --binary "$(command -v split)" --source-dir . >annotate.out
	expect_match "another file is refused" "$(tr -s '\n ' ' ' <annotate.out)" 'is not the file that was recorded'
	expect_no_match "and none of its code is shown" "$(<annotate.out)" 'nop'
	expect_near "lines without their source, %" "$(total_of '^.{16} +7$')" 75 2
}
