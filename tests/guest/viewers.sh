# SPDX-License-Identifier: GPL-2.0-or-later
# Each format in the program that people open it with.

# shellcheck source=tests/reports/cases.sh
source "$TOP/tests/reports/cases.sh"

compose_all() {
	composed server
	composed waits wall
	composed hostile
	cp "$TOP/tests/reports/version-1.data" redis.data
}

test_case pages host
pages_check() {
	local name

	compose_all
	compose empty.data cpu 1000 </dev/null
	for name in server waits hostile redis empty; do
		hrsample report $name.data -o $name.html
		hrsample report $name.data -o $name.svg
	done
	changed other 's/\|1500\|/|3000|/; s/\|500\|/|100|/'
	hrsample diff server.data other.data --per run -o diff.svg
	in_node pages.js
}

test_case speedscope host
speedscope_check() {
	compose_all
	in_node speedscope.js server.data waits.data hostile.data
	printf '100|t|running|2|%s\n' a b a | compose order.data cpu 1000
	expect_eq "samples stay in the order of time" "$(hrsample report order.data -f speedscope |
		jq -c '.shared.frames as $frames | [.profiles[0].samples[][] | $frames[.].name]')" '["a","b","a"]'
}

test_case firefox host
firefox_check() {
	compose_all
	in_node firefox.js firefox:{waits,hostile,redis}.data perf-script:{server,hostile}.data
}

test_case pprof host
pprof_check() {
	local name

	compose_all
	for name in server waits hostile redis; do
		hrsample report $name.data -o $name.pb.gz
		pprof -top -nodefraction=0 -unit=ns $name.pb.gz |
			perl -ne '$all = $1 if /of (\d+)ns total/; s/ \((partial-)?inline\)$//;
				printf "%.1f %.1f %s\n", 100 * $1 / $all, 100 * $2 / $all, $3
					if /^ *(\d+)\S* +\S+% +\S+% +(\d+)ns +\S+%  (.*)/' | LC_ALL=C sort >$name.top
		expect_min "$name: functions in pprof" "$(wc -l <$name.top)" 10
		# pprof has one row for clock_gettime in libc and in the vdso.
		expect_eq "$name: those that differ from the text report" \
			"$(text_shares $name --idle | uniq | diff - $name.top)" ""
	done
	expect_match "lines and inlines" "$(pprof -top -lines server.pb.gz)" '30.00%  next_token lex.h:7 \(inline\)'
	expect_match "the build id" "$(pprof -top server.pb.gz)" 'Build ID: abcdef01'
	expect_match "thread labels" "$(pprof -top -tagfocus thread=worker server.pb.gz)" 'for 3600ms, 36.00%'
	compose other.data cpu 2000 web-2 0 zone=eu <"$TOP/tests/reports/server.script"
	hrsample report server.data other.data -o both.pb.gz
	expect_match "a recording's labels" "$(pprof -top -tagfocus zone=eu both.pb.gz)" 'for 5s, 33.33%'
}

test_case flamegraph_pl host
flamegraph_pl_check() {
	local name

	compose_all
	for name in server hostile; do
		folded $name | perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl >$name.svg 2>complaints
		expect_eq "$name: complaints" "$(<complaints)" ""
	done
	expect_match "serve" "$(<server.svg)" '>serve \(6,000 samples, 60.00%\)'
	expect_match "the same in the text report" "$(text_shares server)" '0.0 60.0 serve'
	expect_match "a name that ends in digits" "$(<hostile.svg)" '>loop_2 \(80 samples, 8.00%\)'
	expect_eq "boxes of hostile names" "$(grep -o '<title>' hostile.svg | wc -l)" 14
}
