# SPDX-License-Identifier: GPL-2.0-or-later
# Java's frames, in a JVM that was started without any flag for profilers.
# shellcheck source=tests/runtimes/vm_cases.sh
source "$TOP/tests/runtimes/vm_cases.sh"
# shellcheck source=tests/lib/causes.sh
source "$TOP/tests/lib/causes.sh"
# shellcheck source=tests/lib/perf_events.sh
source "$TOP/tests/lib/perf_events.sh"

OTHER_VERSIONS=(21 25)

use_version() {
	local java=/usr/bin/java

	[[ $1 == debian ]] || java=$(conda_program "openjdk-$1" java)
	use_program "$java" -cp "$TOP/build/workloads/java"
	export LC_ALL=C.UTF-8
}

by_perf_events halves
by_module halves
others_by_module halves
record_halves() {
	attach run --mode wall -F 1000 -- "${RUN[@]}" Halves 8
}
check_halves() {
	expect_halves run 'Halves\.'
	expect_min "query sleeps, from its thread's whole name into the kernel, %" "$(percent \
		"$(weight run '^http-nio-8080-exécuteur-12;java.lang.Thread.run .*;Halves.query .*;do_syscall_64;.*;\[sleep\];$')" \
		"$(weight run ';Halves.query ' --state sleep,lock,io)")" 99
}

declare_case container container debian perf native
by_module container slow
record_container() {
	attach run --mode wall -F 1000 -- contained "${RUN[@]}" Halves 4
}
check_container() {
	check_halves
}

by_perf_events dump
by_module dump slow
record_dump() {
	dump_workload "${RUN[@]}" Halves 1
}
check_dump() {
	expect_match "the thread, and its frames with their lines" "$(tr -d '\n' <dump.txt)" \
		'exécuteur-12.* Cue.await \(Cue.java:[0-9]+\) +Halves.serve \(Halves.java:[0-9]+\)'
}

# Its frames must be marked, and never skipped by way of an outer frame's bp.
declare_case unknown_version unknown_version 11 perf native slow
record_unknown_version() {
	by_perf run -F 1000 -- "$PROGRAM" "$TOP/tests/names/Spin.java" 1
}
check_unknown_version() {
	expect_eq "warnings" "$(grep -c 'Java 11 .*native frames only' run.err)" 1
	expect_min "samples in Java" "$(weight run ';\[jit\]' --unit samples)" 100
	expect_eq "that are not marked" "$(weight run '^[^;]*;(_|clone).*;\[jit\]')" 0
}

by_perf_events shapes
by_module shapes slow
record_shapes() {
	local shapes=(Shapes 1 "$TOP/build/workloads/libcallout.so")

	attach mixed -F 2000 -- "${RUN[@]}" "${shapes[@]}"
	attach interpreted -F 2000 -- "${RUN[@]}" -Xint "${shapes[@]}"
}
check_shapes() {
	expect_shapes mixed Shapes.java 11
	expect_shapes interpreted Shapes.java 11
	expect_min "C between its caller and its callback" \
		"$(weight mixed ';Shapes.callOut [^;]*;Java_Shapes_callOut;.*Shapes.calledBack [^;]*;Shapes.spin ')" 10
}

COLLECTORS=(G1 Parallel Z)

by_perf_events churn
by_module churn slow
record_churn() {
	local collector

	for collector in "${COLLECTORS[@]}"; do
		attach "$collector" -F 2000 -- "${RUN[@]}" "-XX:+Use${collector}GC" -Xmx64m -Xbatch \
			-XX:ReservedCodeCacheSize=2560k Churn "${CHURNS:-100}"
	done
}
check_churn() {
	local collector

	for collector in "${COLLECTORS[@]}"; do
		expect_churn "$collector" 30
		expect_min "$collector: samples marked as the collector's" \
			"$(weight "$collector" ';\[garbage collection\];' --unit samples)" 10
		expect_eq "$collector: of those, in made code" \
			"$(weight "$collector" ';Made[0-9]+\.leaf [^;]*;\[garbage collection\];')" 0
		expect_min "$collector: samples marked as a compiler's" \
			"$(weight "$collector" '^C[12] Compiler.*;\[compilation\];' --unit samples)" 10
	done
}

