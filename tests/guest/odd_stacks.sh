# SPDX-License-Identifier: GPL-2.0-or-later
# Stacks whose unwind information is wrong or missing, or that lie in more than one place.

# expect_every_step NAME [STEPPER-OPTION] COMMAND...
expect_every_step() {
	stepper "${@:2}" >"$1.out"
	expect_min "$1: instructions" "$(truth "$1" steps)" 200
	expect_eq "$1: with a whole, true stack" "$(truth "$1" whole)" "$(truth "$1" steps)"
}

test_case every_instruction host
every_instruction_check() {
	local place

	for place in wrong_rule stale_chain assembly unaligned frameless traces ucontext null_return exit_handler; do
		expect_every_step $place odd_stacks $place 0
	done
	expect_every_step traces_without_code -s odd_stacks traces 0
}

# As an exception lands, libgcc writes the handler's frame over its own return address.
test_case exceptions host
exceptions_check() {
	stepper exceptions-32 >run.out
	expect_min "instructions with a whole, true stack, %" \
		"$(percent "$(truth run whole)" "$(truth run steps)")" 98
}

# expect_under NAME LEAF STACK: of the samples in LEAF, 99% have that stack above it.
expect_under() {
	expect_min "$1: samples in $2" "$(weight "$1" ";$2;")" 100
	expect_min "$1: under $3, %" \
		"$(percent "$(weight "$1" "^[^;]*;$3;$2;")" "$(weight "$1" ";$2;")")" 99
}

# expect_walked NAME PERCENT
expect_walked() {
	expect_min "$1: by the walk, %" \
		"$(percent "$(counter "$1" path_walk)" "$(counter "$1" running_samples)")" "$2"
}

ROOT='_start;.*;main;repeat'

test_case wrong_rules icount 6.12
wrong_rules_guest() {
	record wrong_rule -- odd_stacks wrong_rule 0.2
	record absent_code -- odd_stacks absent_code 0.2
}
wrong_rules_check() {
	expect_under wrong_rule hides_push "$ROOT;wrong_rule"
	expect_under absent_code hides_move "($ROOT;absent_code|\\[truncated\\])"
	expect_min "absent_code: marked by the tool" "$(weight absent_code 'truncated\];hides_move;')" 100
	expect_eq "frames that never ran" \
		"$(weight wrong_rule 'bystander')$(weight absent_code 'far_away')" 00
}

test_case stale_chain icount 6.12 clock_scaling
stale_chain_guest() {
	record run -- odd_stacks stale_chain 2
}
stale_chain_check() {
	local all

	all=$(weight run ';hides_room;')
	expect_min "walks that followed the wrong rule, and were marked" "$(weight run 'truncated\];hides_room;')" 1
	expect_max "under the call that had returned, %" "$(percent "$(weight run ';leaves_address;')" "$all")" 0.2
	expect_min "under the true caller, %" "$(percent "$(weight run "$ROOT;stale_chain;hides_room;")" "$all")" 85
}

test_case learnt_rules icount 6.12 clock_scaling
learnt_rules_guest() {
	record run --unwind check -- odd_stacks no_rules 1.5
}
learnt_rules_check() {
	expect_under run helper "$ROOT;no_rules;calls_helper"
	expect_walked run 60
	expect_eq "walks that differ" "$(counter run check_mismatches)" 0
}

# Without ASLR and with little else on the stack, the outermost frames are in the last page there is.
test_case top_of_memory icount 6.12 clock_scaling
top_of_memory_guest() {
	record run -- env -i "$(command -v setarch)" -R "$(command -v odd_stacks)" plain 0.3
}
top_of_memory_check() {
	expect_walked run 70
}

test_case generated_code icount 6.1
generated_code_guest() {
	record frameless -- odd_stacks frameless 0.3
	record traces -- odd_stacks traces 0.2
}
generated_code_check() {
	expect_under frameless '\[jit\]' "$ROOT;frameless;enter"
	expect_near "frameless: under a generated caller, %" "$(share frameless '\[jit\];\[jit\];')" 20 5
	expect_under traces '\[jit\]' "$ROOT;traces;run_trace"
}

