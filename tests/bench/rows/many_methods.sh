# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE="The recorder's memory with 50,000 compiled methods (native, perf events)" NATIVE=1 REPEATS=1

# Each program has 1,000 chains of 50 calls, and spins for 3 ms at the end of each.
write_java() {
	awk 'BEGIN {
		for (c = 0; c < 1000; c++) {
			print "class C" c " { static void m50() { Many.spin(); }"
			for (m = 0; m < 50; m++) print "static void m" m "() { m" m + 1 "(); }"
			print "}"
		}
		print "public class Many { static volatile int sink; static int count;"
		print "static void spin() { for (int i = 0; i < count; i++) sink = i; }"
		print "static void all() {"
		for (c = 0; c < 1000; c++) print "C" c ".m0();"
		print "} public static void main(String[] words) throws Exception {"
		print "all(); count = 400000; all(); Thread.sleep(500); } }"
	}' >Many.java
	javac -J-XX:TieredStopAtLevel=1 Many.java
}

write_javascript() {
	awk 'BEGIN {
		print "let count = 0, sink = 0;"
		print "function spin() { for (let i = 0; i < count; i++) sink = (sink + i) % 1009; }"
		for (c = 0; c < 1000; c++)
			for (m = 0; m < 50; m++) print "function m" c "_" m "() { " (m < 49 ? "m" c "_" m + 1 : "spin") "(); }"
		print "function all() {"
		for (c = 0; c < 1000; c++) print "m" c "_0();"
		print "} all(); count = 400000; all(); setTimeout(() => {}, 500);"
	}' >many.js
}

# measure_memory LABEL COMMAND...
measure_memory() {
	local peak=0 now

	start_recording run --capture perf -- "${@:2}"
	while now=$(memory_kib "$RECORDER" VmHWM 2>/dev/null) && [[ $now ]]; do
		peak=$now
		pause 0.05
	done
	wait "$RECORDER"
	result "$1: methods seen" "$(folded run | grep -oE '(C[0-9]+\.m|m[0-9]+_)[0-9]+ ' | sort -u | wc -l)" 'at least 50000'
	result "$1: the recorder's peak, MB" "$(calc "$peak * 1024 / 1e6")" 'at most 200'
}

row() {
	write_java
	write_javascript
	measure_memory Java /usr/bin/java -Xcomp -XX:TieredStopAtLevel=1 -XX:-Inline -XX:ReservedCodeCacheSize=200m Many
	measure_memory Node /usr/bin/node --always-sparkplug many.js
}
