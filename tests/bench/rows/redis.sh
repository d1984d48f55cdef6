# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='redis-server and redis-benchmark at 4000 Hz, recording and report together' REPEATS=5

row() {
	warm_program redis-server redis-benchmark redis-cli perf
	"$TOP/tests/workloads/redis-load" 100 >/dev/null
	MOST_NS=6026 compare_with_dwarf 100000 400000 "$TOP/tests/workloads/redis-load"
}
