# SPDX-License-Identifier: GPL-2.0-or-later
# JavaScript's frames, in a node that was started without any flag for profilers.
# shellcheck source=tests/runtimes/vm_cases.sh
source "$TOP/tests/runtimes/vm_cases.sh"

# shellcheck source=tests/lib/perf_events.sh
source "$TOP/tests/lib/perf_events.sh"

OTHER_VERSIONS=(18 20 22 24 25 26)
JS=$SCRIPTS/node

use_version() {
	if [[ $1 == debian ]]; then
		use_program /usr/bin/node
	else
		use_program "$(conda_program "nodejs-$1" node)"
	fi
}

by_perf_events halves
by_module halves
others_by_module halves
record_halves() {
	attach run --mode wall -F 1000 -- "${RUN[@]}" "$JS/halves.js" 8
}
check_halves() {
	expect_halves run ''
	expect_min "query goes on into the kernel, us" \
		"$(weight run ';query \(halves.js\);wait \(<built-in>\);.*;do_syscall_64;' --unit us)" 300000
}

declare_case container container debian perf native
by_module container slow
record_container() {
	attach run --mode wall -F 1000 -- contained "${RUN[@]}" "$JS/halves.js" 4
}
check_container() {
	check_halves
}

by_perf_events dump
by_module dump slow
record_dump() {
	dump_workload "${RUN[@]}" "$JS/halves.js" 1
}
check_dump() {
	expect_match "its frames with their lines" "$(tr -d '\n' <dump.txt)" \
		'readSync \(node:fs:[0-9]+\) +cue \([^)]*cue.js:[0-9]+\) +\(top level\) \([^)]*halves.js:[0-9]+\)'
}

by_perf_events nameless
record_nameless() {
	attach run -F 2000 -- "${RUN[@]}" "$JS/wasm.js"
}
check_nameless() {
	expect_min "WebAssembly is a frame of its own, % of its caller" \
		"$(percent "$(weight run ';outer \(wasm.js\);\[jit\];')" "$(weight run ';outer \(wasm.js\);')")" 80
	expect_match "and the report counts it" "$(hrsample report -i run.data -f json | jq -r '.. | .hint? // empty')" WebAssembly
}

