# SPDX-License-Identifier: GPL-2.0-or-later
# Parked goroutines and suspended asyncio tasks, and hrsample dump.

# shellcheck source=tests/lib/perf_events.sh
source "$TOP/tests/lib/perf_events.sh"
# shellcheck source=tests/reports/cases.sh
source "$TOP/tests/reports/cases.sh"

SUSPENDED=$TOP/tests/tasks/suspended.py
PYTHON=/usr/bin/python3

# Starts a workload, and sets $TARGET once it is ready. launch NAME COMMAND...
launch() {
	"${@:2}" >"$1.out" 2>"$1.log" &
	TARGET=$!
	await_line "$1.out" ^ready
}

# tasks NAME JQ-FILTER [REPORT-OPTION...]
tasks() {
	hrsample report -i "$1.data" -f json "${@:3}" | jq -r ".tasks | $2"
}

# Each function's part of the tasks' time against the workload's own clock, and their sum too.
# expect_split NAME POINTS FUNCTION...
expect_split() {
	local function all=0 true_all=0

	for function in "${@:3}"; do
		all=$(calc "$all + $(weight "$1" "[;.]${function}[; ]" --tasks --unit us)")
		true_all=$(calc "$true_all + $(truth "$1" "$function") / 1e3")
	done
	expect_near "$1: the tasks' time, us" "$all" "$true_all" 10%
	for function in "${@:3}"; do
		expect_near "$1: $function, %" "$(percent "$(weight "$1" "[;.]${function}[; ]" --tasks --unit us)" "$all")" \
			"$(percent "$(calc "$(truth "$1" "$function") / 1e3")" "$true_all")" "$2"
	done
	expect_max "$1: truncated, %" "$(percent "$(counter "$1" tasks_truncated)" "$(counter "$1" task_samples)")" 1
}

expect_handlers() {
	expect_split "$1" 5 lockLedger holdLedger askBackend
	expect_eq "$1: the first waits" \
		"$(tasks "$1" '[.waits[:3][] | "\(.function) \(.state)"] | sort | join(", ")')" \
		"main.askBackend channel wait, main.holdLedger sleep, main.lockLedger lock wait"
	expect_eq "$1: their creator" "$(tasks "$1" '.names[0].name')" \
		"goroutine created by main.handlers (parked.go:$(sed -n '/creator of handlers/=' "$TOP/tests/tasks/parked.go"))"
	expect_near "$1: with one label, %" "$(percent "$(weight "$1" 'main.serve' --label route=/cart)" \
		"$(weight "$1" 'main.serve' --tasks)")" 60 3
}

test_case goroutines native
goroutines_guest() {
	by_perf run --mode wall -- go-parked handlers 1.5 200
	by_perf offcpu --mode offcpu --task-freq 40 -- go-parked handlers 0.5
	by_perf never --mode wall --task-freq 0 -- go-parked handlers 0.1
	by_perf cpu -- go-parked handlers 0.1
	by_perf queue --mode wall -F 500 -- go-parked queue 0.4 4
}
goroutines_check() {
	local report

	expect_handlers run
	expect_near "the pool, which is set aside" "$(tasks run '.waits[] | select(.idle and .function == "main.awaitWork").mean_tasks')" 200 20%
	expect_min "and with --idle, %" "$(tasks run '.waits[0].percent' --idle)" 90
	report=$(hrsample report -i run.data)
	expect_match "the report leads with" "$(grep -m 1 -E '^ +[0-9.]+% ' <<<"$report")" '\[lock wait\] .*main.lockLedger \(parked.go:[0-9]+\)'
	expect_max "its lines" "$(wc -l <<<"$report")" 40
	expect_match "the tree" "$(hrsample report -i run.data -f tree)" 'Calls of parked tasks.*main.lockLedger.*Self  Calls, '

	expect_time "threads alone, against the account" run '' \
		"$(info run '.account | .running_ns + .wait_ns + .unseen_ns + .missed_ns + .lost_ns')" 0.1% --no-tasks
	expect_near "the threads' total and idle time, which hold no task's" \
		"$(hrsample report -i run.data -f json | jq '.total_ns + .idle_ns')" "$(calc "1e3 * $(weight run '' --no-tasks)")" 0.1%
	expect_near "tasks alone, against the account" "$(calc "1e3 * $(weight run '' --tasks)")" "$(counter run task_ns)" 0.1%
	expect_eq "tasks among the threads of info" "$(info run '[.threads[] | select(.tasks)] | length')" 0
	expect_eq "tasks among the longest waits" "$(hrsample report -i run.data --longest 50 | grep -c 'goroutine created' || true)" 0
	expect_eq "two labels" "$(tasks run '[.labels[].name] | join(" ")' --label 'route=/s*' --label tier=gold)" "route=/search tier=gold"
	expect_near "one kind, %" "$(share run askBackend --state channel --ignore awaitWork)" 100 0.01

	expect_near "offcpu, at 40 Hz: scans a second" \
		"$(calc "$(counter offcpu task_samples) / $(counter offcpu task_ns) * 1e9")" 40 40%
	expect_eq "--task-freq 0" "$(counter never task_samples)" 0
	expect_eq "cpu mode" "$(counter cpu task_samples)" 0
	expect_near "goroutines that wait for one CPU" \
		"$(calc "$(weight queue 'main.spin;.*\[runnable\];$' --tasks) / $(weight queue ';goroutine main;' --tasks)")" 3 0.6

	expect_error "a label that none has" 1 'the recording has .*route=/cart' hrsample report -i run.data --label route=/x
	expect_error "a label without a value" 2 "'route=\\*'" hrsample report -i run.data --label route
	expect_error "no tasks" 1 'mode wall' hrsample report -i cpu.data --tasks
	expect_error "a wrong rate" 2 '0 for never' hrsample record --task-freq often -- true
}

