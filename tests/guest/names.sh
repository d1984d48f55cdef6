# SPDX-License-Identifier: GPL-2.0-or-later
# Names of native code, as recorded. debug_files.sh has what needs no guest.

workloads=$TOP/build/workloads
nested=';main;outer;inlined_middle;inlined_inner;'

# Of the samples under main, the percentage that match.
# share_of_main NAME REGEX [REPORT-OPTION...]
share_of_main() {
	percent "$(weight "$@")" "$(weight "$1" '(;main;|^[^;]*;\[truncated\];)')"
}

# Whole stacks, through the inlined calls, to the leaf.
# expect_nested NAME [LEAF]
expect_nested() {
	expect_min "$1: samples" "$(weight "$1" ';main;')" 150
	expect_min "$1: % with every name" "$(share_of_main "$1" "^[^;]*;[^[].*$nested${2:-leaf};")" 95
}

# Starts a workload that waits for release_workload, and sets $workload to its PID.
hold_workload() {
	rm -f held.out
	mkfifo gate
	"$@" wait <gate >held.out &
	workload=$!
	exec {gate}>gate
	rm gate
	await_line held.out ^ready
}

release_workload() {
	echo >&"$gate"
	exec {gate}>&-
	wait "$workload"
}

# record_held NAME [COMMAND...]: attaches, runs the command, and lets the workload go.
record_held() {
	start_recording "$1" -p "$workload"
	"${@:2}"
	release_workload
	wait "$RECORDER"
}

replace_program() {
	cp "$workloads/names-nested-other" new
	mv new program
}

test_case replaced icount clock_scaling
replaced_guest() {
	local change

	for change in replace_program 'rm program'; do
		cp "$workloads/names-nested-gcc" program
		hold_workload ./program 0.05
		$change
		record_held "${change%[ _]*}-before"

		cp "$workloads/names-nested-gcc" program
		hold_workload ./program 0.05
		# shellcheck disable=SC2086
		record_held "${change%[ _]*}-after" $change
	done
	# On the overlay, and in place: the inode's number stays.
	record rewritten -- sh -c "cp $workloads/names-nested-gcc /opt/p; /opt/p 0.05
		cp $workloads/names-nested-other /opt/p; /opt/p 0.05"
}
replaced_check() {
	local name

	for name in {replace,rm}-{before,after}; do
		expect_nested "$name"
		expect_eq "$name: samples with the new file's name" "$(weight "$name" other_leaf)" 0
	done
	expect_near "rewritten in place: % of the first program" "$(percent \
		"$(weight rewritten "${nested}leaf;")" "$(weight rewritten "$nested")")" 50 5
}

# in_container COMMAND: with its own /opt and /tmp, as PID 1 of its own namespace.
in_container() {
	echo unshare --mount --pid --fork sh -c "'mount -t tmpfs tmp /opt; mount -t tmpfs tmp /tmp; $1'"
}

test_case container icount clock_scaling
container_guest() {
	cp "$workloads/names-nested-other" /opt/program
	cp "$workloads"/names-{nested-gcc,generator} .
	record inside -- sh -c "$(in_container 'cp names-nested-gcc /opt/program; exec /opt/program 0.05')"

	objcopy --only-keep-debug "$workloads/names-nested-static" program.debug
	objcopy --strip-all --add-gnu-debuglink program.debug "$workloads/names-nested-static" stripped
	record linked -- sh -c "$(in_container 'cp stripped program.debug /opt; exec chroot /opt /stripped 0.05')"

	echo '0 ffffffff wrong' >/tmp/perf-1.map
	record jit -- sh -c "$(in_container 'exec ./names-generator 0.3 map')"
}
container_check() {
	expect_nested inside
	expect_eq "samples with the outer file's name" "$(weight inside other_leaf)" 0
	expect_nested linked
	expect_min "samples named by the container's perf map" "$(weight jit ';main;run_second;run;second;')" 100
}

kinds=(gcc gcc4 clang clang4 lld gold nopie static musl 32)

test_case toolchains icount 6.1
toolchains_guest() {
	warm_program names-nested-{static,musl,32}
	# shellcheck disable=SC2016
	record all -- sh -c 'for kind; do cp "$0$kind" "$kind"; "./$kind" 0.05; done' \
		"$workloads/names-nested-" "${kinds[@]}"
}
toolchains_check() {
	local kind step lines=''

	for step in main:main outer:outer middle:inlined_middle inner:inlined_inner 'the leaf:leaf'; do
		lines+=";${step#*:} \\([^;]*nested.c:$(grep -n "line of ${step%:*} " "$TOP/tests/names/nested.c" | cut -d : -f 1)\\)"
	done
	for kind in "${kinds[@]}"; do
		expect_min "$kind: samples, whole and with every name" "$(weight all "^$kind;[^[].*${nested}leaf;")" 150
		expect_min "$kind: % of those in the leaf" "$(percent \
			"$(weight all "^$kind;[^[].*${nested}leaf;")" "$(weight all "^$kind;.*leaf;")")" 99
		expect_min "$kind: samples with the lines of the calls" "$(weight all "^$kind;.*$lines;" --lines)" 150
	done
	expect_eq "--no-inline" "$(weight all ';main;outer;leaf;' --no-inline)" "$(weight all "${nested}leaf;")"
}

test_case stubs icount
stubs_guest() {
	warm_program names-stubs-32
	record plain -F 20000 -- names-stubs 0.1
	record ibt -F 20000 -- names-stubs-ibt 0.1
	record 32 -F 20000 -- names-stubs-32 0.1
}
stubs_check() {
	local name library

	for name in plain ibt 32; do
		library=libexports-$name.so library=${library/-plain/}
		expect_min "$name: samples in the stub" "$(weight "$name" ';main;through_stub;tiny@plt;')" 10
		expect_eq "$name: samples in _init" "$(weight "$name" ';main;.*;_init;')" 0
		expect_min "$name: samples in the vdso" "$(weight "$name" ';main;in_vdso;.*clock_gettime[^;]*;(__vdso_)?clock_gettime(64)?;')" 10
		expect_eq "$name: samples in [unknown]" "$(weight "$name" ';main;.*unknown')" 0
		expect_min "$name: samples without a symbol" "$(weight "$name" ";main;exported;\\[$library\\+0x[0-9a-f]+\\];")" 50
		expect_max "$name: % in the exports beside it" "$(share "$name" ';main;(exported|exported;tiny);$')" 2
	done
	expect_match "the report's end" "$(hrsample report -i plain.data -v | tail)" 'libexports.so.*symbolize'
}

test_case moved icount=3 6.12
moved_guest() {
	local way

	for way in over remap; do
		record "$way" -F 1000 -- names-moved 0.6 "$way"
	done
	hold_workload names-moved 0.6 over
	record_held attached
}
moved_check() {
	local name

	for name in over remap attached; do
		expect_min "$name: % whole and named" "$(share_of_main "$name" '^[^;]*;_start;.*;main;caller;leaf;')" 95
		expect_eq "$name: samples in generated code" "$(weight "$name" 'jit')" 0
	done
}

test_case cuts native
cuts_guest() {
	record wild --capture perf -- wild_stacks wander 0.2
	record deep --capture perf --max-depth 3 -- names-nested-gcc 0.1
}
cuts_check() {
	expect_eq "samples with a reason" "$(info wild '[.cuts[] | select(.reason != "unknown").samples] | add')" \
		"$(counter wild truncated)"
	expect_eq "a frame larger than the copy" "$(info wild '.cuts[] | select(.function == "lost_in_a_huge_frame").reason')" end_of_copy
	expect_eq "past the limit" "$(info deep '.cuts[0].reason')" too_deep
}

# LD_BIND_NOT sends every call through the dynamic linker.
test_case lazy_stubs native
lazy_stubs_guest() {
	local kind

	for kind in lld lld32 mold mold32; do
		LD_BIND_NOT=1 record "$kind" --capture perf -F 10000 -- "names-stubs-$kind" 0.25
	done
}
lazy_stubs_check() {
	local kind

	for kind in lld lld32 mold mold32; do
		expect_min "$kind: samples in stubs" "$(weight "$kind" ';main;through_stub;(tiny)?@plt;')" 1
		expect_eq "$kind: stacks cut in one" "$(weight "$kind" 'truncated.;[^;]*@plt;')" 0
	done
}

test_case threaded_stub native
threaded_stub_guest() {
	record run --capture perf -- threaded_stub 0.1
}
threaded_stub_check() {
	expect_min "% of work() with its callers" "$(percent "$(weight run ';_start;.*;main;stub;work;')" "$(weight run ';work;')")" 100
}

test_case languages icount 6.12
languages_guest() {
	warm_program names-shapes-{gcc,clang}
	record clones -- names-clones 0.05
	record gcc -- names-shapes-gcc 0.1
	record clang -- names-shapes-clang 0.1
}
languages_check() {
	local name function

	expect_eq "pieces in the program" "$(nm "$workloads/names-clones" | grep -cE 'rare.cold|guarded.part.0|narrow.isra.0')" 3
	for function in rare guarded narrow; do
		expect_min "% in $function" "$(share_of_main clones ";main;call_all;$function;")" 15
	done
	for name in gcc clang; do
		for function in 'geometry::Box<int>::fill' 'geometry::Box<std::pair<char, long> >::fill' \
			'geometry::Pen::operator<<' '\(anonymous namespace\)::hidden' \
			'with_lambdas;with_lambdas[^;]*::operator\(\);\(anonymous namespace\)::hidden_inline'; do
			expect_min "$name: % in $function" "$(share_of_main "$name" ";main;$function;")" 5
		done
		expect_eq "$name: distinct lambdas" "$(folded "$name" | grep -oP ';with_lambdas;\Kwith_lambdas[^;]*::operator\(\)' | sort -u | wc -l)" 3
		expect_min "$name: samples under a full name" "$(weight "$name" ';geometry::Box<int>::fill\(int\);' --full-names)" 25
	done
}

test_case symbolize icount 6.1 clock_scaling
symbolize_guest() {
	local kind

	for kind in gcc lld nopie; do
		strip -o "$kind" "$workloads/names-nested-$kind"
		record "$kind" -- "./$kind" 0.05
		rm "$kind"
	done
}
symbolize_check() {
	local kind nameless='\[[a-z]+\+0x[0-9a-f]+\]'

	mkdir debug whole wrong
	objcopy --only-keep-debug "$workloads/names-nested-other" wrong/gcc.debug
	expect_match "the hint" "$(hrsample report -i gcc.data -v)" 'stripped.*symbolize[[:space:]]+--debug-dir'
	expect_match "a wrong file" "$(hrsample symbolize gcc.data --debug-dir wrong -o wrong.data 2>&1)" \
		'refused wrong/gcc.debug for [^ ]*/gcc: its build id is'
	expect_eq "the report after that" "$(folded wrong | md5sum)" "$(folded gcc | md5sum)"

	cp "$workloads/names-nested-gcc" whole/gcc
	hrsample symbolize gcc.data --debug-dir whole -o whole.data
	expect_nested whole
	for kind in gcc lld nopie; do
		expect_eq "$kind: samples in the leaf before" "$(weight "$kind" ';leaf;')" 0
		expect_min "$kind: samples in three functions of its own" \
			"$(weight "$kind" ";$nameless;$nameless;$nameless;")" 150
		objcopy --only-keep-debug "$workloads/names-nested-$kind" "debug/$kind.debug"
		cp "$kind.data" before.data
		hrsample symbolize "$kind.data" --debug-dir debug
		expect_nested "$kind"
		expect_eq "$kind: all samples" "$(weight "$kind" '')" "$(weight before '')"
	done
	hrsample symbolize gcc.data -o again.data
	expect_eq "without the debug file, nothing is lost" "$(folded again --lines | md5sum)" "$(folded gcc --lines | md5sum)"

	head -c -9 gcc.data >cut.data
	expect_error "a cut file in place" 1 'only a part.*-o' hrsample symbolize cut.data
	expect_error "no such file" 1 missing hrsample symbolize missing
	expect_error "no such folder" 2 'debug-dir missing' hrsample symbolize gcc.data --debug-dir missing
	expect_error "unwritable output" 1 'cannot write' hrsample symbolize gcc.data -o missing/out
}

# A FUSE mount whose server never answers.
hang_mount() {
	modprobe fuse
	exec {fuse}<>/dev/fuse
	mount -i -t fuse -o "fd=$fuse,rootmode=40000,user_id=0,group_id=0" hung "$1"
}

test_case obstacles icount 6.12
obstacles_guest() {
	local program=$workloads/names-nested-gcc

	objcopy --only-keep-debug "$program" program.debug
	objcopy --strip-debug --add-gnu-debuglink program.debug "$program" program
	head -c 3000 program.debug >cut.debug
	mv cut.debug program.debug
	record damaged -- ./program 0.05

	rm program.debug
	mkfifo program.debug
	# shellcheck disable=SC2016
	record fifo -- sh -c './program 0.05; mkfifo /tmp/perf-$$.map; exec names-generator 0.03 silent'
	rm program.debug

	mkdir .debug
	hang_mount .debug
	record hung -- ./program 0.05
	exec {fuse}>&-
	umount .debug

	# The program itself is on a mount that stops answering before the recording starts.
	mkdir served source
	cp "$program" source/served
	bindfs -f -o attr_timeout=0,entry_timeout=0 source served &
	local server=$!
	await test -e served/served
	cat served/served >/dev/null
	hold_workload served/served 0.05
	kill -STOP "$server"
	start_recording stopped -a
	echo >&"$gate"
	./program 0.05 >/dev/null
	stop_recording
	kill -CONT "$server"
	wait "$workload"
	umount served
}
obstacles_check() {
	local name

	for name in damaged fifo hung stopped; do
		expect_min "$name: samples named by the symbols" "$(weight "$name" '^program;.*;main;outer;leaf;')" 150
		expect_eq "$name: lost" "$(counter "$name" lost_samples)" 0
	done
	expect_match "damaged: the warning" "$(<damaged.err)" 'program.debug.*(damaged|checksum)'
	expect_min "fifo: samples in generated code" "$(weight fifo ';run;\[jit\];')" 100
	expect_match "hung: the warning" "$(<hung.err)" 'gave up looking for the debug file of [^ ]*program'
	expect_match "stopped: the hint" "$(hrsample report -i stopped.data -v)" 'served.*did not answer'
}

test_case crowded icount 6.1 clock_scaling
crowded_guest() {
	hold_workload names-crowded 0.05
	warm_program hrsample

	local before=$EPOCHREALTIME

	start_recording crowded -p "$workload"
	expect_max "seconds until sampling began" "$(calc "$EPOCHREALTIME - $before")" 1
	expect_max "the recorder's peak so far, MiB" "$(calc "$(memory_kib "$RECORDER" VmHWM) / 1024")" 950
	release_workload
	wait "$RECORDER"
}
crowded_check() {
	expect_min "samples with whole stacks" "$(weight crowded ';_start;.*;main;among_mappings;')" 150
	expect_eq "lost" "$(counter crowded lost_samples)" 0
}

# It boots a guest of its own, since its program is too large to build for every run of the tests.
test_case giant host slow
giant_check() {
	local guest

	"$TOP/tests/names/make-giant" giant
	expect_min "MB of code" "$(size -A giant | awk '$1 == ".text" { print $2 / 1e6 }')" 100
	expect_min "MB of DWARF" "$(size -A giant | awk '/^.debug/ { sum += $2 } END { print sum / 1e6 }')" 1000
	guest="source $TOP/tests/lib/case.sh; run_part $TOP/tests/guest/names.sh record_giant"
	"$TOP/tests/vm/run" -a icount -m 4G -t 3600 -w "$PWD" "export TOP=$TOP; cd $PWD; $guest"
	rm giant
	expect_max "seconds until sampling began" "$(<start)" 1
	expect_max "the recorder's peak, MiB" "$(calc "$(<peak) / 1024")" 950
	expect_min "samples" "$(weight giant '')" 3000
	expect_min "% of stacks that are whole" "$(whole_share giant)" 99
	expect_min "% with inlined calls" "$(share giant ';main;entry[0-9]+;work[0-9]+;step;')" 50
	expect_min "samples past the cap on tables" "$(counter giant copy_no_table)" 3000
	expect_eq "lost" "$(counter giant lost_samples)" 0
}

record_giant() {
	local before

	insmod "$KO" table_mb=1
	warm_program hrsample /usr/bin/time
	# The shared folder has no cache, so its pages would come from the host one at a time.
	cp giant /dev/shm/
	/dev/shm/giant 1000 >giant.out &
	await_line giant.out ^ready
	before=$EPOCHREALTIME
	command time -f %M -o /run/peak hrsample record -F 12k -o /run/giant.data -p "$(truth giant ready)" 2>/run/giant.err &
	RECORDER=$!
	await_line /run/giant.err ^Recording
	calc "$EPOCHREALTIME - $before" >start
	# No longer: so much code overflows QEMU's cache, and a second of it takes minutes.
	pause 1
	# Left running, it would take half of the only CPU while the recorder finishes.
	kill "$(truth giant ready)"
	wait "$RECORDER"
	cp /run/peak /run/giant.{data,err} .
}
