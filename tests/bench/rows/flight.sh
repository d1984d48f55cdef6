# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='--mode wall --keep 60s -F 997 on redis-server under load' REPEATS=1

# The time of every task on the machine while redis serves that many requests.
serve_ns() {
	local before

	read_busy_time
	before=$BUSY_NS
	redis-benchmark -s redis.socket -q -n "$1" -r 1000 -t set >/dev/null
	read_busy_time
	echo $((BUSY_NS - before))
}

row() {
	local redis base

	warm_program redis-server redis-benchmark redis-cli
	redis-server --port 0 --unixsocket redis.socket --save '' >/dev/null &
	redis=$!
	await test -S redis.socket
	serve_ns 5000 >/dev/null
	base=$(serve_ns 60000)

	start_recording run --mode wall --keep 60s -F 997 -p $redis
	serve_ns 20000 >/dev/null
	# A lighter load, quicker to emulate, that still gives a sample for most periods.
	redis-cli -s redis.socket -r 32000 -i 0.002 incr counter >/dev/null
	result "Slowdown of server and clients once the window is full, %" \
		"$(slowdown "$(serve_ns 60000)" "$base")" 'at most 1'
	result "The recorder's peak memory, MB" "$(calc "$(memory_kib "$RECORDER" VmHWM) * 1024 / 1e6")" 'at most 64'
	stop_recording TERM
	kill $redis
	wait $redis
}