# The total of one type of sample, in ms. pprof_total FILE [OPTION...]
pprof_total() {
	pprof -top -unit ms "${@:2}" "$1" 2>&1 | sed -nE 's/.* of ([0-9.]+)ms total.*/\1/p'
}

test_case formats native
formats_guest() {
	by_perf run --mode wall -- go-parked handlers 1 200
	by_perf longer --mode wall -- go-parked handlers 2 200
}
formats_check() {
	local threads busy idle causes

	threads=$(info run '.account | (.running_ns + .wait_ns + .unseen_ns + .missed_ns + .lost_ns) / 1e6')
	busy=$(tasks run '.total_ns / 1e6')
	idle=$(tasks run '.idle_ns / 1e6')
	expect_near "busy and idle tasks, against the account" "$(calc "$busy + $idle")" "$(info run '.account.task_ns / 1e6')" 0.1%
	for causes in --unit=us --causes --inverted; do
		expect_near "folded $causes: busy tasks" "$(calc "$(weight run '^\[parked tasks\];' $causes) / 1e3")" "$busy" 0.1%
		expect_near "idle ones" "$(calc "$(weight run '^\[idle tasks\];' $causes) / 1e3")" "$idle" 0.1%
		expect_near "the rest" "$(folded run $causes | awk '!/^\[(parked|idle) tasks\];/ { us += $NF } END { print us / 1e3 }')" "$threads" 0.1%
	done
	expect_eq "json, with --causes and without" "$(hrsample report run.data -f json --causes | jq -c '[.total_ns, .idle_ns, .tasks]' | md5sum)" \
		"$(hrsample report run.data -f json | jq -c '[.total_ns, .idle_ns, .tasks]' | md5sum)"

	hrsample report run.data -o run.pprof
	expect_near "pprof opens with the tasks" "$(pprof_total run.pprof)" "$busy" 0.1%
	expect_near "its idle tasks" "$(pprof_total run.pprof -sample_index idle_tasks)" "$idle" 0.1%
	expect_near "its threads" "$(pprof_total run.pprof -sample_index wall)" "$threads" 0.1%
	expect_match "its labels" "$(pprof -tags run.pprof 2>&1)" 'route:.*/cart.*/search'

	hrsample report run.data -o run.speedscope.json
	expect_near "speedscope: the tasks' profiles" \
		"$(jq '[.profiles[] | select(.name | startswith("[parked tasks]")).weights[]] | add / 1e6' run.speedscope.json)" "$busy" 0.1%
	expect_near "and the threads'" "$(jq '[.profiles[] | select(.name | contains("TID")).weights[]] | add / 1e6' run.speedscope.json)" "$threads" 0.1%
	expect_match "firefox" "$(hrsample report run.data -f firefox | jq -r '.threads[].name')" '\[parked tasks\] goroutine created by main.handlers'
	expect_near "perf-script has the threads" \
		"$(hrsample report run.data -f perf-script 2>notice | awk '/cpu-clock:$/ { ns += $(NF - 1) } END { print ns / 1e6 }')" "$threads" 0.1%
	expect_match "and says so" "$(<notice)" '--tasks gives'
	expect_match "or else the tasks" "$(hrsample report run.data -f perf-script --tasks | grep -c main.lockLedger)" '^[1-9]'

	hrsample diff run.data longer.data -f json >diff.json
	expect_near "diff: A's threads" "$(jq '.total.a_ns / 1e6' diff.json)" "$threads" 0.1%
	expect_near "A's tasks" "$(jq '.tasks.total.a_ns / 1e6' diff.json)" "$(calc "$busy + $idle")" 0.1%
	expect_near "the growth of one wait, ms" "$(jq '.tasks.rows[] | select(.name == "main.lockLedger").total.change_ns / 1e6' diff.json)" \
		"$(calc "($(truth longer lockLedger) - $(truth run lockLedger)) / 1e6")" 20%
	expect_match "as text" "$(hrsample diff run.data longer.data)" 'Total time of parked tasks.*Total wall-clock time'
	hrsample diff run.data longer.data -o diff.html 2>notice
	expect_eq "its page has one of the two" "$(grep -c '"tasks":true' diff.html || true) $(grep -c -- '--tasks gives' notice)" '0 1'

	hrsample report run.data -o run.html
	hrsample report run.data -o run.svg
	in_node page_tasks.js
}

