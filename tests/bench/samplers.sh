# SPDX-License-Identifier: GPL-2.0-or-later
# Runs a workload under hrsample or one of its peers, and measures what that cost.

declare -A SAMPLER_NAMES=(
	[timer]='A bare hrtimer'
	[hrsample]='hrsample'
	[copy]='hrsample --unwind copy'
	[perf-g]='perf -g'
	[dwarf]='perf --call-graph dwarf'
	[bcc]='bcc profile'
)

# Without build ids and BPF events, which change none of its stacks.
CHEAPEST_PERF=(perf record -B -N --no-bpf-event)

# Whether a sampler takes part in this run. Only a guest may load the bare timer, and bcc, whose
# compiler takes minutes under emulation, runs once.
wanted() {
	[[ -z $SAMPLERS || " $SAMPLERS " == *" $1 "* ]] || return
	[[ $1 != timer || $WHERE == guest ]] || return
	[[ $1 != bcc || $REPEAT == 1 ]]
}

# Sets $BUSY_NS. In a guest it is the time of every task on the machine, kernel workers too. On a
# host, where other work goes on, it is the CPU time of this shell's children.
read_busy_time() {
	local fields

	BUSY_NS=0
	if [[ $WHERE == guest ]]; then
		while read -r -a fields; do
			[[ ${fields[0]} != cpu* ]] || BUSY_NS=$((BUSY_NS + fields[7]))
		done </proc/schedstat
	else
		times >busy
		BUSY_NS=$(awk -F '[ms ]+' 'END { printf "%.0f", (($1 + $3) * 60 + $2 + $4) * 1e9 }' busy)
	fi
}

# The instructions that Go programs have run themselves, in a row that asks for LESS_OWN_CODE.
# Their collector's work varies from run to run by more than the samplers differ.
own_code_ns() {
	[[ $WHERE != guest || -z ${LESS_OWN_CODE:-} ]] || od -An -tu8 "$WRITABLE/own_code"
}

