# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE="report on g++ -O2: recorded in a guest, and read on this machine's own clock" NATIVE=yes

# The guest's busy ms since the compiler ended. Its clock would count the waits for the host's files.
busy_since_end() {
	awk '/^cpu/ { ns += FILENAME == "ended" ? -$8 : $8 } END { print ns / 1e6 }' ended /proc/schedstat
}

# Records with both tools, and writes to TOOL.tail what each still did after the compiler's exit.
record_both() {
	# shellcheck disable=SC2016 # The inner shell expands it.
	local compile=(sh -c 'g++ -O2 -c "$0" -o /dev/null; cat /proc/schedstat >ended' "$TOP/tests/workloads/heavy.cc")

	cd /dev/shm || return
	insmod "$KO"
	warm_program hrsample g++ as perf "$(g++ -print-prog-name=cc1plus)"
	g++ -M "$TOP/tests/workloads/heavy.cc" >/dev/null
	hrsample record -F 4000 -o ours.data -- "${compile[@]}"
	busy_since_end >ours.tail
	"${CHEAPEST_PERF[@]}" -e cpu-clock -F 4000 --call-graph dwarf -m 16M -o perf.data -- "${compile[@]}" 2>perf.err
	busy_since_end >perf.tail
	cp ours.* perf.* "$WRITABLE"
}

# timed COMMAND...: sets $ms and $mib.
timed() {
	local start=$EPOCHREALTIME

	/usr/bin/time -o peak -f %M "$@" >/dev/null 2>errors || { cat errors >&2 && return 1; }
	ms=$(calc "($EPOCHREALTIME - $start) * 1e3")
	mib=$(calc "$(<peak) / 1024")
}

against_perf() {
	local our_ms our_mib

	timed hrsample report "$OUTPUT/ours.data"
	our_ms=$ms our_mib=$mib
	timed perf report -f -i "$OUTPUT/perf.data" --stdio --no-inline
	result "hrsample: samples" "$(counter "$OUTPUT/ours" running_samples)"
	result "perf: samples" "$(perf_samples "$OUTPUT/perf.data")"
	result "hrsample report, ms" "$our_ms"
	result "perf report, ms" "$ms"
	result "perf / hrsample, time" "$(calc "$ms / $our_ms")" 'at least 20'
	result "hrsample report, MiB" "$our_mib"
	result "perf report, MiB" "$mib"
	result "hrsample / perf, memory" "$(calc "$our_mib / $mib")" 'at most 0.1'
	result "hrsample: the recorder's work in the guest after g++ exits, and the report, ms" \
		"$(calc "$(<"$OUTPUT/ours.tail") + $our_ms")"
	result "perf: the same, ms" "$(calc "$(<"$OUTPUT/perf.tail") + $ms")"
}

at_scale() {
	local format short_ms short_mib file drawn cpu searched

	for format in text folded pprof svg; do
		timed hrsample report 1M.data -f $format
		short_ms=$ms short_mib=$mib
		timed hrsample report 10M.data -f $format
		result "$format of 10 million samples, ms" "$ms"
		result "$format, 10 million / 1 million: time" "$(calc "$ms / $short_ms")" 'at most 10'
		result "$format, 10 million / 1 million: memory" "$(calc "$mib / $short_mib")" 'at most 1.5'
	done
	timed hrsample report varied.data
	result "text of a million different stacks, ms" "$ms"
	result "text of a million different stacks, MiB" "$mib"
	for file in 1M varied; do
		hrsample report $file.data -o page.html
		read -r drawn cpu searched < <(node "$TOP/tests/reports/load_time.js" page.html)
		[[ $file == 1M ]] && file='a million samples' || file='a million different stacks'
		result "html of $file: drawn, ms" "$drawn" 'at most 2000'
		result "html of $file: the browser's CPU time for that, ms" "$cpu"
		result "html of $file: a search, ms" "$searched"
	done
}

row() {
	if ((REPEAT == 1)); then
		"$TOP/tests/reports/node-tools"
		env -C "$TOP" tests/vm/run -a icount -m 4G -t 3600 -w "$OUTPUT" "set -e; TOP=$(printf %q "$TOP")
			for file in lib/profile bench/rows/report; do source \"\$TOP/tests/\$file.sh\"; done
			record_both"
		repeat "$OUTPUT/ours.data" 1M.data 1000000
		repeat "$OUTPUT/ours.data" 10M.data 10000000
		repeat "$OUTPUT/ours.data" varied.data 1000000 vary
	fi
	against_perf
	at_scale
}
