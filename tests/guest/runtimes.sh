# SPDX-License-Identifier: GPL-2.0-or-later
# Names in other languages, and in generated code.

test_case compiled icount 6.12
compiled_guest() {
	local name

	warm "$TOP"/build/workloads/names-{rust,rust-v0,go,go-stripped}
	warm_program names-rust
	for name in rust rust-v0 go go-stripped nim; do
		record "$name" -F 10000 -- "names-$name" 0.25
	done
}
compiled_check() {
	local name function

	for function in 'closures::Counter::count' '<closures::Counter as closures::Shape>::area' \
		'closures::run;closures::main::\{\{closure\}\}' 'closures::run;closures::main::\{\{closure\}\}#2'; do
		expect_min "Rust: samples in $function" "$(weight rust ";_start;.*;closures::main;$function;")" 100
	done
	for function in '<closures::Counter>::count' '<closures::Counter as closures::Shape>::area' \
		'closures::run;closures::main::\{closure#0\}' 'closures::run;closures::main::\{closure#1\}'; do
		expect_min "Rust v0: samples in $function" "$(weight rust-v0 ";_start;.*;closures::main;$function;")" 100
	done
	expect_min "Rust: samples under a full name" "$(weight rust ';closures::Counter::count::h[0-9a-f]+;' --full-names)" 100

	for name in go go-stripped; do
		for function in 'main.\(\*counter\).part' 'main.outer;main.inlined' 'main.sum\[[^;]*\]'; do
			expect_min "$name: samples in $function" "$(weight "$name" "^[^;]*;runtime.goexit;runtime.main;main.main;$function;")" 100
		done
		expect_min "$name: samples with the line of the call" "$(weight "$name" \
			";main.outer \\([^;]*methods.go:$(grep -n 'line of outer' "$TOP/tests/names/methods.go" | cut -d : -f 1)\\);main.inlined " --lines)" 100
	done
	expect_min "go: samples in one instance" "$(weight go ';main.sum\[[^;]*int32[^;]*\];')" 50
	expect_min "Nim: samples under main" "$(weight nim ';_start;.*;main;.*main__procs[^;]*;outer__procs[^;]*;')" 500
}

test_case generated icount
generated_guest() {
	local mode

	for mode in map memfd dump late-dump silent; do
		record "$mode" -- names-generator "$([[ $mode == late-dump ]] && echo 1.2 || echo 0.1)" "$mode"
	done
	# shellcheck disable=SC2016
	record stale -- sh -c 'echo "0 1 old" >/tmp/perf-$$.map; touch -d yesterday /tmp/perf-$$.map; exec names-generator 0.02 silent'
	# shellcheck disable=SC2016
	record foreign -- sh -c 'echo "0 1 planted" >/tmp/perf-$$.map; chown 4242 /tmp/perf-$$.map; exec names-generator 0.02 silent'
	cp "$(command -v names-generator)" node
	# shellcheck disable=SC2016
	record gone -- sh -c 'kill -STOP $PPID; ./node 0.02 silent; kill -CONT $PPID'
}
generated_check() {
	local mode

	for mode in map memfd; do
		expect_min "$mode: samples in the first" "$(weight "$mode" ';_start;.*;main;run_first;run;first with spaces;')" 200
		expect_min "$mode: samples in the second" "$(weight "$mode" ';_start;.*;main;run_second;run;second;')" 200
		expect_eq "$mode: samples without a name" "$(weight "$mode" '\[jit\]|half')" 0
	done
	for mode in dump late-dump; do
		expect_min "$mode: samples in the first" "$(weight "$mode" ';main;.*run_first;run;first;')" 200
		expect_min "$mode: samples in the second" "$(weight "$mode" ';main;.*run_second;run;second;')" 200
		expect_eq "$mode: samples under the other's name" "$(weight "$mode" ';run_first;run;second;|;run_second;run;first;')" 0
	done
	expect_match "the hint for a runtime that ended before it was seen" \
		"$(hrsample report -i gone.data -v)" 'start node with'
	expect_max "dump: % without a name" "$(share dump '\[jit\]')" 1
	expect_match "silent: the hint" "$(hrsample report -i silent.data -v)" 'have its runtime write /tmp/perf-[0-9]+.map'
	expect_match "stale: the hint" "$(hrsample report -i stale.data -v)" 'older than the process'
	expect_match "foreign: the hint" "$(hrsample report -i foreign.data -v)" 'belongs to another user'
}

# A map or a dump names only what could not be read from the process, so no call may get two frames.
# Inlining is off, since neither tells of inlined calls.
node=(node --no-turbo-inlining)
java=(java -XX:+PreserveFramePointer -XX:TieredStopAtLevel=1 -XX:-Inline -XX:+UseSerialGC -Xshare:auto
	-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit)

SPIN=';\(top level\) \(spin.js\);outer \(spin.js\);inner \(spin.js\);'

test_case node tcg 6.12
node_guest() {
	record map -F 1000 -- "${node[@]}" --perf-basic-prof "$TOP/tests/names/spin.js" 2
}
node_check() {
	expect_min "samples in inner, from the root" "$(weight map '^[^;]*;_start;.*node::Start;.*;inner ' --native)" 100
	expect_min "% of those in inner" "$(percent "$(weight map "$SPIN")" "$(weight map ';inner ')")" 98
	expect_eq "with a call twice" "$(weight map ';inner[ ;].*inner[ ;]|;outer[ ;].*outer[ ;]')" 0
}

test_case node_dump tcg 6.1 slow
node_dump_guest() {
	record dump -F 1000 -- "${node[@]}" --perf-prof "$TOP/tests/names/spin.js" 2
	rm jit-*.dump
}
node_dump_check() {
	expect_min "samples in inner" "$(weight dump "$SPIN")" 100
	expect_eq "with a call twice" "$(weight dump ';inner[ ;].*inner[ ;]|;outer[ ;].*outer[ ;]')" 0
}

test_case node_dump_behind_a_backlog tcg 6.1 slow
node_dump_behind_a_backlog_guest() {
	mkfifo go
	(read -r <go && exec "${node[@]}" --perf-prof "$TOP/tests/names/spin.js" 2) &
	local target=$!
	start_recording dump -F 200 -p $target
	pause 2
	hold_recorder
	echo >go
	wait $target
	release_recorder
	rm jit-*.dump
}
node_dump_behind_a_backlog_check() {
	expect_min "samples in inner, of a process that ended before they were read" \
		"$(weight dump ';outer;inner;')" 20
}

test_case java tcg 6.1
java_guest() {
	record java -F 1000 -- "${java[@]}" -cp "$TOP/build/workloads/names-java" Spin 2
}
java_check() {
	local stack='^[^;]*;Spin.main [^;]*;Spin.outer [^;]*;Spin.inner '

	expect_min "samples in inner, from the root" "$(weight java "$stack")" 100
	expect_min "% of those in inner" "$(percent "$(weight java "$stack")" "$(weight java ';Spin.inner ')")" 98
	expect_eq "with a call twice" "$(weight java 'Spin.inner[ ;].*Spin.inner|Spin.outer[ ;].*Spin.outer')" 0
}
