# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='Ruby 3.4 with YJIT at 1000 Hz'

row() {
	# shellcheck source=tests/runtimes/bench.sh
	source "$TOP/tests/runtimes/bench.sh"
	compare_with_peers '' 4000 0 "$(<"$TOP/build/conda-home")/ruby-3.4/bin/ruby" --disable-gems --yjit \
		"$TOP/tests/runtimes/orders.rb"
}
