# SPDX-License-Identifier: GPL-2.0-or-later
# The kernel's memory, in a guest. All that the module allocates is charged to the caller's cgroup.

# metered COMMAND...: runs it in the cgroup $METER, which is made on first use.
METER=/sys/fs/cgroup/meter-${PWD##*/}
metered() (
	make_meter
	echo "$BASHPID" >"$METER/cgroup.procs"
	"$@"
)

make_meter() {
	[[ -d $METER ]] || { echo +memory >/sys/fs/cgroup/cgroup.subtree_control && mkdir "$METER"; }
}

# What is charged to it, less the caches.
metered_kernel_kib() {
	awk '$1 == "kernel" { sum += $2 } $1 == "slab_reclaimable" { sum -= $2 }
		END { printf "%d\n", sum / 1024 }' "$METER/memory.stat"
}

# Memory is freed after grace periods, and the kernel's own figure lags by up to 256 KiB a CPU.
expect_no_leak() {
	local tries=50

	while ((tries-- && $(metered_kernel_kib) > 1024)); do pause 0.2; done
	expect_max "kernel memory still charged, KiB" "$(metered_kernel_kib)" 1024
	expect_eq "vmalloc areas of the module" "$(grep -c hrsampler /proc/vmallocinfo)" 0
}

# start_metered NAME ARGUMENT...: start_recording, in $METER.
start_metered() {
	local own

	make_meter
	own=$(sed -n 's/^0:://p' /proc/self/cgroup)
	echo "$BASHPID" >"$METER/cgroup.procs"
	start_recording "$@"
	echo "$BASHPID" >"/sys/fs/cgroup$own/cgroup.procs"
}

# perf_rings_kib PID: those that it maps, which are charged to no cgroup.
perf_rings_kib() {
	local from to name sum=0

	while IFS=' -' read -r from to name; do
		[[ $name != *'[perf_event]' ]] || sum=$((sum + 0x$to - 0x$from))
	done <"/proc/$1/maps"
	echo $((sum / 1024))
}

# own_kib PID: what it has resident, with its libraries, but for perf's rings.
own_kib() {
	awk '/^[0-9a-f]+-/ { is_ring = /\[perf_event\]/ } $1 == "Rss:" && !is_ring { sum += $2 }
		END { print sum }' "/proc/$1/smaps"
}