by_perf_events locks
by_module locks slow
record_locks() {
	attach monitor --mode wall -F 1000 -- "${RUN[@]}" Locks 1.5 monitor
	attach reentrant --mode wall -F 1000 -- "${RUN[@]}" Locks 1.5 reentrant
}
check_locks() {
	local name

	for name in monitor reentrant; do
		expect_min "$name: the readers wait for a lock, ms" \
			"$(calc "$(weight $name '^reader;.*;Locks.guarded .*;\[lock wait\];$' --unit us) / 1000")" 1000
		expect_min "$name: and that ends in the holder's method, %" \
			"$(caused $name '^reader;.*;Locks.guarded [^;]*;' '.*\[blocked by holder\];.*;Locks.rebuild ')" 75
	done
}

declare_case virtual_21 virtual 21 perf native slow
declare_case virtual_25 virtual 25 perf native slow
others_by_module virtual
record_virtual() {
	attach run -F 2000 -- "${RUN[@]}" Virtual 2
}
check_virtual() {
	expect_min "samples in spin" "$(weight run ';Virtual.spin ' --unit samples)" 200
	expect_min "from the carrier to their caller, %" "$(percent "$(weight run \
		'^ForkJoinPool-1-worker-[0-9]+;.*Continuation.run .*;(Virtual.serve [^;]*|\[frames in the heap\][^;]*);Virtual.pause [^;]*;Virtual.spin ')" \
		"$(weight run ';Virtual.spin ')")" 99
}

# Both profilers watch the same run. JFR takes only samples in Java code, and so does this.
by_perf_events javac slow
record_javac() {
	local sources

	sources=$(conda_program openjdk-21 ../lib/jvm/lib/src.zip)
	[[ -e $sources ]] || skip "$sources is missing; make deps-all gets it"
	unzip -q "$sources" 'java.xml/*' -x '*/module-info.java'
	find java.xml -name '*.java' >files
	# Java 17 lacks these two.
	xargs sed -i 's/HashMap.newHashMap(/new HashMap<>(/; s/Locale.of(/new Locale(/' <files
	attach run -F 1000 -- "${RUN[@]}" Javac 1 -nowarn --patch-module java.xml=java.xml -d classes @files
	rm -r java.xml classes
}
check_javac() {
	local start second

	start=$(info run '.start_realtime_ns / 1e9 | . - (. / 86400 | floor) * 86400')
	TZ=UTC "$(dirname "$(realpath "$PROGRAM")")/jfr" print --events jdk.ExecutionSample --stack-depth 1 peer.jfr |
		awk -v start="$start" '
			/startTime = / { split($3, t, ":"); second = (3600 * t[1] + 60 * t[2] + t[3] - start + 86400) % 86400 }
			/sampledThread = / { is_main = /"main"/ }
			/line:/ && is_main && second < 3600 { sub(/\(.*/, ""); print int(second), $1 }' >peer.seconds
	cut -d ' ' -f 1 peer.seconds | sort -nu | while read -r second; do
		folded run --unit samples --native --user-only --time "$second,$((second + 1))" |
			{ grep -E ';JavaMain;.*\.java\) [0-9]+$' || true; } | innermost '\.java\)' | sed "s/^/$second /"
	done >own.seconds
	cut -d ' ' -f 2- own.seconds >own.counts
	# JFR's rate swings several-fold within a run, so each second gets the weight that it has in ours.
	awk 'FNR == 1 { pass++ }
		pass == 1 { own[$1] += $2; owns += $2 }
		pass == 2 { peer[$1]++; peers++ }
		pass == 3 { print own[$1] / peer[$1] * peers / owns, $2 }' own.seconds peer.seconds peer.seconds >peer.counts
	expect_whole run
	expect_agreement
}

by_perf_events scribble
by_module scribble slow
record_scribble() {
	record_scribbles "${RUN[@]}" -XX:-UsePerfData -Xbatch Scribble
}
