# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='Stacks of 2,040 interpreted frames' REPEATS=1

# measure_links LABEL FUNCTIONS COMMAND...
measure_links() {
	under hrsample 1000 "${@:3}" 2040 "$2" spin 0.5
	result "$1: longest in the handler, µs" "$(calc "$(counter run longest_sample_ns) / 1e3")" 'at most 100'
	result "$1: µs a sample, in all" "$(calc "$(counter run cost_ns) / $(counter run running_samples) / 1e3")"
	result "$1: whole, %" "$(folded run | awk '/bottom \(/ { all += $NF }
		!/\[truncated\]/ && gsub(/link_[0-9]+ \(/, "&") == 2040 { whole += $NF }
		END { print 100 * whole / all }')" 'at least 90'
}

measure_language() {
	warm_program "$2"
	measure_links "$1, 10 functions" 10 "${@:2}"
	measure_links "$1, all distinct" 2040 "${@:2}"
}

row() {
	measure_language 'Python 3.11' /usr/bin/python3 -S "$TOP/tests/runtimes/deep.py"
	measure_language 'Ruby 3.1' /usr/bin/ruby --disable-gems "$TOP/tests/runtimes/deep.rb"
	measure_language 'PHP 8.2' /usr/bin/php8.2 -n "$TOP/tests/runtimes/deep.php"
}
