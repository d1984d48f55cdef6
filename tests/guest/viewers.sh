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

make_pages() {
	local name

	compose_all
	compose empty.data cpu 1000 </dev/null
	{
		echo "100|t|running|900|main|$(seq -s '|' -f 'level_%g' 90)|deep_leaf"
		echo "100|t|running|2|main|aside|$(seq -s '|' -f 'lower_%g' 60)|thin_leaf"
		echo "100|t|running|98|main|aside|shallow_leaf"
	} | compose deep.data cpu 1000
	{ echo '100|t|running|3000|main|heavy' && seq -f '100|t|running|1|main|slight_%g' 3000; } | compose wide.data cpu 1000
	printf '10%s\n' '0|a|running|4000|main' '0|a|running,missed|150|main' '1|b|running|1000|main' '1|b|running,unsampled|2880|main' |
		TARGET='PID 100 (server, 5 threads)' compose missed.data cpu 1000
	printf '10%s\n' '0|pool-9|running|30|work' '1|pool-10|running|30|work' '2|io2|running|40|flush' | compose pool.data cpu 1000
	for name in server waits hostile redis empty deep wide missed pool; do
		hrsample report $name.data -o $name.html
		hrsample report $name.data -o $name.svg
	done
	repeat server.data long.data 2100000
	hrsample report long.data -o long.html
	composed holders wall
	hrsample report holders.data -o holders.html
	hrsample report holders.data --causes -o followed.html
	mkdir src
	printf 'line %s </script>\r\n' {1..30} >src/parse.c
	hrsample report server.data --source-dir src --mine parse.c --mine main.c -o source.html
	changed other 's/\|1500\|/|3000|/; s/\|500\|/|100|/'
	hrsample diff server.data other.data --per run -o diff.svg
	hrsample diff server.data other.data --per run -o diff.html
	hrsample diff server.data other.data --normalize -o shares.html
	hrsample diff deep.data deep.data -o deep-diff.svg
}

test_case pages host
pages_check() {
	make_pages
	in_node pages.js chromium
}

test_case pages_in_firefox host
pages_in_firefox_check() {
	make_pages
	in_node pages.js firefox
}

test_case page_sources host
page_sources_check() {
	local frames="100|t|running|9|f@$PWD/app.c@20|g@$PWD/notes.txt@1|h@$PWD/link.c@1|i@$PWD/tool@2|j@../outside.c@1"

	mkdir -p moved/inner
	seq -f 'app_line_%g;' 40 >app.c
	seq -f 'moved_line_%g;' 40 >moved/inner/app.c
	echo not_source >notes.txt
	echo outside_line >moved/outside.c
	printf '#!/bin/sh\nscript_line\n' >tool
	ln -s notes.txt link.c
	compose app.data cpu 1000 <<<"$frames"
	expect_error "it says that it holds source" 0 'holds lines of 2 source files' hrsample report app.data -o app.html
	expect_eq "only the lines nearby" "$(grep -o 'app_line_[0-9]*' app.html | paste -sd ' ')" "$(seq -s ' ' -f app_line_%g 17 23)"
	expect "a script without an ending" grep -q script_line app.html
	expect_not "no file that is not source, or a link to one" grep -q not_source app.html
	expect_not "--no-source" grep -qE 'app_line|script_line' <(hrsample report app.data --no-source -f html)
	hrsample report app.data --source-dir moved/inner -o moved.html
	expect "--source-dir" grep -q moved_line_20 moved.html
	expect_not "and nothing outside it" grep -qE 'app_line|outside_line' moved.html
	expect_error "a folder that is not there" 2 'not a folder' hrsample report app.data --source-dir gone -o gone.html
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
