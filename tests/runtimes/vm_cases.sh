# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of Java and of JavaScript share. The file that uses this defines use_version, which
# sets $RUN. A test is a pair of functions, record_NAME and check_NAME.
# shellcheck source=tests/runtimes/cases.sh
source "$TOP/tests/runtimes/cases.sh"

# Each case sets it.
SOURCE=

warm_for_module() {
	[[ $SOURCE != module ]] || warm_program "$PROGRAM" hrsample
}

# declare_case CASE NAME VERSION SOURCE MACHINE [WORD...]
declare_case() {
	test_case "$1" "${@:5}"
	eval "$1_guest() { SOURCE=$4; use_version $3; warm_for_module; record_$2; }"
	eval "$1_check() { SOURCE=$4; use_version $3; check_$2; }"
}

# With perf events, since a virtual machine is slow under emulation. It is slow but for the machine's
# own version. by_perf_events NAME [WORD...]
by_perf_events() {
	local version

	declare_case "$1" "$1" debian perf native "${@:2}"
	for version in "${OTHER_VERSIONS[@]}"; do
		declare_case "$1_$version" "$1" "$version" perf native slow
	done
}

# by_module NAME [WORD...]
by_module() {
	declare_case "$1_by_module" "$1" debian module icount=2 6.12 "${@:2}"
}

# others_by_module NAME
others_by_module() {
	local version

	for version in "${OTHER_VERSIONS[@]}"; do
		declare_case "$1_${version}_by_module" "$1" "$version" module icount=2 6.12 slow
	done
}

# Returns once a workload is "ready". Sets $target to its PID, and $cues to its input.
# start_workload NAME COMMAND...
start_workload() {
	mkfifo "$1.cues"
	exec {cues}<>"$1.cues"
	"${@:2}" <"$1.cues" >>"$1.out" &
	target=$!
	await has_said_or_ended "$1" ready "$target"
}

# Starts a workload, and records it between its "ready" and its "done".
# attach NAME RECORD-OPTION... -- COMMAND...
attach() {
	local words=("${@:2}") at=0

	while [[ ${words[at]} != -- ]]; do at=$((at + 1)); done
	start_workload "$1" "${words[@]:at+1}"
	start_recording "$1" --capture "$SOURCE" -p "$target" "${words[@]:0:at}"
	echo >&"$cues"
	await has_said_or_ended "$1" 'done' "$target"
	stop_recording
	echo >&"$cues"
	wait "$target"
}

has_said_or_ended() {
	has_line "$1.out" "^$2\$" || [[ ! -d /proc/$3 ]]
}

# A thread that has been blocked for a while. dump_workload COMMAND...
dump_workload() {
	start_workload run "$@"
	await dump_shows_read
}

dump_shows_read() {
	hrsample dump --capture "$SOURCE" -p "$target" >dump.txt && grep -qE '^ +(ksys|vfs)_read' dump.txt
}

contained() {
	exec unshare --pid --fork --mount-proc "$@"
}

# expect_halves NAME PREFIX-OF-A-FUNCTION
expect_halves() {
	local all part whole

	all=$(weight "$1" ";$2handle \\(")
	whole=$(calc "$(truth "$1" compute) + $(truth "$1" query)")
	for part in compute query; do
		expect_near "$1: $part, %" "$(percent "$(weight "$1" ";$2handle [^;]*;$2$part \\(")" "$all")" \
			"$(percent "$(truth "$1" $part)" "$whole")" 3
	done
	expect_min "$1: compute runs in hash, which is inlined, %" \
		"$(percent "$(weight "$1" ";$2compute [^;]*;$2hash \\(" --state running)" \
			"$(weight "$1" ";$2compute " --state running)")" 80
	expect_min "$1: query is waiting, %" "$(split_of "$1" 'query |Thread.sleep' waiting)" 95
	expect_whole "$1"
}

# The distinct stacks above spin, as the workload prints them. shapes_of NAME FILE [SED-SCRIPT]
shapes_of() {
	folded "$1" --lines | FILE=$2 LC_ALL=C awk -F ';' '/[;.]spin \(/ && !/;\[(truncated|jit)\]/ {
		stack = ""
		for (i = 2; $i !~ /(^|\.)spin \(/; i++)
			if (index($i, ENVIRON["FILE"]) && sub(/ \([^:]*/, "", $i) && (sub(/\)$/, "", $i) || 1))
				stack = stack (stack ? ";" : "") $i
		print stack
	}' | sed "${3:-}" | sort -u
}

