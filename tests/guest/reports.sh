# SPDX-License-Identifier: GPL-2.0-or-later
# report, info and diff on recordings whose profile is known exactly.

# shellcheck source=tests/reports/cases.sh
source "$TOP/tests/reports/cases.sh"

FORMATS=(text tree json folded svg html speedscope pprof firefox perf-script)

test_case tables host
tables_check() {
	local text

	composed server
	text=$(COLUMNS='' hrsample report server.data --stdio -v)
	expect_match "the account" "$text" '10,000 samples in 10.00 s of CPU time: 1000 Hz of 1000 asked; 0 lost; 99.0%'
	expect_match "self, total and binomial errors" "$text" '14.0% +0.7 +44.0% +1.0 +1.40 s  parse +server'
	expect_match "recursion counts once" "$text" '15.0% +0.7 +15.0% +0.7 +1.50 s  walk'
	expect_match "it ends with what lacked names" "$text" '10.0% +10.0%  /opt/a b/lib.*install libfoo-dbgsym$'
	expect_no_match "no caution" "$text" $'\n! '
	expect_eq "json is the same table" "$(hrsample report server.data -f json |
		jq -r '.rows[] | "\(.self.percent) \(.total.percent) \(.name)"' |
		perl -pe 's/^(\S+) (\S+)/sprintf "%.1f %.1f", $1, $2/e' | LC_ALL=C sort)" "$(text_shares server)"
	expect_match "by module" "$(text_shares server --sort module)" '0.0 40.0 libc.so.6'
	expect_match "by thread" "$(text_shares server --sort thread)" '36.0 36.0 worker'
	expect_match "by line" "$(text_shares server --sort line)" '0.0 30.0 parse \(parse.c:5\)'
	expect_match "--no-inline" "$(text_shares server --no-inline)" '44.0 44.0 parse'
	expect_match "tree" "$(hrsample report server.data -f tree)" \
		$'40.0% +1.0 +10.0%  \\| \\|-parse\n +30.0% +0.9 +30.0%  \\| \\| next_token'
	expect_match "inverted tree" "$(hrsample report server.data -f tree --inverted)" \
		$'26.0%[^\n]*-compress\n +25.0%[^\n]*-work'
	expect_match "--annotate" "$(folded server --annotate)" ';write;ksys_write_\[k\];tcp_sendmsg_\[k\] 500'
	expect_eq "--unit us" "$(weight server ';walk;' --unit us)" 1500000
	expect_match "info" "$(hrsample info server.data)" 'Paths +100.0% +10,000  walked'

	compose few.data cpu 1000 <<<'100|t|running|30|main|k:_raw_spin_unlock_irqrestore'
	text=$(COLUMNS=500 hrsample report few.data -v)
	expect_match "few samples" "$text" 'Too few samples to trust \(30\): a share may be off by 18'
	expect_match "a pile-up" "$text" 'turns interrupts back on, most in _raw_spin_unlock_irqrestore'
}

test_case filters host
filters_check() {
	local row

	composed server
	for row in '400 --pid 200' '4000 --tid 101,201' '3600 --thread w*r' '6000 --cpu 0' \
		'2100 --time 3,4.5' '1000 --time 5,' '2100 --time 03:10:03Z,2026-03-01T04:10:04.5+01:00' \
		'4400 --focus ^parse$' '5600 --ignore pars' '100 --focus [truncated]' '500 --kernel-only'; do
		read -r -a row <<<"$row"
		expect_eq "${row[*]:1}" "$(weight server '' "${row[@]:1}")" "${row[0]}"
	done
	expect_eq "a local time of day" "$(TZ=UTC+5 weight server '' --time 22:10:05,)" 1000
	expect_eq "--user-only" "$(weight server ';write;$' --user-only)" 500
}

