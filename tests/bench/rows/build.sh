# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='-a at 4000 Hz over a build of short processes, on two CPUs' REPEATS=1 CPUS=2

# A build of that many files, each through sh, sed and as, two at a time.
build_files() {
	# shellcheck disable=SC2016 # Make expands them.
	printf '%s\n' 'all: $(FILES:%=%.o)' \
		'%.o: ; @echo "name: ret" | sed s/name/f$*/ | as -o $@ && rm $@' >Makefile
	make -r -s -j 2 FILES="$(seq -s ' ' "$1")"
}

row() {
	local files peak=()

	warm_program make sh sed as rm
	for files in 100 1000; do
		start_recording run -a -F 4000
		build_files $files
		peak+=("$(calc "$(memory_kib "$RECORDER" VmHWM) * 1024 / 1e6")")
		stop_recording
		result "$((files * 5)) processes: samples lost" "$(counter run lost_samples)" 'at most 0'
		result "$((files * 5)) processes: the recorder's peak memory, MB" "${peak[-1]}" 'at most 200'
	done
	result "Memory of the longer over the shorter" "$(calc "${peak[1]} / ${peak[0]}")" 'at most 1.1'
	result "The module's tables, MiB" "$(calc "$(counter run table_bytes) / 1048576")" \
		"at most $(</sys/module/hrsampler/parameters/table_mb)"
}
