# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='--mode wall --keep 60s -F 997 on redis-server under load'

# The time of every task on the machine while redis serves one run of its benchmark. Runs differ
# with the addresses that the kernel hands out, so this is the mean of the middle three of five.
# serve_ns REQUESTS ADDRESS...
serve_ns() {
	local before

	for _ in 1 2 3 4 5; do
		read_busy_time
		before=$BUSY_NS
		redis-benchmark "${@:2}" -q -n "$1" -r 1000 -t set >/dev/null
		read_busy_time
		echo $((BUSY_NS - before))
	done | sort -n | awk 'NR > 1 && NR < 5 { sum += $1 } END { printf "%.0f\n", sum / 3 }'
}

# The baseline is taken before and after.
row() {
	local redis socket=(16000 -s redis.socket) tcp=(12000 -h 127.0.0.1) socket_ns=() tcp_ns=()

	warm_program redis-server redis-benchmark redis-cli
	redis-server --bind 127.0.0.1 --unixsocket redis.socket --save '' >/dev/null &
	redis=$!
	await test -S redis.socket
	serve_ns 1000 "${tcp[@]:1}" >/dev/null
	socket_ns+=("$(serve_ns "${socket[@]}")") tcp_ns+=("$(serve_ns "${tcp[@]}")")

	start_recording run --mode wall --keep 60s -F 997 -p $redis
	# The window fills with 10 s of these loads, and then with one that is quicker to emulate.
	serve_ns 28000 "${socket[@]:1}" >/dev/null
	serve_ns 21000 "${tcp[@]:1}" >/dev/null
	redis-cli -s redis.socket -r 26000 -i 0.002 incr counter >/dev/null
	socket_ns+=("$(serve_ns "${socket[@]}")") tcp_ns+=("$(serve_ns "${tcp[@]}")")
	result "The recorder's peak memory, MB" "$(calc "$(memory_kib "$RECORDER" VmHWM) * 1024 / 1e6")" 'at most 64'
	stop_recording TERM

	socket_ns+=("$(serve_ns "${socket[@]}")") tcp_ns+=("$(serve_ns "${tcp[@]}")")
	result "Slowdown of server and clients once the window is full, over a Unix socket, %" \
		"$(slowdown "${socket_ns[1]}" "((${socket_ns[0]} + ${socket_ns[2]}) / 2)")" 'at most 1'
	result "The same over TCP, %" \
		"$(slowdown "${tcp_ns[1]}" "((${tcp_ns[0]} + ${tcp_ns[2]}) / 2)")" 'at most 1'
	kill $redis
	wait $redis
}
