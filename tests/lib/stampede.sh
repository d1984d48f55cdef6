# SPDX-License-Identifier: GPL-2.0-or-later
# Steers tests/workloads/stampede.c.

# start_stampede NAME ARGUMENT...: sets $TARGET to its PID.
start_stampede() {
	mkfifo "$1.in"
	stampede "${@:2}" <>"$1.in" >"$1.out" &
	TARGET=$!
	await_line "$1.out" ^ready
}

# run_stampede NAME: returns when its work is done, with its first thread still there.
run_stampede() {
	echo >"$1.in"
	await_line "$1.out" ^done
}

end_stampede() {
	echo >"$1.in"
	wait "$TARGET"
	rm "$1.in"
}