# start_bcc TOOL ARGUMENT...: returns once its program is attached. Sets $BCC to its PID.
start_bcc() {
	local release

	release=$(uname -r)
	if [[ $WHERE == guest && ! -e /lib/modules/$release ]]; then
		mkdir -p "/lib/modules/$release"
		ln -s "$KERNEL_HOME/build" "/lib/modules/$release/build"
		ln -s "$KERNEL_HOME"/tree/usr/src/*-common* "/lib/modules/$release/source"
	fi
	env --default-signal "$1-bpfcc" -f "${@:2}" >bcc.out 2>bcc.err &
	BCC=$!
	until [[ $(readlink "/proc/$BCC/fd/"* || true) == *perf_event* ]]; do
		[[ -d /proc/$BCC ]] || { cat bcc.err >&2 && return 1; }
		pause 1
	done
	pause 1
}

stop_bcc() {
	kill -INT "$BCC"
	wait "$BCC"
}

# under SAMPLER HZ COMMAND...: the workload's output goes to run.out.
under() {
	local sampler=$1 hz=$2 perf=("${CHEAPEST_PERF[@]}" -e cpu-clock -F "$2" -o run.data)

	shift 2
	case $sampler in
	none*) "$@" ;;
	hrsample) hrsample record -F "$hz" -o run.data -- "$@" ;;
	copy) hrsample record -F "$hz" --unwind copy -o run.data -- "$@" ;;
	perf-g) "${perf[@]}" -g -- "$@" ;;
	dwarf) "${perf[@]}" --call-graph dwarf -m 16M -- "$@" ;;
	bcc) "$@" && stop_bcc ;;
	timer)
		insmod "$TOP/build/bench-$KERNEL/bare_timer.ko" hz="$hz"
		"$@"
		cat /sys/module/bare_timer/parameters/fired >fired
		rmmod bare_timer
		;;
	esac >run.out 2>run.err || { cat run.err >&2 && return 1; }
}

report_with() {
	case $1 in
	hrsample) hrsample report -i run.data ;;
	dwarf) perf report -i run.data --stdio --no-inline ;;
	esac >/dev/null
}

perf_samples() {
	perf report -i "$1" --stats | awk '/SAMPLE events/ && !seen++ { print $3 }'
}

samples_of() {
	case $1 in
	none*) echo 0 ;;
	timer) cat fired ;;
	hrsample | copy) counter run running_samples ;;
	perf-g | dwarf) perf_samples run.data ;;
	bcc) awk '{ sum += $NF } END { print sum }' bcc.out ;;
	esac
}

# One run, after the row's before_run LENGTH if it has one, and with its report if $WITH_REPORT is set.
# Fills these arrays at SAMPLER,LENGTH.
# measure SAMPLER LENGTH HZ COMMAND...
declare -A busy=() wall=() samples=() reporting=() handling=()
measure() {
	local key=$1,$2 before recorded own

	rm -f run.data run.data.old
	[[ $(type -t before_run) != function ]] || before_run "${@: -1}"
	[[ $1 != bcc ]] || start_bcc profile -F "$3"
	own=$(own_code_ns)
	read_busy_time
	before=$BUSY_NS
	under "$1" "${@:3}"
	read_busy_time
	if [[ -n ${WITH_REPORT:-} ]]; then
		recorded=$BUSY_NS
		report_with "$1"
		read_busy_time
		reporting[$key]=$((BUSY_NS - recorded))
		[[ $1 != hrsample ]] || handling[$key]=$(counter run cost_ns)
	fi
	busy[$key]=$((BUSY_NS - before))
	wall[$key]=$(truth run wall_ns)
	if [[ -n $own ]]; then
		own=$(($(own_code_ns) - own))
		((own > 0)) || { echo "QEMU has counted none of the workload's instructions" >&2 && return 1; }
		busy[$key]=$((${busy[$key]} - own)) wall[$key]=$((${wall[$key]} - own))
	fi
	samples[$key]=$(samples_of "$1")
}

# measure_both SAMPLER HZ SHORT LONG COMMAND...: the length becomes the command's last argument.
measure_both() {
	measure "$1" short "$2" "${@:5}" "$3"
	measure "$1" long "$2" "${@:5}" "$4"
}

# What a sampler adds to one of those arrays for each further sample, in ns.
# per_sample SAMPLER ARRAY [BASELINE]
per_sample() {
	local -n time=$2
	local base=${3:-none}

	calc "(${time[$1,long]} - ${time[$1,short]} - ${time[$base,long]} + ${time[$base,short]})" \
		"/ (${samples[$1,long]} - ${samples[$1,short]})"
}

# By what percentage a sampler delays each further second of the workload.
added_share() {
	slowdown "(${wall[$1,long]} - ${wall[$1,short]})" "(${wall[none,long]} - ${wall[none,short]})"
}

# What a sampler adds to the long run as a whole, in ms.
in_all() {
	calc "(${busy[$1,long]} - ${busy[none,long]}) / 1e6"
}

# The cost of a sample for each sampler, at $HZ or 10 kHz. Fills $cost. Those that need frame pointers
# run the second workload. Each takes a length as its argument.
# compare_samplers WORKLOAD WORKLOAD-WITH-FRAME-POINTERS SHORT LONG SAMPLER...
declare -A cost=()
compare_samplers() {
	local sampler name base workload lengths=("$3" "$4")

	# Each repeat has a baseline of its own, or the chance in one would move them all alike.
	cost=() busy=()
	for sampler in "${@:5}"; do
		wanted "$sampler" || continue
		name=${SAMPLER_NAMES[$sampler]} workload=$1
		[[ $sampler != perf-g && $sampler != bcc ]] || workload=$2
		base=none-${workload##*/}
		# The first run of a program pays for reading it.
		[[ $sampler == bcc || $REPEAT != 1 ]] || measure "$sampler" short "${HZ:-10000}" "$workload" "$3"
		[[ -v busy[$base,long] ]] || measure_both "$base" 0 "${lengths[@]}" "$workload"

		measure_both "$sampler" "${HZ:-10000}" "${lengths[@]}" "$workload"
		cost[$sampler]=$(per_sample "$sampler" busy "$base")
		result "$name: ns a sample" "${cost[$sampler]}"
		result "$name: delay to the workload, ns a sample" "$(per_sample "$sampler" wall "$base")"
		[[ $sampler != hrsample ]] || result "$name: whole stacks, %" \
			"$(info run '.account | 100 * .complete / (.complete + .truncated)')" 'at least 99'
		[[ $sampler != hrsample ]] || result "$name: stacks that were copied, %" \
			"$(percent "$(counter run path_copy)" "$(counter run running_samples)")"
		[[ $sampler == bcc || $sampler == timer ]] ||
			result "$name: fixed cost, ms" "$(calc "(${busy[$sampler,short]} - ${busy[$base,short]}" \
				"- ${cost[$sampler]} * ${samples[$sampler,short]}) / 1e6")"
	done
}