test_case coroutines icount 6.12 clock_scaling
coroutines_guest() {
	record ucontext --unwind check -- odd_stacks ucontext 0.2
	record null_return --unwind check -- odd_stacks null_return 0.2
}
coroutines_check() {
	local name

	for name in ucontext null_return; do
		expect_under $name leaf 'entry;repeat;in_coroutine'
		expect_walked $name 70
		expect_eq "$name: walks that differ" "$(counter $name check_mismatches)" 0
	done
}

test_case other_stack icount 6.1
other_stack_guest() {
	record run -- odd_stacks other_stack 0.6
	record linked -- odd_stacks linked_stack 0.05
}
other_stack_check() {
	expect_under run leaf "$ROOT;other_stack;call_on;on_heap;call_(on|by_register)"
	expect_walked run 40
	expect_min "copies from before any table" "$(counter linked copy_no_table)" 3
	expect_under linked leaf "$ROOT;linked_stack;call_on;straight_back;call_on"
}

test_case go icount 6.12 clock_scaling
go_guest() {
	warm_program go-switches go-switches-lld
	record go -- go-switches 0.08
	record lld --unwind check -- go-switches-lld 0.08
}
go_check() {
	local name root='runtime.goexit;main.onNewStack.func1'

	for name in go lld; do
		expect_min "$name: whole, %" "$(calc "100 - $(share $name 'truncated')")" 99
		expect_min "$name: samples on the system stack" \
			"$(weight $name ";$root;main.systemStack;runtime.Stack;runtime.systemstack;")" 100
		expect_under $name runtime.copystack "runtime.goexit;.*;runtime.morestack;.*runtime.newstack"
		expect_min "$name: samples in C" \
			"$(weight $name ";$root;main.plainC;.*;runtime.asmcgocall;")" 100
		expect_min "$name: samples in C under a callback" "$(weight $name \
			";$root;main.callback;.*;runtime.cgocallback;.*;main.plainC;.*;runtime.asmcgocall;")" 30
		expect_min "$name: samples in the vdso" "$(weight $name ";$root;main.clock;.*time.now;[^;]")" 30
	done
	expect_walked go 70
	expect_eq "walks that differ" "$(counter lld check_mismatches)" 0
}

test_case greenlets icount 6.12 clock_scaling
greenlets_guest() {
	warm_program /usr/bin/python3
	/usr/bin/python3 "$TOP/tests/runtimes/greenlets.py" 0
	record run -F 2000 -- /usr/bin/python3 "$TOP/tests/runtimes/greenlets.py" 0.4
}
greenlets_check() {
	local child

	child=$(weight run ';child \(greenlets.py\);spin \(greenlets.py\);')
	expect_near "in the child, % of both" \
		"$(percent "$child" "$(weight run ';spin \(greenlets.py\);')")" 50 5
	expect_eq "of those, with the other's frames or out of order" \
		"$(weight run '(parent|<module>|Py_RunMain).*;child |;spin \(.*;(greenlet::|_PyEval_EvalFrameDefault)' --native)" 0
	expect_max "cut, %" "$(share run 'truncated')" 1
}

test_case fibers icount 6.12 clock_scaling
fibers_guest() {
	warm_program ruby hrsample
	# While the recorder waits for the host's files, copies fill its queue.
	record warm -- ruby --disable-gems "$TOP/tests/runtimes/fibers.rb" 0.02
	record run -- ruby --disable-gems "$TOP/tests/runtimes/fibers.rb" 0.6
}
fibers_check() {
	expect_near "in the fiber, % of both" \
		"$(percent "$(weight run '#inside .*#spin ')" "$(weight run '#spin ')")" 50 3
	expect_max "cut, %" "$(share run 'truncated')" 1
	expect_walked run 70
}

TRACING=/sys/kernel/tracing

