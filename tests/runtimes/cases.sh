# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of the interpreters share. A test is a pair of functions that take a version;
# the file that uses this defines use_version, which sets $PROGRAM and $RUN.

SCRIPTS=$TOP/tests/runtimes
# What the thirds script calls for its native work.
NATIVE_CALL=deflate

# A case for Debian's version, and a slow one for each of the others.
# for_versions NAME MACHINE [KERNEL [WORD...]]
for_versions() {
	local version name speed=

	for version in debian "${OTHER_VERSIONS[@]}"; do
		name=$1
		[[ $version == debian ]] || name+=_${version//[.-]/_} speed=slow
		test_case "$name" "$2" "${3:-6.12}" "${@:4}" $speed
		eval "${name}_guest() { use_version $version; warm_program \"\$PROGRAM\"; record_$1; }"
		eval "${name}_check() { use_version $version; check_$1; }"
	done
}

# conda_program PACKAGE PROGRAM
conda_program() {
	echo "$(<"$TOP/build/conda-home")/$1/bin/$2"
}

# debian_program RELEASE PROGRAM
debian_program() {
	echo "$(<"$TOP/build/conda-home")/../debian-$1/bin/$2"
}

# use_program PATH OPTION...
use_program() {
	[[ -x $1 ]] || skip "$1 is missing; make deps-all gets it"
	export PROGRAM=$1
	RUN=("$@")
}

# Files come slowly from the host at first, so the script first runs unseen.
# rehearse SCRIPT ARGUMENT...
rehearse() {
	record rehearsal -- "${RUN[@]}" "$SCRIPTS/$1" "${@:2}"
}

# record_script NAME SCRIPT [RECORD-OPTION...]
record_script() {
	record "$1" "${@:3}" -- "${RUN[@]}" "$SCRIPTS/$2"
}

# expect_rate NAME HZ
expect_rate() {
	expect_near "$1: rate, Hz" \
		"$(calc "1e9 * $(counter "$1" running_samples) / $(counter "$1" cpu_ns)")" "$2" 2%
}

# expect_whole NAME
expect_whole() {
	expect_min "$1: whole stacks, %" "$(percent "$(counter "$1" complete)" \
		"$(calc "$(counter "$1" complete) + $(counter "$1" truncated)")")" 99
}

# The percentage of a function's own time that went on one activity.
# split_of NAME LABEL-REGEX ACTIVITY [REPORT-OPTION...]
split_of() {
	hrsample report -i "$1.data" -f json "${@:4}" | jq --arg label_regex "$2" --arg key "$3_ns" \
		'[.split[] | select(.name | test($label_regex)).self] |
		100 * (map(.[$key]) | add) / (map(add) | add)'
}

# The thirds script's split, in a recording of wall-clock time. expect_thirds NAME
expect_thirds() {
	expect_shares "$1"
	expect_activities "$1"
}

expect_shares() {
	local all part own=(--state 'running,sleep')

	all=$(weight "$1" '[;#](interpret|compress|rest) \(' "${own[@]}")
	for part in interpret compress rest; do
		expect_near "$1: $part, %" "$(percent "$(weight "$1" "[;#]$part \\(" "${own[@]}")" "$all")" 33.33 3
	done
}

expect_activities() {
	local own=(--state 'running,sleep')

	expect_min "$1: compress runs on into deflate, %" \
		"$(percent "$(weight "$1" "[;#]compress \\(.*;$NATIVE_CALL;" "${own[@]}")" \
			"$(weight "$1" '[;#]compress \(' "${own[@]}")")" 90
	expect_min "$1: rest runs on into the kernel, %" \
		"$(percent "$(weight "$1" '[;#]rest \(.*;do_syscall_64;.*;\[sleep\];$')" \
			"$(weight "$1" '[;#]rest \(' "${own[@]}")")" 98
	expect_min "$1: interpret is interpreted, %" "$(split_of "$1" 'interpret ' interpreted "${own[@]}")" 97
	expect_min "$1: compress is native, %" "$(split_of "$1" 'compress ' native "${own[@]}")" 85
	expect_min "$1: rest is waiting, %" "$(split_of "$1" 'rest ' waiting "${own[@]}")" 98
}

# Attaches to the thirds script with each source in turn.
record_attached() {
	local source target fifo

	mkfifo go
	for source in module perf; do
		"${RUN[@]}" "$SCRIPTS/thirds.$SUFFIX" 0.15 go &
		target=$!
		exec {fifo}>go
		start_recording $source --capture $source --mode wall -F 2000 -p $target {fifo}>&-
		exec {fifo}>&-
		wait $target "$RECORDER"
	done
	rm go
}
check_attached() {
	local source

	for source in module perf; do
		expect_shares $source
		expect_whole $source
		expect_eq "$source: compiled code that has a row of its own" "$(weight $source '\[jit\];$')" 0
	done
	# With perf events, native frames that the sample cannot vouch for count as interpreted time.
	expect_activities module
}

# record_links NAME DEPTH FUNCTIONS spin|rest SECONDS
record_links() {
	record "$1" --mode wall -F 1000 -- "${RUN[@]}" "$SCRIPTS/deep.$SUFFIX" "${@:2}"
}

# The weight of whole stacks with that many links, each after its caller. whole_links NAME DEPTH [REPORT-OPTION...]
whole_links() {
	folded "$1" "${@:3}" | awk -F '[;#]link_' -v depth="$2" '!/\[truncated\]/ && NF == depth + 1 {
		for (i = 3; i <= NF; i++)
			if ($i + 0 && $i + 0 != $(i - 1) + 1)
				next
		sum += words[split($NF, words, " ")]
	} END { print sum + 0 }'
}

