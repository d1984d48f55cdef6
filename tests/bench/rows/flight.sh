# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='--mode wall --keep 60s -F 997 on redis-server under load'

# A request's cost differs with the addresses that the kernel gives the sockets, by more than the
# recorder's share can bear. So each load keeps its connections throughout, and is stopped between turns.
# start_load ADDRESS...
start_load() {
	redis-benchmark "$@" -q -n 2000000000 -r 1000 -t set >/dev/null &
	pause 0.3
	kill -STOP $!
}

requests_served() {
	redis-cli -s redis.socket info stats | awk -F '[:\r]' '$1 == "total_commands_processed" { print $2 }'
}

# Sets $REQUEST_NS to the time of every task on the machine, for each request.
# take_turn LOAD SECONDS
take_turn() {
	local requests before

	requests=$(requests_served)
	read_busy_time
	before=$BUSY_NS
	kill -CONT "$1"
	pause "$2"
	kill -STOP "$1"
	read_busy_time
	REQUEST_NS=$(calc "($BUSY_NS - $before) / ($(requests_served) - $requests)")
}

# A turn is a whole number of the recorder's reads.
measure_both() {
	take_turn "$socket_load" 2.4
	socket_ns+=("$REQUEST_NS")
	take_turn "$tcp_load" 2.4
	tcp_ns+=("$REQUEST_NS")
}

# The baseline is taken before and after.
row() {
	local redis socket_load tcp_load socket_ns=() tcp_ns=()

	warm_program redis-server redis-benchmark redis-cli
	redis-server --bind 127.0.0.1 --unixsocket redis.socket --save '' >/dev/null &
	redis=$!
	await test -S redis.socket
	start_load -s redis.socket
	socket_load=$!
	start_load -h 127.0.0.1
	tcp_load=$!
	measure_both

	start_recording run --mode wall --keep 60s -F 997 -p $redis
	# The window fills with 10 s of these loads, and then with one that is quicker to emulate.
	take_turn "$socket_load" 5
	take_turn "$tcp_load" 5
	redis-cli -s redis.socket -r 26000 -i 0.002 incr counter >/dev/null
	measure_both
	result "The recorder's peak memory, MB" "$(calc "$(memory_kib "$RECORDER" VmHWM) * 1024 / 1e6")" 'at most 64'
	stop_recording TERM

	measure_both
	result "Slowdown of server and clients once the window is full, over a Unix socket, %" \
		"$(slowdown "${socket_ns[1]}" "((${socket_ns[0]} + ${socket_ns[2]}) / 2)")" 'at most 1'
	result "The same over TCP, %" \
		"$(slowdown "${tcp_ns[1]}" "((${tcp_ns[0]} + ${tcp_ns[2]}) / 2)")" 'at most 1'
	result "The baseline after against the one before, over a Unix socket, %" \
		"$(slowdown "${socket_ns[2]}" "${socket_ns[0]}")"
	disown "$socket_load" "$tcp_load"
	kill -KILL "$socket_load" "$tcp_load"
	kill $redis
	wait $redis
}
