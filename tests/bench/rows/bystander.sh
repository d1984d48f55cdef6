# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='Pipe ping-pong that is not a target: slowdown, %'

rally_ns() {
	under none 0 pingpong 20000
	truth run wall_ns
}

row() {
	local base mode

	[[ $WHERE == host ]] || unload_module
	base=$(rally_ns)
	if [[ $WHERE == guest ]]; then
		reload_module
		result "Module loaded and idle" "$(slowdown "$(rally_ns)" "$base")" 'at most 0.1'
	fi

	sleep 1000 &
	local target=$!
	for mode in cpu wall; do
		start_recording other -F 4000 --mode $mode -p $target
		pause 3
		result "Another process recorded in $mode mode" "$(slowdown "$(rally_ns)" "$base")" 'at most 3'
		stop_recording
	done
	kill $target
}