by_perf_events workers
record_workers() {
	attach run -F 2000 -- "${RUN[@]}" "$JS/workers.js"
}
check_workers() {
	local number

	for number in 0 1 2 3; do
		expect_min "samples in worker $number's function" "$(weight run ";spin$number \\(" --unit samples)" 20
	done
	expect_eq "under another worker's" \
		"$(folded run | grep -E 'run([0-3]) .*spin[0-3] ' | grep -cvE 'run([0-3]) [^;]*;spin\1 ' || true)" 0
	expect_whole run
}

declare_case unknown_version unknown_version 16 perf native slow
record_unknown_version() {
	by_perf run -F 1000 -- "$PROGRAM" "$JS/brief.js"
}
check_unknown_version() {
	expect_eq "warnings" "$(grep -c 'V8 9\.4 .*native frames only' run.err)" 1
	expect_min "samples in JavaScript" "$(weight run ';\[jit\]' --unit samples)" 100
	expect_whole run
}

by_perf_events shapes
by_module shapes slow
record_shapes() {
	attach mixed -F 2000 -- "${RUN[@]}" "$JS/shapes.js" 1
	attach interpreted -F 2000 -- "${RUN[@]}" --jitless "$JS/shapes.js" 0.5
	attach baseline -F 2000 -- "${RUN[@]}" --max-optimized-bytecode-size=0 --always-sparkplug "$JS/shapes.js" 0.5
}
check_shapes() {
	local name

	for name in mixed interpreted baseline; do
		expect_shapes $name shapes.js 11 's/^(top level):[0-9]*;//'
	done
	expect_min "a built-in function between its caller and its callback" \
		"$(weight mixed ';sort \(shapes.js\);sort \(<built-in>\);small \(shapes.js\);spin ')" 10
}

# Each tier that inlines has its own table of calls.
by_perf_events deoptimised
record_deoptimised() {
	local script=(--allow-natives-syntax "$JS/deoptimised.js")

	attach turbofan -F 1000 -- "${RUN[@]}" "${script[@]}" OptimizeFunctionOnNextCall
	has_maglev || return 0
	attach maglev -F 1000 -- "${RUN[@]}" --maglev "${script[@]}" OptimizeMaglevOnNextCall
}
check_deoptimised() {
	expect_shapes turbofan deoptimised.js 2 's/^(top level)/null/'
	! has_maglev || expect_shapes maglev deoptimised.js 2 's/^(top level)/null/'
}

declare_case early_maglev early_maglev 22.6 perf native slow
record_early_maglev() {
	attach run -F 1000 -- "${RUN[@]}" --allow-natives-syntax "$JS/deoptimised.js" OptimizeMaglevOnNextCall
}
check_early_maglev() {
	expect_min "samples with a mark in place of the inlined calls" \
		"$(weight run ';(bare|checked) [^;]*;\[jit\];spin ' --unit samples)" 100
	expect_eq "without" "$(weight run ';(bare|checked) [^;]*;spin ' --unit samples)" 0
}

has_maglev() {
	[[ $("$PROGRAM" -p 'String(process.config.variables.v8_enable_maglev)') == 1 ]]
}

by_perf_events churn
declare_case churn_by_module churn debian module icount 6.12 slow
record_churn() {
	attach run -F 2000 -- "${RUN[@]}" --expose-gc --stress-compaction --max-semi-space-size=1 "$JS/churn.js"
}
check_churn() {
	expect_churn run 10
	expect_eq "copies dropped" "$(counter run path_dropped)" 0
	expect_min "samples marked as the collector's, under the function that asked for it" \
		"$(weight run ';work \(churn.js\);.*\[garbage collection\];' --unit samples)" 10
}

# The shell's count includes the children that it has waited for.
reads_so_far() {
	awk '$1 == "syscr:" { print $2 }' "/proc/$1/io"
}

# Keeps the recorder stopped while the workload runs, and counts its reads afterwards. attach_late COMMAND...
attach_late() {
	local shell=$BASHPID before

	start_workload run "$@"
	start_recording run --capture "$SOURCE" -p "$target" -F 100
	kill -STOP "$RECORDER"
	echo >&"$cues"
	await has_said_or_ended run 'done' "$target"
	before=$(($(reads_so_far $shell) + $(reads_so_far "$RECORDER")))
	kill -CONT "$RECORDER"
	stop_recording
	echo "reads $(($(reads_so_far $shell) - before))" >>run.out
	echo >&"$cues"
	wait "$target"
}

by_perf_events erased
record_erased() {
	attach_late "${RUN[@]}" --allow-natives-syntax --no-turbo-inlining "$JS/erased.js"
}
check_erased() {
	expect_min "samples in tiny, which Node 18 no longer names" "$(weight run ';tiny |;\[jit\];$' --unit samples)" 10
	expect_eq "that have skipped its caller" "$(weight run ';main [^;]*;(tiny |\[jit\];$)' --unit samples)" 0
}

# If freed code is dear to look for, a recorder that has once fallen behind stays so.
by_perf_events freed
record_freed() {
	attach_late "${RUN[@]}" --expose-gc --sparkplug --always-sparkplug --max-optimized-bytecode-size=0 \
		--no-compilation-cache "$JS/freed.js"
}
check_freed() {
	local samples

	samples=$(weight run ';\[jit\];' --unit samples)
	expect_min "samples in code that was freed" "$samples" 10
	expect_max "reads for each" "$(calc "$(truth run reads) / $samples")" 200
}

by_perf_events brief
declare_case brief_by_module brief debian module icount 6.12 slow
record_brief() {
	record run --capture "$SOURCE" -F 1000 -- "${RUN[@]}" "$JS/brief.js"
}
check_brief() {
	local all

	all=$(weight run '\(brief.js\)|\(node:|;\[jit\]' --unit samples)
	expect_min "samples in JavaScript" "$all" 100
	expect_max "with a frame that has no name, %" "$(percent "$(weight run ';\[jit\]' --unit samples)" "$all")" 10
}

# Both profilers watch the same run. In a stub without a frame, V8's loses the function that called it.
by_perf_events tsc slow
record_tsc() {
	local modules=$TOP/tests/reports/node_modules

	"$TOP/tests/reports/node-tools"
	by_perf run -F 1000 -- "${RUN[@]}" --cpu-prof --cpu-prof-name peer.json "$modules/typescript/lib/_tsc.js" \
		--noEmit --allowJs --typeRoots none --lib es2022,dom "$modules"/eslint/lib/rules/*.js
}
check_tsc() {
	jq -r '(.samples | group_by(.) | map({ key: .[0] | tostring, value: length }) | from_entries) as $count |
		.nodes[] | select(.callFrame.url | endswith("_tsc.js")) |
		"\($count[.id | tostring] // 0) \(.callFrame.functionName)"' peer.json >peer.counts
	folded run --unit samples --native --user-only | grep -vE '\[garbage collection\]|;reallyExit |\(node:fs\)' |
		sed 's/(anonymous at [^)]*)/anonymous/g' | innermost '\(_tsc\.js\)' ^Builtins_ >own.counts
	expect_whole run
	expect_agreement
}

by_perf_events scribble
by_module scribble slow
record_scribble() {
	record_scribbles "${RUN[@]}" "$JS/scribble.js"
}
