# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='Ruby 3.1 at 1000 Hz, against stackprof'

with_peer() {
	STACKPROF_MODE=${1#stackprof-} "${@:2}"
}

peer_samples() {
	truth run samples
}

row() {
	# shellcheck source=tests/runtimes/bench.sh
	source "$TOP/tests/runtimes/bench.sh"
	compare_with_peers 'stackprof-cpu stackprof-wall' 4000 1000 /usr/bin/ruby "$TOP/tests/runtimes/orders.rb"
}
