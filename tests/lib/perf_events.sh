# SPDX-License-Identifier: GPL-2.0-or-later
# Recording with perf events, on this machine or in a guest.

# by_perf NAME ARG...
by_perf() {
	record "$1" --capture perf "${@:2}"
}

# Debian's kernels give such a user no events, so in a guest the setting is lowered meanwhile.
as_plain_user() {
	local status=0

	[[ $MACHINE == native ]] || sysctl -q kernel.perf_event_paranoid=2
	setpriv --reuid 4242 --regid 4243 --clear-groups "$@" || status=$?
	[[ $MACHINE == native ]] || sysctl -q kernel.perf_event_paranoid=3
	return $status
}

# The workload is copied, since that user may have no way to it.
# by_plain_user NAME OPTION... -- WORKLOAD ARG...
by_plain_user() {
	local words=("${@:2}") at=0

	while [[ ${words[at++]} != -- ]]; do :; done
	cp "$(command -v "${words[at]}")" .
	words[at]=./${words[at]}
	as_plain_user hrsample record --capture perf -o "$1.data" "${words[@]}" >"$1.out" 2>"$1.err"
}

# Of the stacks that were sampled: time that is unseen, lost or missed is in none.
whole_by_account() {
	info "$1" '.account | 100 * .complete / (.complete + .truncated)'
}

# expect_whole_by_perf NAME
expect_whole_by_perf() {
	local samples

	samples=$(info "$1" '.account | .complete + .truncated')
	expect_min "$1: samples" "$samples" 200
	expect_min "$1: whole stacks, %" "$(whole_by_account "$1")" 99
	expect_min "$1: that begin at their thread's root, %" "$(percent "$(weight "$1" \
		'^[^;]*;([^;]*;__libc_start_main|_start|_dl_start_user|(__GI_)?_*clone3?)' --unit us)" \
		"$(calc "$(weight "$1" '' --unit us) - $(weight "$1" \
			'^([^;]*;)?(\[unseen|\[lost|entry_SYSCALL|asm_|ret_from_fork)' --unit us)")")" 99
}

# A thread's CPU clock leaves out what a hypervisor took, which the weights rightly hold.
# expect_covers LABEL NAME REGEX CPU-NS
expect_covers() {
	local share

	share=$(percent "$(weight "$2" "$3" --unit us)" "$(calc "($4) / 1e3")")
	expect_min "$1, % of its CPU clock" "$share" 95
	expect_max "and with stolen time" "$share" 130
}
