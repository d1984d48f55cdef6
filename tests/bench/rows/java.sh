# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='Java 17 at 1000 Hz, against JFR'

row() {
	# shellcheck source=tests/runtimes/vm_bench.sh
	source "$TOP/tests/runtimes/vm_bench.sh"
	compare_in_one_process JFR /usr/bin/java -Xms64m -XX:+AlwaysPreTouch -cp "$TOP/build/workloads/java" Orders
}
