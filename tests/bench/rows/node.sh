# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE="Node at 1000 Hz, against V8's own profiler"

row() {
	# shellcheck source=tests/runtimes/vm_bench.sh
	source "$TOP/tests/runtimes/vm_bench.sh"
	compare_in_one_process "V8's profiler" /usr/bin/node "$TOP/tests/runtimes/node/orders.js"
}
