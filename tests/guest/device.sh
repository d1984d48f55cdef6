# SPDX-License-Identifier: GPL-2.0-or-later
# The device itself: old clients, careless ones, and who may use it.

# shellcheck source=tests/lib/memory.sh
source "$TOP/tests/lib/memory.sh"

test_case client_of_abi_1 icount 6.1
client_of_abi_1_guest() {
	abi_v1 0.2 >run.out
}
client_of_abi_1_check() {
	expect_eq "max_freq" "$(truth run max_freq)" 100000
	expect_eq "records read" "$(truth run records)" "$(truth run counted)"
	expect_eq "with another's ids or times" "$(truth run strangers)" 0
	expect_near "running, ns" "$(truth run running_ns)" "$(truth run ran_ns)" 2%
	expect_near "blocked, ns" "$(truth run blocked_ns)" "$(truth run slept_ns)" 2%
	expect_near "leaves in its own code" "$(truth run in_own_code)" 200 5%
	expect_min "kernel frames" "$(truth run kernel_frames)" 3
}

test_case random_calls tcg
random_calls_guest() {
	reload_module max_threads=256 spare_rings=0
	metered fuzz_device 1 4 >run.out
	expect_no_leak
}
random_calls_check() {
	note "$(truth run calls) calls, $(truth run records) records, $(truth run interpreted) with an interpreter stack"
	expect_min "calls accepted" "$(truth run accepted)" 10
	expect_min "calls refused" "$(calc "$(truth run calls) - $(truth run accepted)")" 10
}

test_case allocations_fail tcg slow only=6.12-debug
allocations_fail_guest() {
	local knobs=/sys/kernel/debug

	reload_module max_threads=16 spare_rings=0
	echo N | tee $knobs/{failslab,fail_page_alloc}/ignore-gfp-wait
	echo N >$knobs/fail_page_alloc/ignore-gfp-highmem
	echo 0 | tee $knobs/fail_page_alloc/min-order $knobs/fail{slab,_page_alloc,_usercopy}/verbose
	metered fail_allocations >run.out
	expect_no_leak
}
allocations_fail_check() {
	note "$(truth run rounds) rounds"
	expect_min "errors, each of which a second try mended" "$(truth run errors)" 128
}

test_case who_may_open tcg 6.12
who_may_open_guest() {
	local plain=(setpriv --reuid 4242 --regid 4243 --clear-groups)

	cp "$(command -v abi_v1)" .
	expect_eq "mode" "$(stat -c %a:%U /dev/hrsampler)" 600:root
	expect_error "a plain user" 1 'open.*Permission denied' "${plain[@]}" ./abi_v1 0
	chmod 666 /dev/hrsampler
	expect_error "with the mode opened up" 1 'open.*not permitted' "${plain[@]}" ./abi_v1 0
	expect_error "root of a user namespace" 1 'open.*not permitted' \
		unshare --map-root-user ./abi_v1 0
	expect_error "CAP_PERFMON alone" 1 'open.*not permitted' \
		"${plain[@]}" --inh-caps +perfmon --ambient-caps +perfmon ./abi_v1 0

	"${plain[@]}" --{inh,ambient}-caps=+perfmon,+sys_ptrace ./abi_v1 0.05 >run.out
	expect_min "with CAP_SYS_PTRACE too: records" "$(truth run records)" 1
	expect_eq "but without CAP_SYSLOG: kernel frames" "$(truth run kernel_frames)" 0
}

# expect_no_kernel_addresses NAME REGEX
expect_no_kernel_addresses() {
	expect_min "samples in read()" "$(weight "$1" 'read;')" 10
	expect_eq "samples with a kernel function" "$(weight "$1" 'read_zero|do_syscall_64')" 0
	expect_no_match "kernel addresses" "$(hrsample report -i "$1.data" -f perf-script 2>&1)" \
		'ffffffff[0-9a-f]{8}'
	expect_match "the report says why" "$(hrsample report -i "$1.data" -v 2>&1)" "$2"
}

test_case kptr_restrict tcg 6.12
kptr_restrict_guest() {
	trap 'sysctl -q kernel.kptr_restrict=0' EXIT
	sysctl -q kernel.kptr_restrict=2
	record run -F 1000 -- dd if=/dev/zero of=/dev/null bs=1M count=4000
}
kptr_restrict_check() {
	expect_no_kernel_addresses run kptr_restrict
}

# Lockdown lasts until the next boot, so this case comes last.
test_case lockdown tcg slow
lockdown_guest() {
	mount -t securityfs securityfs /sys/kernel/security
	echo confidentiality >/sys/kernel/security/lockdown
	abi_v1 0.05 >client.out
	expect_eq "kernel frames that the device gives" "$(truth client kernel_frames)" 0
	record run -F 1000 -- dd if=/dev/zero of=/dev/null bs=1M count=4000
	expect_match "doctor" "$(hrsample doctor)" 'lockdown[^:]*confidentiality'
}
lockdown_check() {
	expect_no_kernel_addresses run 'kernel frames are withheld'
}
