# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='Memory on a machine with 256 CPUs' REPEATS=1 CPUS=256 ACCELERATOR=tcg

# Prints the kernel's part, perf's rings and the process's own, in KiB.
memory_parts() {
	# The kernel brings a cgroup's figures up to date every 2 s.
	pause 2.5
	echo "$(metered_kernel_kib) + $(perf_rings_kib "$1") + $(own_kib "$1")"
}

# measure_stampede NAME WAY SECONDS OPTION...: sets $PARTS.
measure_stampede() {
	METER=/sys/fs/cgroup/meter-$1-$SRANDOM
	start_stampede "$1" "$2" "$3"
	start_metered "$1" "${@:4}" -p "$TARGET"
	run_stampede "$1"
	PARTS=$(memory_parts "$RECORDER")
	stop_recording
	end_stampede "$1"
}

measure_perf() {
	local perf

	METER=/sys/fs/cgroup/meter-perf-$SRANDOM
	start_stampede perf roam 0.004
	metered exec perf record -B -N --no-bpf-event -e cpu-clock -g -o perf.data -p "$TARGET" 2>perf.err &
	await test -s perf.data
	run_stampede perf
	perf=$(<"$METER/cgroup.procs")
	PARTS=$(memory_parts "$perf")
	end_stampede perf
	wait $!
}

row() {
	local mode ours kernel rings own

	# shellcheck source=tests/lib/memory.sh
	source "$TOP/tests/lib/memory.sh"
	# shellcheck source=tests/lib/stampede.sh
	source "$TOP/tests/lib/stampede.sh"
	warm_program stampede
	for mode in cpu wall; do
		measure_stampede $mode roam 0.004 --mode $mode
		IFS=' +' read -r kernel rings own <<<"$PARTS"
		result "One thread that visits every CPU, $mode mode: buffers, MiB" \
			"$(calc "($kernel + $rings) / 1024")" 'at most 64'
		result "The same, $mode mode: the recorder with its libraries, MiB" "$(calc "$own / 1024")"
		result "The same, $mode mode: samples lost" "$(counter $mode lost_samples)" 'at most 0'
		[[ $mode != cpu ]] || ours=$(calc "($PARTS) / 1024")
	done

	measure_stampede burst start 0.2 -F 99
	result "A thread is started on every CPU at once: MiB in all" "$(calc "($PARTS) / 1024")"
	result "Their samples" "$(counter burst running_samples)"
	result "Their samples lost" "$(counter burst lost_samples)" 'at most 0'
	result "Their whole stacks, %" \
		"$(info burst '.account | 100 * .complete / (.complete + .truncated)')" 'at least 99'

	wanted perf-g || return 0
	measure_perf
	result "perf -g on the one thread, MiB in all" "$(calc "($PARTS) / 1024")"
	result "hrsample in cpu mode / perf -g, in all" "$(calc "$ours / (($PARTS) / 1024)")" 'at most 1'
}