# with_return_probe uprobe|kprobe PLACE COMMAND...
with_return_probe() {
	local event=$1$#

	mountpoint -q $TRACING || mount -t tracefs none $TRACING
	[[ -e $TRACING/$1_events ]] || skip "this kernel has no $1 events"
	echo "r:odd_stacks/$event $2" >>"$TRACING/$1_events"
	echo 1 >"$TRACING/events/odd_stacks/$event/enable"
	"${@:3}"
	echo 0 >"$TRACING/events/odd_stacks/$event/enable"
	echo "-:odd_stacks/$event" >>"$TRACING/$1_events"
}

# place_of FUNCTION, for a uprobe
place_of() {
	local program

	program=$(realpath "$(command -v odd_stacks)")
	echo "$program:0x$(nm "$program" | awk -v name="$1" '$3 == name { print $1 }')"
}

test_case uretprobe icount clock_scaling
uretprobe_guest() {
	local place

	place=$(place_of in_coroutine)
	with_return_probe uprobe "$place" record walk -F 10000 -- odd_stacks plain 0.3
	with_return_probe uprobe "$place" record copy --unwind copy -- odd_stacks plain 0.1
}
uretprobe_check() {
	expect_min "samples that handle the probe" "$(weight walk 'uprobe|uretprobe|int3')" 1
	expect_under walk leaf "$ROOT;in_coroutine"
	expect_under copy leaf "$ROOT;in_coroutine"
	expect_min "whole, %" "$(whole_share walk)" 99
	expect_walked walk 70
}

# The next call frees the entry that a longjmp has left. Since 6.14 no list leads to a freed entry.
test_case freed_uretprobe icount clock_scaling only=6.1 only=6.12 only=6.12-debug only=6.12-rt
freed_uretprobe_guest() {
	insmod "$TOP/build/guest-$KERNEL/reuser.ko"
	with_return_probe uprobe "$(place_of repeat)" with_return_probe uprobe "$(place_of jumps_out)" \
		record run -F 10000 -- odd_stacks long_jumps 0.2
	rmmod reuser
}
freed_uretprobe_check() {
	expect_min "samples while an entry is freed" "$(weight run 'reuse_entry')" 100
	expect_eq "with the address that it held then" "$(weight run 'long_jumps;repeat;')" 0
	expect_eq "whole, and not true" "$(weight run '^[^;]*;_start;.*;jumps_out;')" \
		"$(weight run "^[^;]*;$ROOT;long_jumps;jumps_out;")"
	expect_under run leaf "$ROOT;long_jumps;jumps_out"
}

# A fault enters the kernel much as a probe does.
test_case uretprobe_in_kernel icount clock_scaling
uretprobe_in_kernel_guest() {
	with_return_probe uprobe "$(place_of repeat)" record run --mode wall -- odd_stacks faults 0.2
}
uretprobe_in_kernel_check() {
	expect_under run 'faults;asm_exc_page_fault' "$ROOT"
}

test_case retpolines icount clock_scaling
retpolines_guest() {
	record run -F 20000 -- dd if=/dev/zero of=/dev/null bs=1 count=300000
}
retpolines_check() {
	local thunk='__x86_indirect_thunk_[a-z0-9]+'

	(($(weight run ";$thunk;") > 0)) || skip "this kernel runs no retpolines here"
	expect_eq "under the system call's entry" "$(weight run "(read|write);entry_SYSCALL_64.*;$thunk;")" \
		"$(weight run "(read|write|truncated.);.*$thunk;")"
	expect_min "under the function that calls through a pointer" "$(weight run ";vfs_(read|write);$thunk;")" 10
}

test_case kretprobe icount clock_scaling
kretprobe_guest() {
	with_return_probe kprobe do_nanosleep record waits --mode wall -- bursts 50 2000 0.2
}
kretprobe_check() {
	expect_under waits do_nanosleep '_start;.*;do_syscall_64;.*hrtimer_nanosleep'
}