# The loop is so far behind that every task is runnable for a while before it runs.
test_case late_loop native
late_loop_guest() {
	by_perf late --mode wall -F 200 -- $PYTHON "$SUSPENDED" late 2
}
late_loop_check() {
	expect_eq "both parts of the wait, and neither idle" \
		"$(tasks late '[.waits[] | select(.function == "price") | "\(.state) \(.idle)"] | sort | join(", ")')" "runnable false, sleep false"
}

test_case asyncio native
asyncio_guest() {
	by_perf orders --mode wall -F 200 -- $PYTHON "$SUSPENDED" orders 4 10 100
}
asyncio_check() {
	expect_split orders 5 price bill
	expect_eq "what leads" "$(tasks orders '.waits[0] | "\(.function) \(.state)"')" "price sleep"
	expect_near "the pool, which is set aside" \
		"$(tasks orders '.waits[] | select(.idle and .function == "await_work").mean_tasks')" 100 25%
}

# A fork holds all the tasks up, and in step they are too few for shares.
expect_forks() {
	expect_time "the parent's tasks, once" forks ';(price|bill) ' "$(calc "$(truth forks price) + $(truth forks bill)")" 10% --tasks
	expect_time "a child's own task" forks ';in_child ' 1e9 20% --tasks
}

test_case forks_and_execs native
forks_and_execs_guest() {
	by_perf forks --mode wall -F 200 -- $PYTHON "$SUSPENDED" forks 1
	AGAIN=1 by_perf again --mode wall -F 200 -- $PYTHON "$SUSPENDED" orders 3
}
forks_and_execs_check() {
	expect_forks
	expect_split again 5 price bill
}

test_case aiohttp native
aiohttp_guest() {
	launch back $PYTHON "$TOP/tests/tasks/storefront.py" back 600
	launch front $PYTHON "$TOP/tests/tasks/storefront.py" front 600
	local front=$TARGET

	launch load $PYTHON "$TOP/tests/tasks/storefront.py" load 600
	by_perf run --mode wall -F 200 -p $front -d 1.5
}
aiohttp_check() {
	expect_match "the report leads with" "$(hrsample report -i run.data | grep -m 1 -E '^ +[0-9.]+% ')" \
		'\[io wait\] .*ask_warehouse \(storefront.py:[0-9]+\)'
	expect_near "idle connections" "$(tasks run '[.waits[] | select(.idle and .state == "io wait").mean_tasks] | add')" 50 20%
}

test_case net_http native
net_http_guest() {
	launch server go-relay
	by_perf run --mode wall --no-inherit -p $TARGET -d 1
}
net_http_check() {
	expect_match "what leads" "$(tasks run '.waits[0].where')" 'main.fetch \(relay.go'
	expect_min "its share, %" "$(tasks run '.waits[0].percent')" 60
	expect_min "idle connections and helpers" "$(tasks run '[.waits[] | select(.idle).mean_tasks] | add')" 190
}

