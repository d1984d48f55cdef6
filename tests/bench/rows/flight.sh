# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='--mode wall --keep 60s -F 997 on redis-server under load'

# The time of every task on the machine while redis serves one run of its benchmark. Runs differ
# by about 0.1%, with the addresses that the kernel hands out, so this is the median of five.
# serve_ns REQUESTS ADDRESS...
serve_ns() {
	local before

	for _ in 1 2 3 4 5; do
		read_busy_time
		before=$BUSY_NS
		redis-benchmark "${@:2}" -q -n "$1" -r 1000 -t set >/dev/null
		read_busy_time
		echo $((BUSY_NS - before))
	done | sort -n | sed -n 3p
}

row() {
	local redis socket=(-s redis.socket) tcp=(-h 127.0.0.1) socket_ns tcp_ns

	warm_program redis-server redis-benchmark redis-cli
	redis-server --bind 127.0.0.1 --unixsocket redis.socket --save '' >/dev/null &
	redis=$!
	await test -S redis.socket
	serve_ns 1000 "${socket[@]}" >/dev/null
	socket_ns=$(serve_ns 16000 "${socket[@]}")
	tcp_ns=$(serve_ns 8000 "${tcp[@]}")

	start_recording run --mode wall --keep 60s -F 997 -p $redis
	# The window fills with 12 s of these loads, and then with one that is quicker to emulate.
	serve_ns 34000 "${socket[@]}" >/dev/null
	serve_ns 25000 "${tcp[@]}" >/dev/null
	redis-cli -s redis.socket -r 26000 -i 0.002 incr counter >/dev/null
	result "Slowdown of server and clients once the window is full, over TCP, %" \
		"$(slowdown "$(serve_ns 8000 "${tcp[@]}")" "$tcp_ns")" 'at most 1'
	result "The same over a Unix socket, %" \
		"$(slowdown "$(serve_ns 16000 "${socket[@]}")" "$socket_ns")" 'at most 1'
	result "The recorder's peak memory, MB" "$(calc "$(memory_kib "$RECORDER" VmHWM) * 1024 / 1e6")" 'at most 64'
	stop_recording TERM
	kill $redis
	wait $redis
}
