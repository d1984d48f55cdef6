# SPDX-License-Identifier: GPL-2.0-or-later
# Names in the kernel, its modules and BPF programs.

# Loads the RAM disk's driver and keeps it busy.
use_ram_disk='modprobe brd rd_nr=1 rd_size=16384
	for _ in 1 2 3; do dd if=/dev/zero of=/dev/ram0 bs=4k count=2048 oflag=direct status=none; done'

test_case loaded_later icount
loaded_later_guest() {
	record module -F 10000 -- sh -ec "$use_ram_disk; sleep 0.5; rmmod brd"
	record bpf -- sh -ec 'names-filter 0.05 first_filter; names-filter 0.05 second_filter'

	names-filter 1000 early_filter >early.out &
	await_line early.out ^ready
	record early -p "$(truth early ready)" -d 0.1
}
loaded_later_check() {
	local name

	expect_min "samples in the module" "$(weight module '^dd;\[dd\+0x[0-9a-f]+\];.*;vfs_write;.*;brd_submit_bio;')" 20
	expect_eq "samples in it without a name" "$(weight module '^dd;.*\[(brd|bpf|kernel|unknown kernel code)\]')" 0
	expect_eq "its init code under another's name" "$(weight module ';do_one_initcall;brd_(exit|cleanup|submit_bio)')" 0
	for name in bpf:first bpf:second early:early; do
		expect_min "samples in the ${name#*:} BPF program" "$(weight "${name%:*}" ";main;.*bpf_prog_[0-9a-f]+_${name#*:}_filter;")" 100
	done
}

# The recorder sees no sample until one module has gone and another has taken its addresses.
test_case removed_early icount
removed_early_guest() {
	mkfifo start end
	(read -r <start && sh -ec "$use_ram_disk; rmmod brd" && insmod "$TOP/build/guest-$KERNEL/hog.ko" &&
		echo >end) &
	record_while_stopped run -F 10000 -p $!
	rmmod hog
}
removed_early_check() {
	expect_min "samples in it" "$(weight run '^dd;.*;vfs_write;.*;\[unknown kernel code\];')" 20
	expect_eq "under a name that is untrue" "$(weight run '^dd;.*;(\[(bpf|hog)\]|hog_[a-z_]*|bpf_prog[^;]*);')" 0
}

test_case hidden icount 6.12
hidden_guest() {
	sysctl -q kernel.kptr_restrict=2
	record hidden -F 10000 -- dd if=/dev/zero of=/dev/null bs=1M count=100
	sysctl -q kernel.kptr_restrict=0
	record shown -F 10000 -- dd if=/dev/zero of=/dev/null bs=1M count=100
}
hidden_check() {
	expect_min "samples in the kernel" "$(weight hidden ';read;.*\[kernel\];')" 50
	expect_eq "kernel addresses" "$(hrsample report -i hidden.data -f perf-script | grep -c '^\s*ffff')" 0
	expect_min "the same when allowed" "$(hrsample report -i shown.data -f perf-script | grep -c '^\s*ffff')" 50
	expect_match "the hint" "$(hrsample report -i hidden.data -v)" kptr_restrict
}

# The -dbg package is 800 MB; of it, only the image and one module are kept.
unpack_kernel_debug() {
	[[ $KERNEL != newest ]] || switch_apt_to_backports "$NEWEST_SUITE" /dev/null
	(cd apt && private_apt get -qq download "linux-image-$release-dbg")
	# In newer packages, the one in boot is a link to the one beside the modules.
	dpkg-deb --fsys-tarfile apt/*.deb | tar --extract --wildcards --transform 's|.*/||' \
		"*/boot/vmlinux-$release" "*/modules/$release/vmlinux" '*/drivers/block/brd.ko'
}

# The debug kernel has no -dbg package.
test_case lines tcg slow only=6.1 only=6.12 only=6.12-rt only=newest
lines_guest() {
	record plain -- sh -ec "$use_ram_disk"
	uname -r >release
}
lines_check() {
	local debug release

	# shellcheck source=packages/download.sh
	source "$TOP/packages/download.sh"
	release=$(<release)
	debug=$(cached "debug-$release" unpack_kernel_debug)
	hrsample symbolize plain.data --vmlinux "$debug/vmlinux-$release" --debug-dir "$debug" -o later.data
	expect_kernel_lines later
	expect_eq "without inlined calls, the same stacks" "$(folded later --no-inline | md5sum)" "$(folded plain --no-inline | md5sum)"
	expect_match "another kernel" "$(hrsample symbolize plain.data --vmlinux "$TOP/hrsample" -o wrong.data 2>&1)" 'refused .*hrsample for \[kernel\]: its build id'

	# Where the package would put them, in a guest of its own now that they have been fetched.
	"$TOP/tests/vm/run" -n -k "$KERNEL" -m 4G -w "$PWD" "set -e; cd $PWD; insmod \$KO
		mkdir -p /usr/lib/debug/boot; ln -s $debug/vmlinux-$release /usr/lib/debug/boot/
		hrsample record -o installed.data --debug-dir $debug -- sh -ec '$use_ram_disk'"
	expect_kernel_lines installed
}

expect_kernel_lines() {
	expect_min "$1: samples with the kernel's lines" "$(weight "$1" ';vfs_write \([^;]*read_write.c:[0-9]+\);' --lines)" 20
	expect_min "$1: samples with its inlined calls" "$(weight "$1" ';do_syscall_64;do_syscall_x64;')" 20
	expect_min "$1: samples with the module's lines" "$(weight "$1" ';brd_submit_bio \([^;]*brd.c:[0-9]+\);' --lines)" 20
}