# expect_shapes NAME FILE COUNT [SED-SCRIPT]
expect_shapes() {
	sed -n 's/^stack //p' "$1.out" | sort -u >"$1.expected"
	shapes_of "$1" "$2" "${4:-}" >"$1.recorded"
	expect_eq "$1: kinds of stack" "$(wc -l <"$1.expected")" "$3"
	expect "$1: they equal the runtime's own" diff "$1.expected" "$1.recorded"
	expect_whole "$1"
}

# expect_churn NAME LEAST-NAMED-%
expect_churn() {
	folded "$1" --unit samples | awk -f "$SCRIPTS/judge_churn.awk" >>"$1.out"
	expect_min "$1: freed by the workload" "$(truth "$1" freed)" 20
	expect_min "$1: samples in made code, under their own number" "$(truth "$1" right)" 100
	expect_eq "$1: with a wrong name" "$(truth "$1" wrong)" 0
	expect_min "$1: with all their names, %" "$(percent "$(truth "$1" named)" "$(truth "$1" all)")" "$2"
}

# From folded stacks to lines of a weight and the name of the innermost frame that matches. Where that
# frame has called a leaf of the other kind, a third word has its caller, which the peer may name instead.
# innermost REGEX [LEAF-REGEX]
innermost() {
	PATTERN=$1 LEAF=${2:-^$} awk -F ';' '
		function find(from) { while (from > 1 && $from !~ ENVIRON["PATTERN"]) from--; return from }
		function name(text) { sub(/ \([^(]*$/, "", text); gsub(/ /, "_", text); return text }
		{
			weight = $0
			sub(/.* /, "", weight)
			at = find(NF)
			if (at > 1)
				print weight, name($at), at == NF - 1 && $NF ~ ENVIRON["LEAF"] ? name($find(at - 1)) : ""
		}'
}

# Compares own.counts with peer.counts, on the ten functions that have most in both together. Sampling
# error is taken as four standard deviations of the difference.
expect_agreement() {
	local own least most peer margin name

	while read -r _ own least most peer margin name; do
		expect_min "$name has $own%; the peer's" "$peer" "$(calc "$least - $margin")"
		expect_max "and" "$peer" "$(calc "$most + $margin")"
	done < <(awk 'FILENAME == "peer.counts" { peer[$2] += $1; peers += $1; both[$2] += $1; next }
		{ own[$2] += $1; owns += $1; both[$2] += $1 }
		$3 != "" && $3 != $2 { given[$2] += $1; taken[$3] += $1 }
		END { for (name in both) if (name != "" && name != "anonymous") {
			p = both[name] / (owns + peers)
			printf "%d %.2f %.2f %.2f %.2f %.2f %s\n", both[name], 100 * own[name] / owns,
				100 * (own[name] - given[name]) / owns, 100 * (own[name] + taken[name]) / owns,
				100 * peer[name] / peers, 400 * sqrt(p * (1 - p) * (1 / owns + 1 / peers)), name } }' \
		own.counts peer.counts | sort -rn | sed -n 1,10p)
	expect_min "the peer's samples" "$(awk '{ sum += $1 } END { print sum }' peer.counts)" 1000
}

# record_scribbles COMMAND...
record_scribbles() {
	local seed

	for seed in $(seq "${SCRIBBLES:-3}"); do
		SEED=$seed record "run$seed" --capture "$SOURCE" -- "$@" "$TOP/build/workloads/libscribbler.so"
	done
}

check_scribble() {
	local file all=0 marked=0

	for file in run*.data; do
		all=$((all + $(weight "${file%.data}" ';scribble;' --unit samples)))
		marked=$((marked + $(weight "${file%.data}" ';\[truncated\];.*scribble;' --unit samples)))
		expect_eq "$file: neither whole nor marked" "$(calc "$(weight "${file%.data}" ';scribble;' --native) -" \
			"$(weight "${file%.data}" '^[^;]*;(\[truncated\]|_start|(__GI_)?_*clone3?);.*scribble;' --native)")" 0
	done
	expect_min "samples amid the damage" $all 200
	expect_min "marked" $marked 20
}
