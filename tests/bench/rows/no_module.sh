# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='g++ -O2 at 4000 Hz without the module, recording and report (native, CPU time)' NATIVE=1 REPEATS=5

SAMPLY=${XDG_CACHE_HOME:-$HOME/.cache}/hrsampler/conda/samply/bin/samply
COMPILE=(g++ -O2 -c "${TOP:-}/tests/workloads/heavy.cc" -o /dev/null)

# seconds COMMAND...: its CPU time, with that of all that it starts.
seconds() {
	command time -f '%U + %S' -o seconds "$@" >/dev/null 2>&1
	calc "$(<seconds)"
}

# own_seconds RECORDER...: the recorder's alone, with the compiler under a timer of its own.
own_seconds() {
	local all

	all=$(seconds "$@" -- time -f '%U + %S' -o compiler "${COMPILE[@]}")
	calc "$all - ($(<compiler))"
}

compare_with_samply() {
	local samply

	if ! "$SAMPLY" record --save-only -o samply.json -- true >/dev/null 2>&1; then
		echo "samply is skipped: it is not installed, or wants kernel.perf_event_paranoid at 1 or lower" >&2
		return
	fi
	# It has no report of its own, so its recording is given names, as ours has.
	samply=$(own_seconds "$SAMPLY" record --save-only --unstable-presymbolicate -r 4000 -o samply.json)
	result "samply, s" "$samply"
	result "time, hrsample / samply" "$(calc "$1 / $samply")" 'at most 1'
}

our_seconds() {
	local recording

	"${COMPILE[@]}"
	recording=$(own_seconds hrsample record --capture perf -F 4000 -o ours.data)
	calc "$recording + $(seconds hrsample report -i ours.data)"
}

row() {
	local ours perf

	ours=$(our_seconds)
	result "hrsample, s" "$ours"
	result "whole stacks, %" "$(info ours '.account | 100 * .complete / (.complete + .truncated)')" 'at least 99'
	# perf's cheapest form: its default copy of 8 KiB, no build ids, and no inlined frames.
	perf=$(own_seconds "${CHEAPEST_PERF[@]}" -e cpu-clock -F 4000 --call-graph dwarf -o perf.data)
	perf=$(calc "$perf + $(seconds perf report -i perf.data --stdio --no-inline)")
	result "perf, s" "$perf"
	result "time, hrsample / perf" "$(calc "$ours / $perf")" 'at most 0.25'
	result "bytes, hrsample / perf" "$(calc "$(stat -c %s ours.data) / $(stat -c %s perf.data)")" 'at most 0.1'
	compare_with_samply "$ours"
}