test_case many_recordings host
many_recordings_check() {
	local script=$TOP/tests/reports/server.script piece

	compose first.data cpu 1000 web-1 0 <"$script"
	compose second.data cpu 1000 web-1 6 <"$script"
	compose overlap.data cpu 1000 web-1 4 <"$script"
	compose fast.data cpu 2000 web-2 0 zone=eu=1 <"$script"
	composed waits wall
	expect_eq "two hosts at two rates, us" "$(weight first '' fast.data --unit us)" 15000000
	expect_eq "two builds merge by name" "$(text_shares first fast.data)" "$(text_shares first)"
	expect_eq "their threads stay apart" "$(hrsample report first.data fast.data -f json | jq '.threads | length')" 6
	expect_match "the rate asked is their mean" "$(hrsample report first.data fast.data)" '1333 Hz of 1333 asked'
	expect_eq "a time of day across two pieces" "$(weight second '' first.data --time 03:10:05Z,03:10:07Z)" 3400
	expect_eq "labels" "$(info fast '.labels[0]')" zone=eu=1
	expect_error "one file twice" 1 'the same recording' hrsample report first.data first.data
	expect_error "an overlap" 1 'the same 2.00 s of one target' hrsample report first.data overlap.data
	expect_error "two modes" 1 'cpu mode and waits.data in wall' hrsample report first.data waits.data
	expect_eq "diff of one against three" "$(hrsample diff first.data --vs first.data second.data fast.data -f json |
		jq -c '[.scale, .total.change_ns]')" '[0.4,0]'

	for piece in {1..100}; do
		compose "piece-$piece.data" cpu 1000 web-1 "$piece" <<<'100|t|running|10|main'
	done
	expect_eq "more pieces than descriptors" "$(ulimit -Sn 32 && hrsample report piece-*.data -f folded)" 't;main 1000'
}

test_case waits host
waits_check() {
	local text

	composed waits wall
	printf '%s|pool|lock|4000|c:start_thread|take_job\n' {1000..1999} |
		cat "$TOP/tests/reports/waits.script" - | compose pool.data wall 1000
	text=$(COLUMNS='' hrsample report pool.data -v)
	expect_match "the thread that worked leads" "$text" $'Thread\n +1.20 s +190.0 ms +2.61 s +100 +101  request\n[^\n]*1,003 idle'
	expect_match "its wait, at its own share" "$text" '50.0% +2.00 s  \[io wait\] +fsync < save < handle'
	expect_match "the idle are still shown" "$text" '1,000 +4000.00 s  \[lock wait\] pool: take_job'
	expect_match "--idle" "$(text_shares waits --idle)" '0.0 25.0 handle'
	expect_match "--wakers" "$(hrsample report waits.data --wakers)" $'15.0% +600.0 ms  \\[woken by main\\]:\n[^\n]*pthread_cond_wait < lookup'
	expect_eq "--state" "$(weight waits '' --state io,runnable)" 6190000
	expect_eq "--state as a label" "$(weight waits '' --state 'lock wait')" 8600000
	expect_eq "--min-wait" "$(weight waits '' --tid 101 --state waiting --min-wait 500ms)" 2600000
	expect_eq "--time takes a wait's part" "$(weight waits ';save;.*;\[io wait\];$' --time 0.5,1.25)" 250000
	expect_eq "garbage collection" "$(weight waits ';render;\[garbage collection\];$')" 200000
	expect_eq "--ignore-gc" "$(weight waits 'garbage' --ignore-gc)" 0
	expect_match "interpreted frames" "$(folded waits)" ';handle;Page.get \(views.py\);escape \(views.py\);memcpy '
	expect_match "--native" "$(folded waits --native --lines)" ';handle;\[lib[^;]*;Page.get \(views.py:12\);\[lib'

	grep '|pool|' "$TOP/tests/reports/waits.script" | compose hung.data wall 1000
	expect_match "where all threads hang, none is set aside" "$(text_shares hung)" '0.0 100.0 take_job'
}