test_case unknown_go native
unknown_go_guest() {
	LC_ALL=C sed 's/go1\.19/go1.18/g' "$(command -v go-parked)" >old
	LC_ALL=C sed 's/waitreason/waitmotive/g' "$(command -v go-parked)" >new
	chmod +x old new
	by_perf old --mode wall -- ./old handlers 0.3
	by_perf new --mode wall -- ./new handlers 0.3
	rm old new
}
unknown_go_check() {
	local name

	for name in old new; do
		expect_eq "$name: lines that say so" "$(grep -c 'shows no parked goroutines' $name.err)" 1
		expect_eq "$name: samples of tasks" "$(counter $name task_samples)" 0
		expect_min "$name: the threads' stacks, %" "$(share $name ';runtime\.')" 80
	done
}

test_case crowds native slow
crowds_guest() {
	by_perf crowd --mode wall -F 200 -- go-parked crowd 8 100000
	by_perf pool --mode wall -F 200 -- go-parked handlers 4 100000
	by_perf tasks --mode wall -F 200 -- $PYTHON "$SUSPENDED" orders 8 10000
	by_perf churn --mode wall -F 200 -- $PYTHON "$SUSPENDED" churn 12 10 10000
}
crowds_check() {
	expect_split crowd 5 rest nap
	expect_split pool 5 lockLedger holdLedger askBackend
	expect_split tasks 5 price bill
	expect_eq "busy tasks that are taken for idle" "$(tasks tasks '[.waits[] | select(.idle and .function == "price")] | length')" 0
	expect_split churn 8 price bill
}