has_second_walks() {
	[[ $KERNEL != *-rt ]]
}

expect_longest_sample() {
	expect_max "$1: the longest sample, us" "$(calc "$(counter "$1" longest_sample_ns) / 1e3")" \
		"$([[ $KERNEL == *debug ]] && echo 500 || echo 100)"
}

# The depth of a recursion, and the number of distinct functions, up to which stacks are whole.
deepest_whole() {
	if has_second_walks; then echo 2040 2040; else echo 1800 350; fi
}

record_deep() {
	local frames functions

	read -r frames functions < <(deepest_whole)
	record_links recursion "$frames" 10 spin 0.06
	record_links distinct "$functions" "$functions" spin 0.4
	record_links sleeper "$functions" "$functions" rest 2.5
	record_links too_many 2100 2100 spin 0.06
}
check_deep() {
	local name frames functions

	read -r frames functions < <(deepest_whole)
	for name in recursion distinct sleeper too_many; do expect_longest_sample $name; done
	expect_min "recursion: whole, %" "$(percent "$(whole_links recursion "$frames" --state running)" \
		"$(weight recursion 'bottom \(' --state running)")" 90
	expect_min "distinct: whole once seen, %" "$(percent "$(whole_links distinct "$functions" --state running)" \
		"$(weight distinct 'bottom \(' --state running)")" 85
	expect_near "a sleeper that was never seen to run: whole, us" \
		"$(whole_links sleeper "$functions" --state sleep)" 2500000 1%
	expect_min "too many frames: the inner ones, marked, %" \
		"$(percent "$(weight too_many ';\[truncated\];.*link_2099 \(.*bottom \(')" "$(weight too_many 'bottom \(')")" 100
}

