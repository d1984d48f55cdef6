# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='The html report of a million samples of 1,000 threads, in headless Chromium (native)' NATIVE=1

make_crowd() {
	"$TOP/tests/reports/node-tools"
	hrsample record --capture perf -F 4000 -o compiler.data -- \
		g++ -O2 -c "$TOP/tests/workloads/heavy.cc" -o /dev/null 2>/dev/null
	repeat compiler.data crowd.data 1000000 crowd
	hrsample report crowd.data -o crowd.html 2>/dev/null
	hrsample report crowd.data -o crowd.speedscope.json
}

row() {
	local label value target peer=''

	# speedscope takes long enough for once to do.
	((REPEAT > 1)) || { make_crowd; peer=crowd.speedscope.json; }
	result "the page, MB" "$(calc "$(stat -c %s crowd.html) / 1e6")"
	result "speedscope's file, MB" "$(calc "$(stat -c %s crowd.speedscope.json) / 1e6")"
	node "$TOP/tests/reports/click_times.js" crowd.html "$peer" >measured
	while IFS=$'\t' read -r label value target; do
		result "$label" "$value" "$target"
	done <measured
}