test_case continuous native
continuous_guest() {
	launch target go-parked handlers 600
	hrsample record --capture perf --mode wall -p $TARGET -d 2.2 --switch-output 1s -o piece.data 2>piece.err &
	local recorder=$!

	by_perf flight --mode wall -p $TARGET -d 2.2 --keep 1s --dump-on wait=5s
	wait $recorder
}
continuous_check() {
	local file pieces=(piece.data.*)

	expect_min "pieces" ${#pieces[@]} 2
	for file in "${pieces[0]}" flight.data "${pieces[*]}"; do
		# shellcheck disable=SC2086
		hrsample report -f json --label tier=gold $file >report.json
		expect_near "$file: goroutines at a time" "$(jq '[.tasks.waits[].mean_tasks] | add' report.json)" 5 10%
		expect_near "and for the lock, %" "$(jq '.tasks.waits[0].percent' report.json)" 60 8
		expect_near "and all of them by the account" "$(jq '.account | .task_ns / .elapsed_ns' report.json)" 6 10%
	done
}

# The frames from the root, less the runtime's, of the task whose stack has that function. stack_of NAME FUNCTION
stack_of() {
	jq -r --arg function "$2" '.tasks[] | select(any(.frames[]; .name == $function)) |
		"\(.state): \([.frames[].name | select(startswith("main.on"))] | join(";")) \(.whole)"' "$1.json"
}

expect_go_kinds() {
	local pair

	for pair in Mutex:lock\ wait ReadLock:lock\ wait Send:channel\ wait Select:select\ wait Timer:sleep \
		Pipe:io\ wait Group:task\ wait; do
		expect_eq "$1: on${pair%:*}" "$(stack_of "$1" "main.on${pair%:*}")" "${pair#*:}: main.on${pair%:*} true"
	done
	expect_eq "$1: calls of descend" "$(jq '[.tasks[].frames[] | select(.name == "main.descend")] | length' "$1.json")" 301
	expect_eq "$1: made by kinds" "$(jq '[.tasks[] | select(.created_by | startswith("main.kinds (parked.go:"))] | length' "$1.json")" 7
	expect_eq "$1: labels" "$(jq -r '[.tasks[].labels[]] | "\(length) \(last)"' "$1.json")" '14 key13=two\nlines'
}

# The interpreter's own account ends at an object that it cannot see into.
expect_python_kinds() {
	local name chain

	while read -r _ name chain; do
		expect_eq "$1: the chain of $name" "$(jq -r --arg name "$name" --arg chain "$chain" \
			'.tasks[] | select(.name == $name) | [.frames[] | "\(.name):\(.line)"] | reverse | join(";")[:($chain | length)]' \
			"$1.json")" "$chain"
	done < <(grep ^chain "$1.out")
	expect_eq "$1: kinds and depths" "$(jq -r '[.tasks[] | select(.name | startswith("Task-") | not) |
		"\(.name) \(.state) \(.frames | length)"] | join(", ")' "$1.json")" \
		"elsewhere sleep 3, future wait 2, generator sleep 3, lock lock wait 3, queue channel wait 2, socket io wait 3, task task wait 1, wrappers sleep 4"
	expect_match "$1: a name that it was not given" "$(jq -r '.tasks[].name' "$1.json")" Task-1
	expect_min "$1: threads in the event loop" \
		"$(jq '[.threads[] | select(any(.frames[]; .name == "BaseEventLoop._run_once"))] | length' "$1.json")" 2
}

# dump_both CAPTURE
dump_both() {
	launch go go-parked kinds 600
	hrsample dump --capture "$1" -p $TARGET --json >go.json
	hrsample dump --capture "$1" $TARGET >go.txt
	find /proc/$TARGET/task -mindepth 1 -maxdepth 1 | wc -l >go.threads
	launch python $PYTHON "$SUSPENDED" kinds 600
	kill -STOP $TARGET
	hrsample dump --capture "$1" -p $TARGET --json >python.json
	split 600 &
	TARGET=$!
	await has_line /proc/$TARGET/comm split
	hrsample dump --capture "$1" -p $TARGET --json >busy.json
	kill $TARGET
}

expect_dumps() {
	expect_go_kinds go
	expect_python_kinds python
	expect_eq "threads with a stack" "$(jq '[.threads[] | select(.frames | length > 2)] | length' go.json)" "$(<go.threads)"
	expect_match "as text" "$(<go.txt)" 'goroutine [0-9]+ \[io wait\].*main.onPipe \(/[^ ]*parked.go:[0-9]+\).*created by main.kinds'
	expect_eq "a stopped process" "$(jq -r '[.threads[].state] | unique | join(" ")' python.json)" stopped
	expect_match "a busy one" "$(jq -r '.threads[] | "\(.state) \(.whole) \([.frames[].name] | join(";"))"' busy.json)" '^runn(ing|able) true .*main;'
}

test_case dump native
dump_guest() {
	dump_both perf
	expect_error "no such process" 1 'no process with PID' hrsample dump -p 4194305
	expect_error "no PID" 2 'give -p PID' hrsample dump
	expect_error "a name" 2 pidof hrsample dump -p nginx
}
dump_check() {
	expect_dumps
}

# dump_in_c GO
dump_in_c() {
	GOCACHE=$TOP/build/go-cache GOTOOLCHAIN=local CGO_ENABLED=1 CC=gcc "$1" build -ldflags '-s -w' -o in_c "$TOP/tests/tasks/in_c.go"
	launch in_c ./in_c
	hrsample dump --capture perf -p $TARGET --json >in_c.json
	rm in_c
}

expect_in_c() {
	expect_match "a goroutine in C" "$(jq -r '.tasks[] | "\(.state) \(.whole) \([.frames[].name] | join(";"))"' in_c.json)" \
		'on a thread true runtime.systemstack_switch;(runtime.asmcgocall;)?runtime.cgocall;main._Cfunc_pause;main.hang;'
}

test_case cgo native slow
cgo_guest() {
	dump_in_c go
}
cgo_check() {
	expect_in_c
}

test_case cgo_newest native slow
cgo_newest_guest() {
	conda_program go-nocgo-1.26 go
	dump_in_c "$PROGRAM"
}
cgo_newest_check() {
	expect_in_c
}

test_case by_module icount 6.12
by_module_guest() {
	warm_program $PYTHON
	warm "$(command -v go-parked)"
	record child --mode wall -F 1000 -- sh -c 'go-parked handlers 1.5 && true'
	dump_both module
	mkdir /sys/fs/cgroup/served
	launch member go-parked handlers 600
	echo $TARGET >/sys/fs/cgroup/served/cgroup.procs
	record cgroup --mode wall -F 100 --cgroup served -d 0.5
	record system --mode offcpu -F 100 -a -d 0.5
	kill_cgroup /sys/fs/cgroup/served
	record orders --mode wall -F 1000 -- $PYTHON "$SUSPENDED" orders 2
}
by_module_check() {
	expect_handlers child
	expect_near "a cgroup's goroutines, and no others" "$(info cgroup '.account | .task_ns / .elapsed_ns')" 6 10%
	expect_match "the whole system's tasks" "$(folded system --tasks)" 'main.lockLedger'
	expect_match "in both languages" "$(folded system --tasks)" 'on_socket'
	expect_split orders 5 price bill
	expect_dumps
}

# The names in the tasks' stacks. Go's own goroutines show, truly, when their reason to wait is damaged.
# names_in NAME
names_in() {
	folded "$1" --tasks --ignore 'bgsweep|bgscavenge|scavengerState|forcegchelper|runfinq' |
		sed -E 's/^[^;]*;[^;]*;//; s/ [0-9]+$//' | tr ';' '\n' | grep -v '^\[' | sort -u
}

# scribble NAME [VARIABLE=VALUE...]
scribble() {
	env "${@:2}" hrsample-scribbled record --capture perf --mode offcpu -F 100 --task-freq 1000 -p "$TARGET" \
		-d "${SCRIBBLE_SECONDS:-0.8}" -o "$1.data" 2>"$1.err"
}

scribble_on() {
	scribble "$1-clean"
	scribble "$1" SCRIBBLE=60
	scribble "$1-cunning" SCRIBBLE=30 CUNNING=1
}

expect_survives() {
	expect_min "$1: samples that the damage cut" "$(counter "$1" tasks_truncated)" 20
	expect_min "$1: and that it did not" "$(info "$1" '.account | .task_samples - .tasks_truncated')" 100
	expect_eq "$1: names that are not its own" "$(comm -13 <(names_in "$1-clean") <(names_in "$1") | paste -sd ' ')" ''
	expect_min "$1: with circles too" "$(counter "$1-cunning" tasks_truncated)" 20
}

test_case scribbled native
scribbled_guest() {
	launch go go-parked kinds 600
	scribble_on go
	launch python $PYTHON "$SUSPENDED" kinds 600
	kill -STOP $TARGET
	scribble_on python
}
scribbled_check() {
	expect_survives go
	expect_survives python
}

# conda_program PACKAGE PROGRAM
conda_program() {
	local path

	path=$(<"$TOP/build/conda-home")/$1/bin/$2
	[[ -x $path ]] || skip "$path is missing; make deps-all gets it"
	PROGRAM=$path
}

# build_and_record GO OPTION...
build_and_record() {
	GOCACHE=$TOP/build/go-cache GOTOOLCHAIN=local CGO_ENABLED=0 "$1" build "${@:2}" -o parked "$TOP/tests/tasks/parked.go"
	by_perf run --mode wall -- ./parked handlers 1.5
	launch go ./parked kinds 600
	hrsample dump --capture perf -p $TARGET --json >go.json
	rm parked
}

# Labels are a map up to 1.23; mutexes have a reason of their own from 1.20, and WaitGroups from 1.24.
for version in 20 23 24 26; do
	test_case go_1_$version native slow
	eval "go_1_${version}_guest() { conda_program go-nocgo-1.$version go; build_and_record \$PROGRAM -ldflags '-s -w'; }"
	eval "go_1_${version}_check() { expect_handlers run; expect_go_kinds go; }"
done

test_case go_debug_build native slow
go_debug_build_guest() {
	build_and_record go -buildmode=pie -ldflags=-linkmode=internal -gcflags 'all=-N -l'
}
go_debug_build_check() {
	expect_handlers run
	expect_go_kinds go
}

record_python() {
	by_perf orders --mode wall -F 200 -- "$PROGRAM" "$SUSPENDED" orders 4 10 500
	by_perf forks --mode wall -F 200 -- "$PROGRAM" "$SUSPENDED" forks 1
	launch python "$PROGRAM" "$SUSPENDED" kinds 600
	hrsample dump --capture perf -p $TARGET --json >python.json
	kill -STOP $TARGET
	scribble_on python
}

for version in 3.12 3.13 3.13t 3.14 3.14t 3.15; do
	test_case "python_${version/./_}" native slow
	eval "python_${version/./_}_guest() { conda_program python-$version python; record_python; }"
	eval "python_${version/./_}_check() { expect_split orders 5 price bill; expect_forks; expect_python_kinds python; expect_survives python; }"
done
