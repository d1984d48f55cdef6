# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE="report --causes on replays of 1,000 threads, by this machine's CPU time" NATIVE=yes

# Many short waits, or one busy holder with all others behind it. Each gives a million samples a UNIT.
# make_replay short|long UNITS
make_replay() {
	if [[ $1 == short ]]; then
		printf '%s\n' 'thread holder 1' "run $((2000 * $2)) run;work" 'thread client 999' \
			'run 1 run;serve;look_up' 'lock 3 run;serve' "repeat $((2 * $2))"
	else
		printf '%s\n' 'thread holder 1' 'run 2 run;work' 'run 1 run;compact_table' "repeat $((900 * $2))" \
			'thread client 999' 'lock 9000 run;serve' "repeat $((900 * $2))"
	fi | replay "$1-$2" wall 1000 64
}

cpu_ms() {
	local TIMEFORMAT='%3U + %3S'

	calc "1e3 * ($({ time hrsample report "$@" >/dev/null 2>&1; } 2>&1))"
}

row() {
	local shape format plain_ms ms

	for shape in short long; do
		((REPEAT > 1)) || { make_replay $shape 1 && make_replay $shape 10; }
		result "$shape waits: samples" "$(info $shape-1 '.account | .running_samples + .wait_samples')"
		for format in text folded; do
			plain_ms=$(cpu_ms -f $format $shape-1.data)
			ms=$(cpu_ms -f $format --causes $shape-1.data)
			result "$shape waits, $format: ms with --causes" "$ms"
			result "$shape waits, $format: against the plain report" "$(calc "$ms / $plain_ms")" \
				"$([[ $format != text ]] || echo 'at most 3')"
			result "$shape waits, $format: ten times the samples" \
				"$(calc "$(cpu_ms -f $format --causes $shape-10.data) / $ms")" 'at most 12'
		done
	done
}