test_case hostile_names host
hostile_names_check() {
	local format

	composed hostile
	hrsample info hostile.data >info.out
	hrsample report hostile.data -v >verbose.out
	hrsample diff hostile.data hostile.data >diff.out
	hrsample annotate '(anonymous namespace)::operator<<' hostile.data >annotate.out
	for format in "${FORMATS[@]}"; do
		[[ $format == pprof ]] || hrsample report hostile.data --lines -f "$format" >"$format.out"
	done
	expect "all output is UTF-8" iconv -f utf8 -t utf8 -o /dev/null ./*.out
	expect_eq "files with control characters" \
		"$(LC_ALL=C grep -lP '[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]|\xe2\x80\xae' ./*.out)" ""
	expect_eq "folded: stacks of three frames" "$(grep -cE '^[^;]+;main;[^;]*[^ 0-9;][0-9]* [0-9]+$' folded.out)" 11
	expect_eq "folded: lines" "$(wc -l <folded.out)" 11
	expect_eq "json" "$(jq -r '.rows[] | select(.self.samples == 20).name' json.out)" 'new\nline'
	expect_eq "info --json" "$(info hostile '.threads[0].name')" 'a;b\n"</script> 1'
}

test_case terminal host
terminal_check() {
	local width command

	composed hostile
	composed waits wall
	for width in 60 80 120; do
		for command in 'report hostile.data' 'report hostile.data -v' 'report waits.data --wakers' 'report hostile.data -f tree' \
			'info waits.data' 'diff hostile.data hostile.data'; do
			in_terminal $width "NO_COLOR=1 hrsample $command"
		done >$width.out
		expect_max "the widest line in $width columns" "$(widest_line <$width.out)" $width
	done
	expect_no_match "NO_COLOR" "$(<80.out)" $'\e'
	expect_match "colour" "$(in_terminal 80 'hrsample report waits.data -v' | cat -v)" '\^\[\[36m\[io wait\]'
	expect_match "the pager" "$(PAGER_OF_TEST='sed s/^/paged:/' in_terminal 80 'hrsample info waits.data')" '^paged:File'
	expect_match "a binary format" "$(in_terminal 200 'hrsample report waits.data -f pprof; echo "status $?"')" \
		$'binary.*-o\nstatus 1'
	expect_match "progress after a second" \
		"$(in_terminal 80 '{ head -c 400 waits.data; sleep 3; tail -c +401 waits.data; } | hrsample report - -o out.txt' |
			cat -v)" 'Reading \([0-9]+ s\)'

	compose long.data cpu 1000 <<<'100|t|running|100000|main'
	hrsample report long.data -f perf-script 2>complaints | head -n 1
	expect_eq "a closed pipe ends quietly" "$(<complaints)" ""
}

test_case mistakes host
mistakes_check() {
	local report=(hrsample report server.data)

	composed server
	composed waits wall
	expect_error "command" 2 'did you mean report' hrsample reprot
	expect_error "option" 2 'did you mean --focus' "${report[@]}" --focs x
	expect_error "format" 2 "'flame'; choose text, tree, .* or json" "${report[@]}" -f flame
	expect_error "regex" 2 "'a\(' is not a regular expression" "${report[@]}" --focus 'a('
	expect_error "state" 2 'choose running' "${report[@]}" --state busy
	expect_error "time" 2 'FROM,TO' "${report[@]}" --time 4,2
	expect_error "--focus" 1 'did you mean compress' "${report[@]}" --focus compres5
	expect_error "--thread" 1 'did you mean worker' "${report[@]}" --thread wroker
	expect_error "--pid" 1 'has 100, 200' "${report[@]}" --pid 7
	expect_error "--state" 1 'record with --mode wall' "${report[@]}" --state io
	expect_error "--time" 1 'lasts 6.00 s' "${report[@]}" --time 7,8
	expect_error "filters together" 1 'together' "${report[@]}" --pid 200 --thread worker
	expect_error "function" 1 'did you mean next_token' hrsample annotate next_tokn server.data
	expect_error "modes" 1 'cpu mode and waits.data in wall mode' hrsample diff server.data waits.data
	expect_error "no file" 1 'hrsample.data: No such file' hrsample report

	head -c -20 server.data >cut.data
	expect_error "a cut file" 0 'cut short' hrsample report cut.data
	expect_eq "its good part" "$(weight cut '')" 10000
}

limited() (
	ulimit -f 1
	"$@"
)

test_case output host
output_check() {
	local format

	composed server
	mkdir out
	cp server.data out/copy.data
	ln -s copy.data out/link.svg
	echo earlier >out/old.html
	expect_error "-o names the input" 1 'is a recording' hrsample report out/copy.data -o out/copy.data
	expect_error "or a link to it" 1 'is a recording' hrsample diff server.data server.data -o out/link.svg
	expect "which is unharmed" cmp server.data out/copy.data
	expect_error "no room" 1 'cannot write out/old.html.*make room' limited hrsample report server.data -o out/old.html
	expect_error "a failed filter" 1 'matches no' hrsample report server.data --pid 7 -o out/new.txt
	expect_eq "the earlier output" "$(<out/old.html)" earlier
	expect_eq "files" "$(find out -mindepth 1 | wc -l)" 3
	for format in "${FORMATS[@]}"; do
		expect_error "$format to a full disk" 1 'No space left' hrsample report server.data -f "$format" -o /dev/full
	done
}

test_case diff host
diff_check() {
	composed server
	changed noise 's/\|3000\|/|3060|/; s/\|1500\|/|1440|/'
	changed slower 's/\|2500\|/|3000|/'
	changed longer 'p'
	changed coarse 's/00\|(main|c:|comp)/|\1/' 10
	expect_eq "noise" "$(flagged server noise --per run)" ""
	expect_eq "another rate" "$(flagged server coarse --per run)$(flagged coarse server --per run)" ""
	expect_eq "a longer window" "$(flagged server longer)" ""
	expect_match "a longer run" "$(flagged server longer --per run)" '^total '
	expect_eq "its shares" "$(flagged server longer --normalize)" ""
	expect_match "one function" "$(flagged server slower)" '^(total )?compress$'
	expect_match "in the table" "$(hrsample diff server.data slower.data)" $'2.60 s +3.10 s +\\+500.0 ms [^~\n]*compress\n.* 0~ '
	expect_error "--fail-above 2" 3 'compress grew by 2.6%' hrsample diff server.data slower.data --fail-above 2
	expect "--fail-above 3" hrsample diff server.data slower.data --fail-above 3
	expect "what got faster" hrsample diff slower.data server.data --fail-above 0
}

# A real recording of redis-server in wall mode, made by the first release. Never replace it.
test_case nameless host
nameless_check() {
	local script=$'100|t|running|30|main|?4a0|?b10\n100|t|running|10|main|?4a0|?04a0\n100|t|running|5|main|?'
	local rows='[.rows[].name | select(test("foo")) | sub(".*\\.so"; "")] | sort | join(" ")'

	compose first.data cpu 1000 web-1 0 <<<"$script"
	compose again.data cpu 1000 web-1 9 <<<"$script"
	compose rebuilt.data cpu 1000 web-2 0 <<<"$script"
	expect_eq "in one function, called by another" "$(weight first ';main;[^;]*so\+0x4a0\];[^;]*so\+0xb10\];$')" 30
	expect_eq "without a start" "$(weight first ';main;[^;]*so\];$')" 5
	expect_match "the file still lacks names" "$(hrsample report first.data -v)" '100.0%.*foo.*install libfoo-dbgsym'
	expect_eq "diff of one build" "$(hrsample diff first.data again.data -f json | jq -r "$rows")" '+0x4a0] +0xb10] ]'
	expect_eq "diff of two builds" "$(hrsample diff first.data rebuilt.data -f json | jq -r "$rows")" ']'
}

test_case cuts host
cuts_check() {
	compose cut.data cpu 1000 <<-'END'
		100|t|running|40|main|work
		100|t|running,truncated=1|10|c:spin+inlined|leaf
		100|t|running,truncated=1|15|c:spin+inlined
		100|t|running,truncated=6|5|c:spin+inlined
		100|t|running,truncated=10|30|main|k:thunk|k:handler
	END
	expect_eq "heaviest first" "$(info cut '[.cuts[] | "\(.function) \(.reason) \(.samples)"] | join(", ")')" \
		'thunk kernel 30, spin no_rule 25, spin end_of_copy 5'
	expect_match "as text" "$(hrsample info cut.data)" \
		'Cut at +30.0% +30  thunk in .*25.0% +25  spin in libc.so.6: no unwind rule'
}

test_case version_1 host
version_1_check() {
	local stack='^redis-server;_start;.*;flushAppendOnlyFile;fdatasync \(fdatasync.c:28\);.*;jbd2_log_wait_commit;.*;\[io wait\];$'

	cp "$TOP/tests/reports/version-1.data" old.data
	expect_eq "the header" "$(info old '[.complete, .format_version, .mode, .asked_hz, .target] | join(" ")')" \
		"true 1 wall 2000 PID 184 (redis-server, 5 threads)"
	expect_eq "the account" "$(info old '.account | [.running_samples, .wait_ns, .copy_no_table] | join(" ")')" \
		"449 4778000000 190"
	expect_eq "samples" "$(info old '[.threads[].samples] | add')" 1016
	expect_eq "their time, us" "$(weight old '')" 5002500
	expect_eq "a stack with its lines" "$(weight old "$stack" --lines)" 91000
	expect_eq "wakers" "$(weight old 'woken by an interrupt' --wakers --tid 184)" 499500
}