# cost_ratio PEER [TARGET]
cost_ratio() {
	[[ -v cost[hrsample] && -v cost[$1] ]] || return 0
	if [[ ${cost[hrsample]} == -* || ${cost[$1]} == -* ]]; then
		echo "a sample cannot cost less than nothing: the two lengths are too alike" >&2
		return 1
	fi
	result "hrsample / ${SAMPLER_NAMES[$1]}" "$(calc "${cost[hrsample]} / ${cost[$1]}")" "${2:-}"
}

# Recording and report together at 4000 Hz, against perf's only way to whole stacks. The targets
# for a sample are $MOST_NS and, if it is set, $MOST_BYTES. perf takes minutes, and runs once.
# compare_with_dwarf SHORT LONG COMMAND...
compare_with_dwarf() {
	local sampler

	# shellcheck disable=SC2034 # per_sample reads them by name.
	cost=() reporting=(['none,short']=0 ['none,long']=0) handling=(['none,short']=0 ['none,long']=0)
	measure_both none 0 "$@"
	for sampler in hrsample dwarf; do
		wanted $sampler || continue
		[[ $sampler != dwarf || $REPEAT == 1 ]] || continue
		# The first report pays for reading its files.
		((REPEAT > 1)) || WITH_REPORT=yes measure $sampler short 4000 "${@:3}" "$1"
		WITH_REPORT=yes measure_both $sampler 4000 "$@"
		cost[$sampler]=$(per_sample $sampler busy)
		result "${SAMPLER_NAMES[$sampler]}: ns a sample" "${cost[$sampler]}" \
			"$([[ $sampler != hrsample ]] || echo "at most $MOST_NS")"
		if [[ $sampler == hrsample ]]; then
			result "hrsample: of that, in the module, by its own account" "$(per_sample hrsample handling)"
			result "hrsample: of that, in the report" "$(per_sample hrsample reporting)"
		fi
		result "${SAMPLER_NAMES[$sampler]}: bytes a sample" "$(calc "$(stat -c %s run.data) / ${samples[$sampler,long]}")" \
			"$([[ $sampler != hrsample ]] || echo "${MOST_BYTES:+at most $MOST_BYTES}")"
		result "${SAMPLER_NAMES[$sampler]}: the longer run with start-up, ms" "$(in_all $sampler)"
	done
	cost_ratio dwarf 'at most 0.25'
	((${#cost[@]} < 2)) ||
		result "The same with start-up" "$(calc "$(in_all hrsample) / $(in_all dwarf)")"
}

# slowdown NS BASELINE-NS, in percent
slowdown() {
	calc "100 * ($1 - $2) / $2"
}