# The distinct stacks under which spin ran: the thread, and the interpreted frames with lines. A mark
# before a thread's root is about the kernel's frames, which end early in a retpoline.
# While the kernel copies a page on write, that page is unmapped, and the mark is the right answer.
# In a fiber, PHP's compiler has frames larger than a copy: that cuts the native ones, and the rest are compared.
spin_stacks() {
	folded "$1" --lines --native | sed -E '/;\[truncated\];.*;(do_wp_page|wp_page_copy)[ ;]/d' |
		sed -E 's/;\[truncated\](;\[jit\];(zend_jit_|\[opcache).*;Fiber::start )/\1/' |
		sed -E 's/;\[truncated\](;(_start|(__GI_)?_*clone3?)[ ;])/\1/' | awk -F ';' '/[;#\\]spin \(/ {
		stack = $1 ~ /^(python[0-9.]*|ruby|php[0-9.]*)$/ ? "main" : $1
		for (i = 2; $i !~ /(^|[#\\])spin \(/; i++)
			if ($i ~ /\.(py|rb|php).*:[0-9]+\)$|\(<[^>]*>(:[0-9]+)?\)$|^\[truncated/)
				stack = stack ";" $i
		print stack
	}' | sort -u
}

# made_N may only ever stand under caller_N.
check_reuse() {
	local number all=0 right

	expect_min "addresses that held several functions" "$(truth run reused)" 1
	for number in 0 1 2; do
		right=$(weight run "caller_$number .*made_$number ")
		expect_min "samples in made_$number" "$right" 20
		all=$((all + right))
	done
	expect_eq "under another function's name" "$(($(weight run 'made_[0-9]') - all))" 0
}

# thread_time THREAD REGEX [REPORT-OPTION...], in microseconds
thread_time() {
	weight run "$2" --thread "$1" "${@:3}"
}

check_locks() {
	local format waited

	waited=$(thread_time holder_1 'interpret \(.*\[lock wait\];$')
	if [[ $PROGRAM == */python-3.*t/* ]]; then
		expect_eq "without the lock, a holder waits for none, us" "$waited" 0
	else
		expect_min "a holder waits for the lock, us" "$waited" 20000
	fi
	expect_min "zlib runs without the lock, us" \
		"$(thread_time compressor 'compress \(.*;deflate;' --state running)" 10000
	expect_eq "it has no holder's frames" "$(thread_time compressor 'interpret \(')" 0
	expect_eq "holders have none of its" "$(thread_time 'holder_*' 'compress \(')" 0
	# Once its Ruby thread has ended, a native one may wait to be used again.
	expect_min "the reader's [io wait], %" "$(percent "$(thread_time reader 'read \(.*\[io wait\];$')" \
		"$(($(thread_time reader '') - $(thread_time reader ';start_thread;.*pthread_cond_timedwait')))")" 80
	expect_time "collections" run 'collect \(.*\[garbage collection\];$' "$(truth run collect_ns)" 10% \
		--state running
	expect_min "their share of collect, %" "$(split_of run 'collect ' gc --state running)" 90
	expect_eq "another thread's part in them" "$(thread_time bystander '\[garbage collection\]')" 0
	expect_min "that thread's time, us" "$(thread_time bystander '')" 20000
	expect_eq "--ignore-gc leaves" "$(weight run '\[garbage collection\]' --ignore-gc)" 0
	for format in text tree json svg html speedscope firefox perf-script; do
		hrsample report -i run.data -v -f $format -o report --thread 'python*' --thread ruby
		expect "$format has [garbage collection]" grep -qF '[garbage collection]' report
	done
}

check_scribble() {
	local cut

	cut=$(weight run '^[^;]*;\[truncated\];(Object#)?victim \(scribble\...\);')
	expect_min "truncated at the victim, % of its samples" "$(percent "$cut" "$(weight run 'victim \(')")" 90
	expect_eq "frames beyond the damage" "$(weight run '\[truncated\];.*(main|victim) \(.*victim \(')" 0
	expect_max "the longest sample, us" "$(calc "$(counter run longest_sample_ns) / 1e3")" 500
}

# Copies a file with other bytes at a symbol. patch_symbol FROM TO SYMBOL PRINTF-FORMAT
patch_symbol() {
	local offset

	offset=$(objdump -F -D --disassemble="$3" -j .rodata "$1" | sed -n "s/.*<$3.*Offset: \(0x.*\)):/\1/p")
	cp "$1" "$2"
	printf '%b' "$4" | dd of="$2" bs=1 seek=$((offset)) conv=notrunc status=none
}

# expect_unknown NAME TITLE NATIVE-REGEX
expect_unknown() {
	expect_eq "lines that say why" "$(grep -c "$2 .* native frames only: that version is not known" "$1.err")" 1
	expect_eq "interpreted frames" "$(weight "$1" '\.(py|rb|php)\)')" 0
	expect_min "the native loop, %" "$(share "$1" "$3")" 30
}

# Has no deadline, since the host may take long over the server's files.
# await_server PID READY-REGEX
await_server() {
	until has_line server.log "$2"; do
		kill -0 "$1"
		pause 0.1
	done
}

# Starts a server in mount and PID namespaces of its own, with a file that only it can see, and
# waits for its workers. Sets $MASTER. start_contained FILE WORKERS READY-REGEX COMMAND...
start_contained() {
	local launcher

	mkdir private
	# shellcheck disable=SC2016
	unshare --mount --pid --fork --mount-proc --kill-child sh -c \
		'mount -t tmpfs none private && cp "$0" private && exec "$@"' "$1" "${@:4}" >server.log 2>&1 &
	launcher=$!
	await_server "$launcher" "$3"
	MASTER=$(pgrep -P "$launcher")
	await has_children "$MASTER" "$2"
	pgrep -P "$MASTER" >workers
}

has_children() {
	(($(pgrep -c -P "$1") == $2))
}

# load CLIENTS REQUESTS
load() {
	/usr/bin/python3 -S "$SCRIPTS/load.py" "$@" >load.out
}

# Declares a server's case for perf events, on this machine, and its slow twin for the module.
# for_sources NAME
for_sources() {
	local name

	test_case "$1" native
	test_case "$1_module" icount 6.12 slow
	for name in "$1" "$1_module"; do
		eval "${name}_guest() { record_$1; }"
		eval "${name}_check() { check_$1; }"
	done
}

# Records a server while it gets many quick requests and a few slow ones, and then ends it.
# record_requests PID READY-REGEX [fastcgi]
record_requests() {
	local mode

	await_server "$1" "$2"
	/usr/bin/python3 -S "$SCRIPTS/client.py" 1 "${@:3}" >warm-up.out
	for mode in cpu wall; do
		start_recording $mode --mode $mode -F 1000 -p "$1"
		/usr/bin/python3 -S "$SCRIPTS/client.py" 2 "${@:3}" >$mode.out
		stop_recording
	done
	kill "$1"
	wait "$1" || true
}

# The handler tells how long it took. expect_handler_leads HANDLER-REGEX CALLER-REGEX
expect_handler_leads() {
	expect_eq "requests served" "$(calc "$(truth cpu served) + $(truth wall served)")" 16
	expect_match "the report's first row" "$(hrsample report -i cpu.data | grep -m 1 -E '^ +[0-9.]+% ')" "$1"
	expect_time "the handler's wall-clock time, under the framework" wall "$2.*;$1" "$(truth wall slow_ns)" 10%
}

# expect_every_worker REGEX
expect_every_worker() {
	local worker

	expect_eq "workers" "$(wc -l <workers)" 2
	while read -r worker; do
		expect_min "worker $worker in the handler, us" "$(weight run "$1" --pid "$worker")" 20000
	done <workers
	expect_whole run
}
