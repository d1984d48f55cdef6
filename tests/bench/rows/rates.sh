# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='Error and slowdown against rate' REPEATS=1

# The root mean square, over the hundred functions, of each one's relative error in percent.
typical_error() {
	folded run --unit us | awk '
	FILENAME == "run.out" { truth[$1] = $2 / 1000; next }
	match($0, /part_[0-9]+/) { seen[substr($0, RSTART, RLENGTH)] += $NF }
	END {
		for (name in truth)
			squares += (seen[name] / truth[name] - 1) ^ 2
		print 100 * sqrt(squares / 100)
	}' run.out -
}

# The median time of a lap of the loop. A first lap and a rest let the recorder get its start-up done.
lap_ns() {
	under "$@" sh -c 'deep_loop 1 >/dev/null; sleep 2; exec deep_loop 1 5'
	awk '$1 == "wall_ns" { print $2 }' run.out | sort -n | sed -n 3p
}

row() {
	local hz base

	warm_program hundredths
	base=$(lap_ns none 0)
	for hz in 19 99 499 997 4000 10000 30000 100000; do
		result "$hz Hz: slowdown of the 31-frame loop, %" "$(slowdown "$(lap_ns hrsample $hz)" "$base")"
		under hrsample $hz hundredths 10
		result "$hz Hz: error in a 1% function after 10 s, % of its size" "$(typical_error)"
	done
}

draw() {
	awk -f tests/bench/plot-rates.awk "$1/results" >"$1/rates.svg"
	printf '\n![Error falls and slowdown rises with the rate](rates.svg)\n' >>"$1/table"
	printf '\nThe plot is %s.\n' "${1#"$PWD"/}/rates.svg"
}
