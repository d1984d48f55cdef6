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

row() {
	local hz lengths

	warm_program hundredths
	for hz in 19 99 499 997 4000 10000 30000 100000; do
		# Long enough at each rate for the recorder's start-up to be over in the shorter run.
		lengths=(10 30)
		((hz < 10000)) || lengths=(2 5)
		((hz != 19 && hz != 10000)) || measure_both none 0 "${lengths[@]}" deep_loop
		measure_both hrsample $hz "${lengths[@]}" deep_loop
		result "$hz Hz: slowdown of the 31-frame loop, %" "$(added_share hrsample)"
		under hrsample $hz hundredths 10
		result "$hz Hz: error in a 1% function after 10 s, % of its size" "$(typical_error)"
	done
}

draw() {
	awk -f tests/bench/plot-rates.awk "$1/results" >"$1/rates.svg"
	printf '\nThe plot is %s.\n' "${1#"$PWD"/}/rates.svg"
}
